"""The indexes, compared with dicts and exact search."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import setle
from setle_memory.core import shared_nodes
from setle_memory.core.arrays import unit_rows
from setle_memory.core.index import key_slots, match_index, vector_index
from setle_memory.core.index.compiling import as_suits, compiled
from setle_memory.core.resolver import Resolver
from tests.support.episodes import random_episode


def indexed(vectors, effort=match_index._EFFORT):
    index = vector_index.VectorIndex(vectors.shape[1], effort)
    for slots in np.array_split(np.arange(len(vectors), dtype=np.int32), 7):
        index.add(slots, vectors[slots])
        index.settle()
    return index


@pytest.mark.parametrize("built", [compiled, lambda loop: loop], ids=["compiled", "plain"])
@given(st.lists(st.tuples(st.booleans(), st.lists(st.integers(-40, 40), max_size=40)), max_size=12))
def test_key_slots_count_like_a_counter(built, script):
    table, model, most = key_slots.KeySlots(), Counter(), 0
    every = np.arange(-40, 41) * 48  # most of them share a chain
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(key_slots, "as_suits", lambda loop, _: built(loop))
        for adding, numbers in script:
            if adding:
                _, new = table.retain(np.array(numbers, np.int64) * 48)
                assert [numbers[row] for row in new] == [n for n in dict.fromkeys(numbers) if not model[n]]
                model.update(numbers)
            else:
                held = Counter(numbers) & model
                table.release(table.find(np.array([*held.elements()], np.int64) * 48))
                model -= held
            slots, most = table.find(every), max(most, len(+model))
            assert [table.users[slot] if slot >= 0 else 0 for slot in slots] == [
                model[n] for n in range(-40, 41)
            ]
            assert len(table) == len(set(slots[slots >= 0])) == len(+model)
            assert slots.max() < most


@pytest.mark.parametrize("exact_limit", [5, 10_000])
@pytest.mark.parametrize("batch", [1, 7, 40])
def test_shared_nodes_follow_equations_7_and_8_however_they_are_batched(batch, exact_limit, monkeypatch):
    monkeypatch.setattr(vector_index, "COMPILED_FROM", exact_limit)
    vectors = np.random.default_rng(0).normal(size=(40, 15, 4)).astype(np.float32)
    table, joined = shared_nodes.NodeTable(), []
    for start in range(0, 40, batch):
        resolver = Resolver(table, 0.9)
        for nodes in [resolver.resolve(episode) for episode in vectors[start : start + batch]]:
            table.retain(nodes.ids, nodes.matrix)
            table.settle()
            joined += nodes.matrix[nodes.links].tolist()
    firsts, expected = [], []
    for vector in vectors.reshape(-1, 4):
        cosines = unit_rows(np.array(firsts)) @ unit_rows(vector[None])[0] if firsts else np.array([-1])
        if cosines.max() < 0.9:
            firsts.append(vector)
        expected.append((vector if cosines.max() < 0.9 else firsts[cosines.argmax()]).tolist())
    assert joined == expected


def test_search_through_the_tree_agrees_with_exact_search(tmp_path, monkeypatch):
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
    monkeypatch.setattr(vector_index, "COMPILED_FROM", 10)
    approximate = answers("sketched")
    assert all(len(matches) == 10 for matches in approximate)
    assert np.mean([len(a & b) / 10 for a, b in zip(exact, approximate, strict=True)]) > 0.95


@pytest.mark.parametrize(("spanned", "spread"), [(64, 1e-3), (64, 0.1), (64, 10), (2, 10), (6, 10), (16, 10)])
def test_the_nearest_are_found_however_the_vectors_lie(spanned, spread):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(5, spanned))[rng.integers(5, size=60_030)]
    basis = np.linalg.qr(rng.normal(size=(64, 64)))[0][:spanned]
    vectors = unit_rows((points + spread * rng.normal(size=points.shape)) @ basis)
    index, found = indexed(vectors[30:]), []
    for query, exact in zip(vectors[:30], vectors[:30] @ vectors[30:].T, strict=True):
        _, cosines = index.nearest(query, 10, vector_index.ANY)
        found += [cosine >= np.partition(exact, -10)[-10] - 1e-6 for cosine in cosines]
    assert len(found) == 300
    assert np.mean(found) > 0.95


def test_equal_vectors_are_all_found_and_removed():
    vectors = unit_rows(np.ones((9000, 64)))
    index = indexed(vectors)
    index.remove(np.arange(3, 9000, dtype=np.int32))
    assert sorted(index.nearest(vectors[0], 10, vector_index.ANY)[0]) == [0, 1, 2]


def test_an_object_at_the_threshold_finds_its_node_among_many():
    rng = np.random.default_rng(0)
    vectors = unit_rows(rng.normal(size=(30_000, 16)))
    known, aside = vectors[::30], rng.normal(size=(1000, 16))
    aside = unit_rows(aside - known * (aside * known).sum(axis=1, keepdims=True))
    near = unit_rows(0.951 * known + np.sqrt(1 - 0.951**2) * aside)
    assert (indexed(vectors, shared_nodes._EFFORT).closest(near, 0.95)[1] >= 0.95).mean() > 0.99


def test_cells_that_drift_has_emptied_are_given_up():
    rng = np.random.default_rng(0)
    slots = np.arange(9000, dtype=np.int32)
    index = vector_index.VectorIndex(16, shared_nodes._EFFORT)
    for _ in range(20):
        vectors = unit_rows(rng.normal(size=16) + 0.01 * rng.normal(size=(9000, 16)))
        index.add(slots, vectors)
        index.settle()
        assert index.nearest(vectors[7], 1, vector_index.ANY)[0] == [7]
        assert index._tree.room < 12 * len(slots)
        index.remove(slots)


def test_a_rare_task_is_searched_exactly(embedded, monkeypatch):
    monkeypatch.setattr(vector_index, "COMPILED_FROM", 10)
    embedded.add_all(random_episode(seed, steps=9, task="common") for seed in range(100))
    embedded.add(random_episode(100, task="rare"))
    window = random_episode(101).moment()
    everything = [
        match for match in embedded.recall(window, k=1000, max_nodes=0).matches if match.task == "rare"
    ]
    found = embedded.recall(window, k=3, task="rare").matches
    assert [(match.episode_id, match.step) for match in found] == [
        (m.episode_id, m.step) for m in everything[:3]
    ]
    assert len(embedded.recall(window, k=50, task="rare").matches) == 7


def test_a_small_table_never_waits_for_the_compiler():
    def loop():
        pass

    key_slots.compile_loops()
    assert as_suits(loop, 1) is loop
    assert as_suits(key_slots._find, 1) is compiled(key_slots._find)


def test_nothing_is_left_to_compile_once_there_is_a_tree(embedded, monkeypatch):
    from setle_memory.core.index import tree

    monkeypatch.setattr(vector_index, "COMPILED_FROM", 5)
    embedded.add(random_episode(0))
    loops = key_slots._find, key_slots._retain, key_slots._release, key_slots._chain_all
    loops = [*map(compiled, loops), tree.search, tree._place, tree._take_out]
    before = [loop.signatures for loop in loops]
    embedded.add(random_episode(1, steps=99))
    embedded.delete("ep-0")
    assert embedded.recall(random_episode(2).moment(), task="task", affordances=True).matches
    assert all(before)
    assert [loop.signatures for loop in loops] == before
