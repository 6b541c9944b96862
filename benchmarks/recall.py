"""The standard recall benchmark, with real MiniGrid and CREATE episodes beside it."""

import tempfile
from collections.abc import Callable, Iterator

import numpy as np

import setle
from benchmarks.support import (
    api_server,
    empty_route,
    fill,
    print_table,
    standard_episodes,
    standard_window,
    time_calls,
)
from setle import Episode, Memory, Window
from setle_agents.running.run import RunSettings, run

QUERIES = 1500
CHECKED_QUERIES = 100
K = 5


def synthetic(moments: int) -> tuple[list[Episode], list[Window]]:
    rng = np.random.default_rng(moments)
    return list(standard_episodes(rng, moments // 20)), [standard_window(rng) for _ in range(QUERIES)]


def played(env_id: str, agent: str, steps: int) -> tuple[list[Episode], list[Window]]:
    """Episodes to store, and moments of later ones to ask about."""
    with tempfile.TemporaryDirectory() as folder, setle.connect(folder) as memory:
        run(RunSettings(env_id, agent, steps + 2 * QUERIES, eval_episodes=0), memory)
        episodes = [memory.get(summary.id) for summary in setle.all_episodes(memory)]
    queries: list[Window] = []
    while len(queries) < QUERIES:
        unseen = episodes.pop()
        queries += [unseen.moment(step) for step in range(len(unseen.steps))]
    return episodes, queries[:QUERIES]


def share_found(memory: Memory, queries: list[Window]) -> float:
    """The share of matches that belong in the exact top k. A search for 1,000 is always exact."""
    found = []
    for query in queries[:CHECKED_QUERIES]:
        answer = memory.recall(query, k=K)
        least = memory.search(answer.embedding, answer.encoder, k=1000)[K - 1].score
        found += [match.score >= least - 1e-6 for match in answer.matches]
    return float(np.mean(found))


def measure(
    name: str, episodes: list[Episode], queries: list[Window], floor: Callable[[Window], object]
) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        with setle.connect(folder) as memory:
            rate = fill(memory, episodes)
            episodes.clear()  # the client of a real agent does not carry this heap
            local = time_calls({"python": memory.recall}, queries)["python"]
            moments, found = memory.stats().moments, share_found(memory, queries)
        with api_server(folder) as url, setle.connect(url) as memory:
            timings = time_calls({"http": memory.recall, "floor": floor}, queries)
    http, empty = np.median(timings["http"]), np.median(timings["floor"])
    figures = (np.median(local), http, np.percentile(timings["http"], 99), empty)
    return [
        name,
        f"{moments:,}",
        *(f"{ms:.2f}" for ms in figures),
        f"{http / empty:.1f}x",
        f"{found:.2f}",
        f"{rate:,.0f}",
    ]


def rows() -> Iterator[list[str]]:
    with empty_route() as floor:
        yield measure("standard", *synthetic(1_000), floor)
        yield measure("standard", *synthetic(100_000), floor)
        yield measure("MiniGrid MultiRoom", *played("MiniGrid-MultiRoom-N4-S5-v0", "recall", 10_000), floor)
        yield measure("CREATE Push", *played("CreateLevelPush-v0", "random", 10_000), floor)


def main() -> None:
    header = ("Episodes", "Moments", "Python ms", "HTTP ms", "HTTP p99", "Empty route ms", "HTTP / empty")
    print_table((*header, f"Recall@{K}", "Inserted steps/s"), rows())


if __name__ == "__main__":
    main()
