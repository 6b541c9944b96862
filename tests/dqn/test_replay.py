import numpy as np
import pytest
import torch

from setle import InvalidInput
from setle_agents.dqn.replay import Replay
from tests.support.dqn import CUE, DOOR_KEY, PUSH, Rig


@pytest.mark.parametrize("task", [DOOR_KEY, PUSH, CUE])
def test_a_replayed_graph_is_the_one_that_was_seen_with_what_was_recalled(task, embedded, monkeypatch):
    rig, seen = Rig(embedded, task, "setle", learning_starts=1000, epsilon_start=1, top_n=32), []
    act = rig.agent.act

    def watch(situation):
        seen.append((rig.agent.replay.states.written, situation))
        return act(situation)

    monkeypatch.setattr(rig.agent, "act", watch)
    rig.play(3, steps=7)
    rows, situations = zip(*seen, strict=True)
    _, windows, recalls = zip(*situations, strict=True)
    replayed = rig.network.encoder(*rig.agent.transitions(np.array(rows) + 1).before.sensed)
    expected = rig.network.encoder.pathway.enrich(windows, recalls).embedding
    assert any(recall.nodes for recall in recalls)
    torch.testing.assert_close(replayed, expected, atol=0.003, rtol=0)


@pytest.mark.parametrize("objects", [0, 3, 100])
def test_a_full_replay_draws_only_whole_transitions(objects):
    replay = Replay(256)
    for row in range(1000):
        replay.add(row % 9, {"row": np.array(row)}, {"row": np.full(objects, row)})
    rows = replay.sample(np.random.default_rng(0), 5000)
    assert (rows % 9 > 0).all()
    assert rows.max() == 998
    assert rows.min() <= 1000 - min(256, 256 * 32 // max(objects, 1)) + 5
    assert (replay.states.take("row", rows - 4) == rows - 4).all()
    if objects:
        assert (replay.objects.take("row", replay.states.take("first_object", rows - 4)) == rows - 4).all()

    copy = Replay(256)
    copy.restore(replay.snapshot())
    assert (copy.states.take("row", copy.sample(np.random.default_rng(0), 5000)) == rows).all()


def test_each_step_gets_the_return_that_followed_it():
    replay = Replay(256)
    for rewards in ([0, 9], [0, 1, 0, 4]):
        for time, reward in enumerate(rewards):
            replay.add(time, {"reward": np.array(reward, np.float32)}, {})
        replay.close_episode(0.5)
    assert replay.states.take("followed", np.array([1, 3, 4, 5])).tolist() == [9, 2, 2, 4]


@pytest.mark.parametrize("task", [DOOR_KEY, PUSH])
def test_the_default_replay_is_allocated_once_and_stays_under_165_megabytes(task, embedded):
    rig = Rig(embedded, task, "setle", replay_size=20_000, evidence=True)
    rig.play(1, steps=1)
    rings = rig.agent.replay.states, rig.agent.replay.objects
    assert sum(column.nbytes for ring in rings for column in ring.columns.values()) < 165e6


def test_a_replay_too_large_to_allocate_is_refused():
    with pytest.raises(InvalidInput, match="replay_size"):
        Replay(10**15).add(0, {"frame": np.zeros(100)}, {})
