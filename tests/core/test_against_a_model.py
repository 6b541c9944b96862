"""The incremental tables, compared with working everything out afresh."""

import math

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import setle
from setle import Episode, Step, Window
from setle_memory.core import match_index, shared_nodes, vector_index
from setle_memory.core.arrays import unit_rows
from tests.support.episodes import place, random_episode

PLACES = 5


@st.composite
def walks(draw):
    moves = draw(
        st.lists(st.tuples(st.integers(0, 1), st.sampled_from([0, 0, -1, 0.5])), min_size=1, max_size=5)
    )
    route = draw(st.lists(st.integers(0, PLACES - 1), min_size=len(moves) + 1, max_size=len(moves) + 1))
    return route, moves, draw(st.booleans())


def best_routes(kept):
    moves = {
        (route[t], action, None if ended and t == len(steps) - 1 else route[t + 1], reward)
        for route, steps, ended in kept
        for t, (action, reward) in enumerate(steps)
    }
    value, best = dict.fromkeys(range(PLACES), -math.inf) | {None: 0.0}, {}
    for _ in range(900):
        for source, action, target, reward in moves:
            gain = reward + 0.99 * value[target]
            best[source, action] = max(gain, best.get((source, action), -math.inf))
            value[source] = max(gain, value[source])
    return best


@example([(([0, 0], [(0, 0)], True), True), (([0, 0], [(0, 0.5)], False), False)])
@given(st.lists(st.tuples(walks(), st.booleans()), min_size=1, max_size=6))
def test_evidence_after_inserts_and_deletes(tmp_path_factory, script):
    with setle.connect(tmp_path_factory.mktemp("m")) as memory:
        for index, ((route, moves, ended), _) in enumerate(script):
            steps = [Step(action=action, reward=reward) for action, reward in moves]
            flags = {"success": False, "terminated": ended, "truncated": not ended}
            memory.add(Episode([place(n) for n in route], steps, id=str(index), task="t", **flags))
        for index, (_, doomed) in enumerate(script):
            if doomed:
                memory.delete(str(index))
        kept = [walk for walk, doomed in script if not doomed]
        routes = best_routes(kept)
        for here in range(PLACES):
            window = Window([place(99), place(here)], [Step(action=9, reward=0)])
            found = {item.action: item for item in memory.recall(window).evidence if item.basis == "state"}
            assert set(found) == {action for source, action in routes if source == here}
            for action, item in found.items():
                returns = [
                    sum(reward * 0.99**later for later, (_, reward) in enumerate(moves[t:]))
                    for route, moves, _ in kept
                    for t in range(len(moves))
                    if (route[t], moves[t][0]) == (here, action)
                ]
                assert (item.tried, item.mean_return, item.best_return) == pytest.approx(
                    (len(returns), np.mean(returns), max(returns))
                )
                expected = routes[here, action]
                assert item.route_return == (
                    None if expected == -math.inf else pytest.approx(expected, 0.03, 0.03)
                )


@pytest.mark.parametrize("exact_limit", [5, 10_000])
@pytest.mark.parametrize("batch", [1, 7, 40])
def test_shared_nodes_follow_equations_7_and_8_however_they_are_batched(batch, exact_limit, monkeypatch):
    monkeypatch.setattr(vector_index, "EXACT_LIMIT", exact_limit)
    vectors = np.random.default_rng(0).normal(size=(40, 15, 4)).astype(np.float32)
    table, joined = shared_nodes.NodeTable(), []
    for start in range(0, 40, batch):
        resolver = shared_nodes.Resolver(table, 0.9)
        for nodes in [resolver.resolve(episode) for episode in vectors[start : start + batch]]:
            table.retain(nodes.ids, nodes.matrix)
            joined += nodes.matrix[nodes.links].tolist()
    firsts, expected = [], []
    for vector in vectors.reshape(-1, 4):
        cosines = unit_rows(np.array(firsts)) @ unit_rows(vector[None])[0] if firsts else np.array([-1])
        if cosines.max() < 0.9:
            firsts.append(vector)
        expected.append((vector if cosines.max() < 0.9 else firsts[cosines.argmax()]).tolist())
    assert joined == expected


def test_search_through_sketches_agrees_with_exact_search(tmp_path, monkeypatch):
    episodes = [
        random_episode(seed, steps=9, task=f"t{seed % 20}", success=seed % 3 > 0) for seed in range(120)
    ]
    questions = [
        (random_episode(1000 + seed).moment(4), options)
        for seed in range(15)
        for options in ({}, {"task": "t3"}, {"success": True}, {"reuse": {f"ep-{n}": 50 for n in range(115)}})
    ]

    def answers(name):
        with setle.connect(tmp_path / name) as memory:
            memory.add_all(episodes[:100])
            for episode in episodes[:100:4]:
                memory.delete(episode.id)
            memory.add_all(episodes[100:])
            found = [memory.recall(window, k=10, **options).matches for window, options in questions]
            return [{(match.episode_id, match.step) for match in matches} for matches in found]

    exact = answers("exact")
    monkeypatch.setattr(vector_index, "EXACT_LIMIT", 10)
    approximate = answers("sketched")
    assert all(len(matches) == 10 for matches in approximate)
    assert np.mean([len(a & b) / 10 for a, b in zip(exact, approximate, strict=True)]) > 0.95


@pytest.mark.parametrize("spread", [1e-3, 0.1, 10])
def test_sketches_find_the_nearest_however_crowded_the_vectors_are(spread):
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(5, 64))
    vectors = unit_rows(centres[rng.integers(5, size=20_050)] + spread * rng.normal(size=(20_050, 64)))
    index = vector_index.VectorIndex(64, match_index._MARGIN)
    index.add(vectors[50:])
    found = []
    for query in vectors[:50]:
        _, cosines = index.nearest(query, 10, np.array([False, True]))
        found += [cosine >= np.sort(vectors[50:] @ query)[-10] - 1e-6 for cosine in cosines]
    assert len(found) == 500
    assert np.mean(found) > 0.95
