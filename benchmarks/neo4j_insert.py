"""Steps stored a second in Neo4j, encoding and the commit included, at one size and at ten times that."""

import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from msgspec.structs import replace

import setle
from benchmarks.neo4j_support import fresh_neo4j
from benchmarks.recall import played
from benchmarks.support import fill, print_table, standard_episodes
from setle import Episode, Memory, Objects, State

SMALL_STEPS = 5_000
TIMED_EPISODES = 100
WRITERS = 8
THINGS = 1_000


def fill_together(memory: Memory, episodes: Iterable[Episode]) -> float:
    listed = list(episodes)
    started = time.perf_counter()
    with ThreadPoolExecutor(WRITERS) as pool:
        list(pool.map(memory.add, listed))
    return sum(len(episode.steps) for episode in listed) / (time.perf_counter() - started)


def rates(name: str, memory: Memory, episodes: list[Episode]) -> list[str]:
    stored = memory.stats().steps
    figures = (
        fill(memory, episodes[0::3], 1),
        fill_together(memory, episodes[1::3]),
        fill(memory, episodes[2::3]),
    )
    length = np.mean([len(episode.steps) for episode in episodes])
    objects = np.mean([len(state.objects) for episode in episodes for state in episode.states])
    return [name, f"{length:.0f}", f"{objects:.0f}", f"{stored:,}", *(f"{rate:,.0f}" for rate in figures)]


def recurring(rng: np.random.Generator, count: int) -> list[Episode]:
    """Standard episodes whose objects are noisy sightings of the same things, as a perceiver's are."""
    things = np.random.default_rng(0).normal(size=(THINGS, 16))

    def sighted(state: State) -> State:
        features = things[rng.choice(THINGS, 5, replace=False)] + 0.05 * rng.normal(size=(5, 16))
        return State(state.features, Objects(features, state.objects.positions))

    return [replace(e, states=tuple(map(sighted, e.states))) for e in standard_episodes(rng, count)]


def all_new(rng: np.random.Generator, count: int) -> list[Episode]:
    return list(standard_episodes(rng, count))


def rows(uri: str) -> Iterator[list[str]]:
    rng = np.random.default_rng(0)
    # Neo4j plans the write for each size of batch, and the JVM compiles it after some thousand commits.
    with setle.connect(uri, "warm-up") as memory:
        fill(memory, standard_episodes(rng, 2000, steps=1), 1)
        rates("", memory, recurring(rng, 3 * TIMED_EPISODES))
    for name, make in ((f"{THINGS:,} objects recur", recurring), ("Every object is new", all_new)):
        with setle.connect(uri, make.__name__) as memory:
            for size in (SMALL_STEPS, 10 * SMALL_STEPS):
                while memory.stats().steps < size:
                    fill(memory, make(rng, 50))
                yield rates(name, memory, make(rng, 3 * TIMED_EPISODES))
    for name, env_id, agent in (
        ("MiniGrid", "MiniGrid-DoorKey-8x8-v0", "recall"),
        ("CREATE", "CreateLevelPush-v0", "random"),
    ):
        episodes, _ = played(env_id, agent, 4000)
        with setle.connect(uri, name) as memory:
            yield rates(name, memory, episodes)


def main() -> None:
    header = ("Episodes", "Steps each", "Objects a state", "Steps stored before")
    with fresh_neo4j() as uri:
        print_table((*header, "One a call", f"{WRITERS} writers", "50 a call"), rows(uri))


if __name__ == "__main__":
    main()
