import pytest
from msgspec.structs import replace

import setle
from setle_agents.collecting.filling import fill
from setle_agents.collecting.playing import Collection, record
from setle_agents.collecting.replaying import replay
from setle_agents.collecting.suites import tasks_of
from setle_cli.processes import result_of, setle_command
from tests.support.experiment_envs import LEVER

DOOR_KEY = "MiniGrid-DoorKey-5x5-v0"


@pytest.fixture(scope="module")
def recordings():
    return record(Collection(DOOR_KEY, episodes=5))


def test_one_policy_gives_both_outcomes_on_fresh_layouts(recordings):
    episodes = list(replay(recordings))
    assert sorted(episode.success for episode in episodes) == [False] * 5 + [True] * 5
    assert all(episode.success == (episode.total_reward > 0) for episode in episodes)
    assert max(len(episode.steps) for episode in episodes) == recordings.step_limit
    assert len({episode.metadata["seed"] for episode in episodes}) == 10
    assert len({episode.states[0].features.tobytes() for episode in episodes}) > 3


def test_a_recording_that_does_not_replay_is_refused(recordings):
    mislabelled = [replace(item, success=not item.success) for item in recordings.kept]
    with pytest.raises(setle.SetleError, match="another episode"):
        list(replay(replace(recordings, kept=mislabelled)))


def test_collecting_again_stores_nothing_twice_and_another_seed_adds(embedded):
    for seed, expected in (0, 8), (0, 8), (1, 16):
        fill(embedded, [Collection(LEVER, episodes=4, seed=seed)], jobs=1)
        assert (embedded.stats().episodes, embedded.stats().successes) == (expected, expected // 2)


def test_an_outcome_that_never_comes_ends_the_collection(embedded):
    (played,) = fill(embedded, [Collection("CreateLevelPush-v0", 2, "random", step_limit=2)], jobs=1)
    assert (played.successes, played.failures, played.played) == (0, 2, 30)
    assert embedded.stats().sizes.params == 2


def test_tasks_of_two_perceivers_are_refused_before_any_is_played(embedded):
    with pytest.raises(setle.SchemaMismatch, match="another --namespace"):
        fill(embedded, [Collection(task) for task in tasks_of(["minigrid", "create"])])
    assert embedded.stats().episodes == 0


def test_the_command_reports_each_task(tmp_path):
    result = result_of(setle_command("collect", LEVER, "--episodes", 3, "--memory", tmp_path, "--json"))
    assert (result["successes"], result["failures"], list(result["tasks"])) == (3, 3, [LEVER])


def test_what_cannot_be_stored_is_refused_before_any_play(embedded):
    fill(embedded, [Collection("CartPole-v1", 1, "random")], jobs=1)
    notes = []
    with pytest.raises(setle.SchemaMismatch, match="expected 4"):
        fill(embedded, [Collection("Acrobot-v1", 1, "random", step_limit=2)], jobs=1, note=notes.append)
    assert notes == []
