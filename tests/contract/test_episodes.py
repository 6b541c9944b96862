"""Storing, listing and deleting, alike on every backend."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from msgspec.structs import replace

import setle
from setle import Episode, PerceiverSpec, State, Step
from tests.support.episodes import json_episode, random_episode


def test_an_episode_comes_back_as_sent(memory):
    episode = random_episode(
        1,
        rich=True,
        task='Tür\'); DROP <b>"任务"\n',
        inventory=(3, 1),
        metadata={"nested": {"list": [1, 2.5, None, True], "text": "`$x` 🙂"}},
        terminated=False,
        truncated=True,
    )
    assert memory.add(episode) == setle.Receipt(episode.id, created=True)
    assert memory.get(episode.id) == episode
    assert memory.tasks.list() == [setle.TaskInfo(episode.task, 1, 1, {})]


def test_the_json_form_and_numpy_values_are_accepted(memory):
    sent = json_episode()
    sent["success"], sent["steps"] = np.True_, [{"action": np.int64(2), "reward": np.float32(1)}]
    sent["states"][1]["features"] = np.array([0.5, 0.5])
    memory.add(sent)
    assert not memory.add(json_episode()).created
    answer = memory.recall({"states": sent["states"][:1]}, k=np.int8(1), success=np.True_)
    assert [match.episode_id for match in answer.matches] == ["ep-1"]


def test_a_retry_is_harmless_and_a_reused_id_conflicts(memory):
    perceiver = PerceiverSpec("mine", 0.9)
    memory.add(random_episode(1, perceiver=perceiver))
    assert not memory.add(random_episode(1, perceiver=PerceiverSpec("mine", 0.9))).created
    with pytest.raises(setle.Conflict, match="ep-1"):
        memory.add(random_episode(2, id="ep-1", perceiver=perceiver))
    assert memory.add(random_episode(3, perceiver=PerceiverSpec("mine", 0.9))).created
    assert memory.get("ep-1") == random_episode(1, perceiver=perceiver)


def test_a_batch_is_all_or_nothing(memory):
    memory.add(random_episode(1))
    with pytest.raises(setle.Conflict):
        memory.add_all([random_episode(2), random_episode(3, id="ep-1")])
    assert memory.stats().episodes == 1
    receipts = memory.add_all([random_episode(seed) for seed in (1, 2, 2)])
    assert [receipt.created for receipt in receipts] == [False, True, False]


def test_concurrent_writers_store_each_episode_once(memory):
    with ThreadPoolExecutor(8) as pool:
        receipts = list(pool.map(memory.add, [random_episode(index % 12) for index in range(36)]))
    assert sum(receipt.created for receipt in receipts) == memory.stats().episodes == 12
    assert memory.stats().objects == 12


def test_pages_cover_every_episode_once(memory):
    memory.add_all(random_episode(seed, task=f"t & {seed % 2}", success=seed < 5) for seed in range(9))
    first = memory.episodes(limit=4)
    memory.delete("ep-3")
    rest = memory.episodes(limit=5, cursor=first.next)
    assert [item.id for item in first.episodes + rest.episodes] == [f"ep-{seed}" for seed in range(9)]
    assert rest.next is None
    chosen = memory.episodes(task="t & 0", success=True, newest_first=True).episodes
    assert [item.id for item in chosen] == ["ep-4", "ep-2", "ep-0"]
    assert [item.id for item in setle.all_episodes(memory, success=False)] == ["ep-5", "ep-6", "ep-7", "ep-8"]


def test_a_deleted_episode_leaves_no_trace(memory):
    kept, doomed = random_episode(1, steps=2, rich=True), random_episode(2, rich=True)

    def everything():
        answer = memory.recall(doomed.moment(2), affordances=True)
        return memory.stats(), replace(
            answer, matches=[(item.episode_id, item.step) for item in answer.matches]
        )

    memory.add(kept)
    before = everything()
    memory.add(doomed)
    memory.delete(doomed.id)
    assert everything() == before
    for call in (memory.get, memory.delete):
        with pytest.raises(setle.NotFound, match="ep-2"):
            call(doomed.id)
    assert memory.add(random_episode(3, id=doomed.id, rich=True)).created


def test_namespaces_are_isolated(open_memory):
    open_memory("a").add(random_episode(1))
    other = open_memory("b")
    assert other.recall(random_episode(1).moment(0)).matches == []
    assert other.add(json_episode()).created  # other sizes, and the same id


def test_the_first_episode_fixes_sizes_and_perceiver(memory):
    episode = random_episode(1)
    memory.add(episode)
    with pytest.raises(setle.SchemaMismatch, match=r"states\[0\].features` has 2 numbers; expected 8"):
        memory.add(json_episode() | {"id": "other"})
    with pytest.raises(setle.SchemaMismatch, match="expected 8"):
        memory.recall(setle.Window([State([1.0])]))
    with pytest.raises(setle.SchemaMismatch, match="perceiver"):
        memory.add(replace(episode, id="other", perceiver=PerceiverSpec("mine")))
    assert memory.stats().episodes == 1


def test_kinds_of_vector_may_first_appear_later(memory):
    bare = random_episode(1, objects=0)
    memory.add_all([bare])
    memory.add(random_episode(2, rich=True))
    assert memory.stats().sizes == setle.Sizes(state=8, object=16, position=2, params=2, interaction=6)
    assert memory.recall(bare.moment(3)).matches[0].score == pytest.approx(1, abs=1e-5)


def test_extreme_but_finite_values_are_recalled(memory):
    states = [State([value, 0.0], [setle.Object([value, value])]) for value in (3e38, 0.0, 1e-40)]
    steps = [Step(action=-(2**62), reward=-3e38), Step(params=[3e38], reward=3e38)]
    episode = Episode(states, steps, task="t", success=False, terminated=True, truncated=True)
    memory.add(episode)
    answer = memory.recall(episode.moment(1))
    assert np.isfinite(answer.embedding).all()
    assert (answer.matches[0].step, memory.get(episode.id)) == (1, episode)


def _changed(path, value):
    episode = target = json_episode()
    for key in path[:-1]:
        target = target[key]
    target[path[-1]] = value
    return episode


BAD_EPISODES = [
    (_changed(("states", 0, "features"), [float("nan"), 1]), r"finite.*states\[0\].features"),
    (_changed(("states", 0, "features"), [1e39, 1]), r"finite.*states\[0\].features"),
    (_changed(("states", 0, "features"), []), r"at least one number.*states\[0\]"),
    (_changed(("states", 0, "features"), ["1", "2"]), r"numbers.*states\[0\].features"),
    (_changed(("states", 1, "features"), [1, 2, 3]), r"states\[1\].features` has 3 numbers; expected 2"),
    (_changed(("states", 0, "objects", 0, "position"), [float("inf"), 0]), r"objects\[0\].position"),
    (_changed(("states", 0, "local"), [1]), "`local` must be distinct indices"),
    (_changed(("steps", 0, "reward"), float("inf")), r"`reward` must be a finite.*steps\[0\]"),
    (_changed(("steps", 0, "action"), 1.5), r"Expected `int.*steps\[0\].action"),
    (_changed(("steps", 0, "action"), None), "needs an `action`"),
    (_changed(("steps", 0, "participants"), [3]), r"steps\[0\].participants"),
    (_changed(("steps",), []), "2 states and 0 steps"),
    (_changed(("id",), "../x"), "`id` must be"),
    (_changed(("id",), "x\n"), "`id` must be"),
    (_changed(("task",), ""), "`task` must be"),
    (_changed(("metadata",), {"x": float("nan")}), "`metadata.x`"),
    (_changed(("sucess",), True), "unknown field `sucess`"),
    ({}, "missing required field"),
]


def test_bad_episodes_are_named_and_nothing_is_stored(memory):
    for episode, message in BAD_EPISODES:
        with pytest.raises(setle.InvalidInput, match=message):
            memory.add(episode)
    assert (memory.stats().episodes, memory.stats().sizes) == (0, setle.Sizes())


def test_tasks_keep_their_clusters(memory):
    memory.add(random_episode(1, task="a/b"))
    memory.tasks.annotate("a/b", {"dynamics": np.int64(2)})
    assert memory.tasks.list() == [setle.TaskInfo("a/b", 1, 1, {"dynamics": 2})]


def test_a_closed_memory_says_so(memory):
    memory.close()
    with pytest.raises(setle.SetleError, match="closed"):
        memory.stats()


def test_an_episode_is_checked_as_it_is_when_added(memory):
    episode = random_episode(0)
    episode.metadata["loss"] = float("nan")
    with pytest.raises(setle.InvalidInput, match="loss"):
        memory.add(episode)
    episode.metadata["loss"] = np.array([0.5])
    memory.add(episode)
    assert memory.get(episode.id).metadata == {"loss": [0.5]}
    with pytest.raises(AttributeError):
        episode.states[0].objects.features = np.full((3, 16), np.nan)


def test_a_refused_batch_names_its_episode(memory):
    with pytest.raises(setle.SchemaMismatch, match=r"episodes\[1\]"):
        memory.add_all([random_episode(0), json_episode()])
    with pytest.raises(setle.InvalidInput, match="a list of episodes"):
        memory.add_all(random_episode(0))
