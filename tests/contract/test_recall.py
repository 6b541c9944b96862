"""Search and recall, alike on every backend."""

import numpy as np
import pytest
from msgspec.structs import replace

import setle
from setle import Episode, Object, State, Step, Window, limits
from setle_encoder.set_encoder import weights
from tests.support.episodes import place, random_episode, walk


def evidence(memory, window, **options):
    return {item.action: item for item in memory.recall(window, **options).evidence}


def test_an_empty_memory_still_encodes(memory):
    answer = memory.recall(random_episode(1).moment(2))
    assert (answer.matches, answer.nodes, answer.evidence) == ([], [], [])
    assert np.linalg.norm(answer.embedding) == pytest.approx(1, abs=1e-5)


def test_a_stored_moment_is_its_own_best_match(memory):
    episodes = [random_episode(seed, rich=True) for seed in range(6)]
    memory.add_all(episodes)
    for step in (0, 2, 6):
        answer = memory.recall(episodes[3].moment(step), k=7)
        assert (answer.matches[0].episode_id, answer.matches[0].step) == ("ep-3", step)
        assert answer.matches[0].score == pytest.approx(1, abs=1e-5)
        scores = [match.score for match in answer.matches]
        assert scores == sorted(scores, reverse=True)
        found = memory.search(3 * answer.embedding, answer.encoder, k=7)
        assert [match.score for match in found] == pytest.approx(scores, abs=1e-5)
    assert memory.recall(episodes[3]).matches[0].step == 6  # a longer window is cut to its last moment


def test_episode_level_matches_whole_episodes(memory):
    episodes = [random_episode(seed) for seed in range(4)]
    memory.add_all(episodes)
    matches = memory.search(*_unpack(memory.encode(episodes[2])), level="episode", k=9)
    assert sorted(match.episode_id for match in matches) == [episode.id for episode in episodes]
    assert (matches[0].episode_id, matches[0].score) == ("ep-2", pytest.approx(1, abs=1e-5))
    assert matches[0].future_return == pytest.approx(0.99**5)


def _unpack(encoding):
    return encoding.embedding, encoding.encoder


def test_filters_never_cost_matches(memory):
    memory.add_all(random_episode(seed, task=f"t{seed % 3}", success=seed % 2 == 0) for seed in range(12))
    window = random_episode(0).moment(3)
    matches = memory.recall(window, k=10, task="t1", success=False).matches
    assert [(match.task, match.success) for match in matches] == [("t1", False)] * 10
    nothing = memory.recall(window, task="unknown")
    assert (nothing.matches, nothing.evidence) == ([], [])


def test_the_reuse_penalty_lets_other_episodes_in(memory):
    memory.add_all(random_episode(seed) for seed in range(5))
    window = random_episode(0).moment(3)
    assert memory.recall(window, k=1, reuse={"ep-0": 1}, reuse_penalty=0.001).matches[
        0
    ].score == pytest.approx(1 - 0.001 * np.log(2), abs=1e-5)
    matches = memory.recall(window, k=8, reuse={"ep-0": 9}, reuse_penalty=1).matches
    assert len(matches) == 8
    assert "ep-0" not in {match.episode_id for match in matches}


def test_similar_objects_share_a_node(memory):
    def showing(*vectors):
        states = [State([1.0], [Object(vector) for vector in vectors]), State([2.0])]
        return Episode(
            states, [Step(action=0, reward=0)], task="t", success=False, terminated=False, truncated=True
        )

    memory.add(first := showing([1, 0, 0], [0, 1, 0]))
    memory.add(second := showing([2, 0.1, 0], [0, 0, 1]))
    assert memory.stats().objects == 3
    assert memory.get(second.id) == second
    memory.delete(first.id)
    nodes = [node for node in memory.recall(Window([State([1.0])])).nodes if node.kind == "object"]
    assert sorted(node.features.tolist() for node in nodes) == [[0, 0, 1], [1, 0, 0]]


