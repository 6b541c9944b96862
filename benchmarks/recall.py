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
    share_found,
    standard_episodes,
    standard_window,
    time_calls,
)
from setle import Episode, Memory, Window
from setle_agents.running.run import RunSettings, run

QUERIES = 1500
ENVS = 16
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


def per_env(memory: Memory, queries: list[Window]) -> str:
    """A batch's time for each window, and its share of a single call's, with the options of `MemoryWrapper`."""
    batches = [queries[start : start + ENVS] for start in range(0, len(queries) - ENVS, ENVS // 4)]
    calls: dict[str, Callable[[list[Window]], object]] = {
        "single": lambda batch: memory.recall(batch[0], max_nodes=0),
        "batched": lambda batch: memory.recall_all(batch, max_nodes=0),
    }
    single, batched = (np.median(ms) for ms in time_calls(calls, batches).values())
    return f"{batched / ENVS:.2f} ({batched / ENVS / single:.2f})"


def measure(
    name: str, episodes: list[Episode], queries: list[Window], floor: Callable[[Window], object]
) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        with setle.connect(folder) as memory:
            rate = fill(memory, episodes)
            episodes.clear()  # the client of a real agent does not carry this heap
            local = time_calls({"python": memory.recall}, queries)["python"]
            moments, found = memory.stats().moments, share_found(memory, queries, K)
            batched = [per_env(memory, queries)]
        with api_server(folder) as url, setle.connect(url) as memory:
            timings = time_calls({"http": memory.recall, "floor": floor}, queries)
            batched.append(per_env(memory, queries))
    http, empty = np.median(timings["http"]), np.median(timings["floor"])
    figures = (np.median(local), http, np.percentile(timings["http"], 99), empty)
    return [
        name,
        f"{moments:,}",
        *(f"{ms:.2f}" for ms in figures),
        f"{http / empty:.1f}x",
        f"{found:.2f}",
        *batched,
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
    batched = (f"{interface} ms an env, {ENVS} a call" for interface in ("Python", "HTTP"))
    print_table((*header, f"Recall@{K}", *batched, "Inserted steps/s"), rows())


if __name__ == "__main__":
    main()
