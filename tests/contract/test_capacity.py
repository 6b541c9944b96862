"""Capacity and eviction, alike on every backend."""

import contextlib
import gc
import sqlite3
import tracemalloc

import numpy as np
import pytest

import setle
from setle import Episode, Objects, State, Step, limits
from tests.support.episodes import random_episode


def kept(memory):
    return [int(summary.id.removeprefix("ep-")) for summary in setle.all_episodes(memory)]


def test_the_oldest_go_and_leave_every_recall(memory):
    memory.add_all(random_episode(seed) for seed in range(6))
    assert memory.stats().capacity.moments is None
    memory.set_capacity(30)
    assert kept(memory) == [2, 3, 4, 5]
    memory.add(random_episode(6))
    assert (kept(memory), memory.stats().moments, memory.stats().capacity.moments) == ([3, 4, 5, 6], 28, 30)
    assert {match.episode_id for match in memory.recall(random_episode(2).moment(), k=99).matches} == {
        f"ep-{seed}" for seed in (3, 4, 5, 6)
    }
    with pytest.raises(setle.NotFound):
        memory.get("ep-2")
    memory.set_capacity(None)
    memory.add(random_episode(7))
    assert kept(memory) == [3, 4, 5, 6, 7]


def test_failures_can_go_first_and_the_newest_always_stays(memory):
    memory.set_capacity(21, evict="failures-first")
    memory.add_all(random_episode(seed, success=seed in (0, 2)) for seed in range(6))
    assert kept(memory) == [0, 2, 5]
    memory.add(random_episode(6))
    memory.add(random_episode(7, success=False))
    assert kept(memory) == [2, 6, 7]
    memory.add(random_episode(8, steps=40, success=False))
    assert kept(memory) == [8]


@pytest.mark.parametrize(("moments", "evict"), [(0, "oldest"), (2.5, "oldest"), ("9", "oldest"), (9, "lru")])
def test_a_bad_capacity_evicts_nothing(embedded, moments, evict):
    embedded.add_all(random_episode(seed) for seed in range(3))
    with pytest.raises(setle.InvalidInput, match=r"`(moments|evict)` must be"):
        embedded.set_capacity(moments, evict=evict)
    assert kept(embedded) == [0, 1, 2]


def test_a_capacity_outlasts_a_restart(tmp_path):
    with setle.connect(tmp_path) as memory:
        memory.set_capacity(14)
        memory.add_all(random_episode(seed) for seed in range(3))
    with setle.connect(tmp_path) as memory:
        memory.add(random_episode(3))
        assert kept(memory) == [2, 3]


def test_an_insert_is_acknowledged_though_its_eviction_fails(embedded, monkeypatch):
    embedded.set_capacity(7)
    embedded.add(random_episode(0))
    store = embedded._backend.replica.store
    commit = store._commit

    def full_after_an_insert(namespace, entries, batch):
        if not batch.episodes:
            raise setle.StorageFull("The disk is full")
        commit(namespace, entries, batch)

    with monkeypatch.context() as patch:
        patch.setattr(store, "_commit", full_after_an_insert)
        assert embedded.add(random_episode(1)).created
    embedded.add(random_episode(2))
    assert kept(embedded) == [2]


def test_memory_and_disk_stay_flat_far_past_capacity(tmp_path):
    """Tasks, objects and contexts are all new, and half of the episodes share a state."""
    rng = np.random.default_rng(0)

    def episode(number):
        states = [State(rng.normal(size=4), Objects(rng.normal(size=(2, 16))), (0,)) for _ in range(3)]
        flags = {"success": number % 3 == 0, "terminated": True, "truncated": False}
        steps = [Step(action=number, reward=rng.random())] * 2
        return Episode(
            [State([1, 2, 3, 4]), *states[1:]] if number % 2 else states, steps, task=str(number), **flags
        )

    def held_after(numbers):
        for start in numbers:
            memory.add_all(episode(start + offset) for offset in range(numbers.step))
        gc.collect()
        core = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, "*/setle_memory/*")])
        with contextlib.closing(sqlite3.connect(tmp_path / "setle.sqlite")) as db:
            return sum(trace.size for trace in core.traces), *db.execute(
                "SELECT count(*) FROM log"
            ).fetchone()

    with setle.connect(tmp_path) as memory:
        memory.set_capacity(60)
        memory.add(episode(0))
        tracemalloc.start()
        try:
            early, late = held_after(range(0, 200, 20)), held_after(range(200, 800, 20))
        finally:
            tracemalloc.stop()
    assert late[0] < early[0] + 600 * 16
    assert late[1] == early[1]


def test_namespaces_past_the_limit_are_refused_and_the_others_go_on(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_NAMESPACES", 2)
    with (
        setle.connect(tmp_path, "a") as a,
        setle.connect(tmp_path, "b") as b,
        setle.connect(tmp_path, "c") as c,
    ):
        a.add(random_episode(0))
        b.add(random_episode(0))
        with pytest.raises(setle.InvalidInput, match="the limit is 2"):
            c.add(random_episode(0))
        assert a.add(random_episode(1)).created