def test_candidates_are_the_nodes_that_the_window_lacks(memory):
    ball, ramp = Object([1, 0], [0.5, 0.5]), Object([0, 1], [0.25, 0.75])
    step = Step(action=7, params=[0.5], reward=2, interaction=[1, 1], participants=(0, 1))
    states = [State([1, 0], [ball, ramp]), State([-5, 5])]
    memory.add(Episode(states, [step], id="e", task="t", success=True, terminated=True, truncated=False))
    answer = memory.recall(Window([State([1, 0], [ball])]), k=1, next_steps=3)
    lacking, interaction, affordance = answer.nodes
    assert (lacking.kind, lacking.features.tolist()) == ("object", [0, 1])
    assert lacking.edges == [
        setle.Edge("HAS_OBJECT", 0, 0, position=[0.25, 0.75]),
        setle.Edge("TAKES_PART", 0, 0, target=affordance.id),
        setle.Edge("CONTRIBUTES", 0, 0, target=interaction.id),
    ]
    assert interaction.edges == [setle.Edge("PRODUCES", 0, 0, target=affordance.id)]
    assert (affordance.action, affordance.params.tolist(), affordance.reward) == (7, [0.5], 2)
    (following,) = answer.matches[0].next_steps
    assert (following.action, following.future_return) == (7, 2)
    assert (following.positions, following.object_ids[1]) == ([[0.5, 0.5], [0.25, 0.75]], lacking.id)
    assert (
        memory.recall(Window([State([1, 0], [ball])]), level="episode", max_nodes=2).nodes == answer.nodes[:2]
    )


def test_evidence_is_counted_past_k(memory):
    memory.add_all(
        [walk([0, 0, 1], [0, 1]) for _ in range(9)] + [walk([0, 2], [2], reward=0) for _ in range(3)]
    )
    found = evidence(memory, Window([place(0)]), k=1)
    assert (found[0].basis, found[0].tried, found[0].changed, found[0].failed) == ("window", 9, 0, 0)
    assert (found[1].basis, found[1].tried, found[1].changed, found[1].mean_return) == ("state", 9, 9, 1)
    assert (found[2].tried, found[2].failed, found[2].best_return) == (3, 3, 0)
    assert found[0].mean_return == pytest.approx(0.99)


def test_a_truncation_is_no_failure_and_no_route(memory):
    memory.add(walk([0, 1], [0], reward=0, terminated=False, truncated=True))
    found = evidence(memory, Window([place(0)]))[0]
    assert (found.failed, found.route_return) == (0, None)


def test_evidence_backs_off_to_the_context_and_then_the_nearest(memory):
    episode = random_episode(1, steps=1)
    memory.add(episode)
    elsewhere = replace(episode.states[0], features=np.ones(8))
    action = episode.steps[0].action
    assert evidence(memory, Window([elsewhere]))[action].basis == "context"
    assert evidence(memory, Window([replace(elsewhere, local=(1,))]))[action].basis == "nearest"


def test_routes_join_episodes(memory):
    memory.add(walk([0, 1, 2], [5, 0], reward=0))
    memory.add(slow := walk([3, 1, 4, 5, 6], [0, 1, 1, 1]))
    found = evidence(memory, Window([place(0)]))[5]
    assert (found.best_return, found.route_return) == (0, pytest.approx(0.99**3))
    memory.delete(slow.id)
    assert evidence(memory, Window([place(0)]))[5].route_return == 0


def test_task_weights_split_dynamics_from_reward(memory):
    memory.add_all([walk([0, 0], [0], reward=4, task="a"), walk([0, 1], [0], reward=0, task="b")])
    window = Window([place(0)])
    found = evidence(memory, window, dynamics_weights={"b": 2}, reward_weights={"a": 0.75, "b": 0.25})[0]
    assert (found.tried, found.changed, found.judged, found.failed, found.mean_return) == (2, 2, 1, 0.25, 3)
    assert evidence(memory, window, task="b")[0].best_return == 0


def test_affordances_say_what_an_action_did_to_a_context(memory):
    shut, ajar = (State([1.0], [Object(look)], local=(0,)) for look in ([1, 0], [0, 1]))
    steps = [Step(action=0, reward=0), Step(action=1, reward=1)]
    memory.add(
        Episode([shut, shut, ajar], steps, id="e", task="t", success=True, terminated=True, truncated=False)
    )
    table = memory.recall(Window([ajar]), affordances=True).affordances
    nothing, opened = table.outcomes
    assert (nothing.changed, nothing.ending, nothing.next_context) == (False, None, nothing.context)
    assert (opened.action, opened.ending, opened.episode_ids, opened.mean_return) == (1, "success", ("e",), 1)
    assert table.objects[opened.next_context[0]].tolist() == [0, 1]


def test_embeddings_of_two_encoders_never_meet(memory):
    first, later = random_episode(1), random_episode(2)
    memory.add(first)
    old = memory.encode(first.moment(2))
    data = weights.untrained(memory.stats().sizes, seed=7)
    published = memory.encoders.publish(data)
    assert (published.active, memory.encoders.fetch(published.id)) == (False, data)
    with pytest.raises(setle.EncoderMismatch, match=published.id):
        memory.search(old.embedding, published.id)

    memory.encoders.activate(published.id)
    memory.add(later)
    assert [info.active for info in memory.encoders.list()] == [False, True]
    for pin in (None, old.encoder):
        for episode in (first, later):
            answer = memory.recall(episode.moment(2), encoder=pin)
            assert answer.encoder == (pin or published.id)
            assert (answer.matches[0].episode_id, answer.matches[0].score) == (
                episode.id,
                pytest.approx(1, abs=1e-5),
            )
    assert not np.allclose(memory.encode(first.moment(2)).embedding, old.embedding, atol=0.01)
    memory.encoders.activate(old.encoder)
    assert memory.encode(first.moment(2)) == old


def test_bad_queries_are_named(memory):
    memory.add(episode := random_episode(1))
    encoder = memory.stats().encoder
    for call, message in [
        (lambda: memory.recall(episode, k=0), "`k`"),
        (lambda: memory.recall(episode, k=10**9), "`k`"),
        (lambda: memory.recall(episode, level="step"), "`level`"),
        (lambda: memory.recall(episode, reward_weights={"t": -1}), "`reward_weights`"),
        (lambda: memory.recall([1, 2]), "`window`"),
        (lambda: memory.search([1, 2], encoder), "`embedding` must be 64 numbers"),
        (lambda: memory.search(np.zeros(64), encoder), "`embedding`"),
        (lambda: memory.get("a/b"), "`id`"),
        (lambda: memory.episodes(limit=0), "`limit`"),
        (lambda: memory.encoders.publish(b"not weights"), "safetensors"),
    ]:
        with pytest.raises(setle.InvalidInput, match=message):
            call()
    with pytest.raises(setle.NotFound):
        memory.encoders.activate("unknown")


@pytest.mark.parametrize(
    ("options", "named"),
    [({"K": 3}, "K"), ({"k": 1000, "next_steps": 1000}, "next_steps"), ({"reuse": np.ones(2)}, "reuse")],
)
def test_a_wrong_or_boundless_option_is_refused(embedded, options, named):
    with pytest.raises(setle.InvalidInput, match=named):
        embedded.recall(Window([State([1.0])]), **options)


def test_a_batch_answers_as_single_recalls_do(memory):
    memory.add_all(random_episode(seed, rich=True) for seed in range(6))
    windows = [
        random_episode(seed, rich=True).moment(step) for seed, step in ((1, 3), (9, 0), (2, 6), (7, 2))
    ]
    for options in ({}, {"level": "episode", "k": 2}, {"next_steps": 2, "affordances": True}):
        for batched, window in zip(memory.recall_all(windows, **options), windows, strict=True):
            single = memory.recall(window, **options)
            assert batched.embedding == pytest.approx(single.embedding, abs=1e-5)
            assert [(m.episode_id, m.step) for m in batched.matches] == [
                (m.episode_id, m.step) for m in single.matches
            ]
            assert (batched.nodes, batched.evidence) == (single.nodes, single.evidence)
    assert memory.recall_all([]) == []


def test_a_batch_that_asks_for_too_much_is_refused(memory):
    window = random_episode(0).moment()
    with pytest.raises(setle.InvalidInput, match="at most 4096"):
        memory.recall_all([window] * 4097)
    with pytest.raises(setle.InvalidInput, match="matches, next steps, nodes and affordances"):
        memory.recall_all([window] * 1000, k=1000)
    with pytest.raises(setle.InvalidInput, match="a list of windows"):
        memory.recall_all(window)


@pytest.mark.parametrize("options", [{"next_steps": 6}, {"level": "episode"}])
def test_what_the_matches_bring_is_bounded_over_a_whole_call(embedded, monkeypatch, options):
    monkeypatch.setattr(limits, "MAX_EXPANDED_ITEMS", 20)
    embedded.add_all(random_episode(seed, rich=True) for seed in range(3))
    window = random_episode(0).moment(0)
    assert embedded.recall(window, k=1, **options).matches
    with pytest.raises(setle.InvalidInput, match="more than 20 objects"):
        embedded.recall(window, k=20, **options)
    with pytest.raises(setle.InvalidInput, match="more than 20 objects"):
        embedded.recall_all([window] * 2, k=1, **options)
