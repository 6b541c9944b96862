"""A memory beside one of ten times its size: inserts, restart, RAM, latency and accuracy.

Arguments choose the episodes and the larger size, as in `python -m benchmarks.scale CREATE 1000000`.
"""

import contextlib
import itertools
import multiprocessing
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

import setle
from benchmarks.recall import played
from benchmarks.support import (
    empty_route,
    fill,
    print_table,
    private_megabytes,
    share_found,
    standard_episodes,
    standard_window,
    time_calls,
)
from setle import Episode, Memory, Window
from setle_cli.processes import json_line, setle_command, started
from setle_memory.stores.sqlite import DATABASE_NAME

QUERIES = 1500
LARGER_SIZES = {"standard": 1_000_000, "MiniGrid": 200_000, "CREATE": 200_000}
PLAYED = {"MiniGrid": ("MiniGrid-MultiRoom-N4-S5-v0", "recall"), "CREATE": ("CreateLevelPush-v0", "random")}


def source(name: str) -> tuple[Iterator[Episode], list[Window]]:
    """Episodes without end, and unseen queries."""
    rng = np.random.default_rng(0)
    if name == "standard":
        return standard_episodes(rng, sys.maxsize), [standard_window(rng) for _ in range(QUERIES)]
    episodes, queries = played(*PLAYED[name], 10_000)
    return varied(episodes, rng), queries


def varied(episodes: list[Episode], rng: np.random.Generator) -> Iterator[Episode]:
    """Each lap shifts the states' features a little: states recur within a lap as they did in play."""
    for lap in itertools.count():
        shift = rng.normal(0, 0.02, episodes[0].states[0].features.shape)
        for episode in episodes:
            states = [replace(state, features=state.features + shift) for state in episode.states]
            yield replace(episode, id=f"{lap}-{episode.id}", states=states, task=f"task-{rng.integers(4)}")


def grow(small: Path, large: Path, episodes: Iterator[Episode], moments: int) -> None:
    rates = []
    for folder, tenths in ((small, [1]), (large, range(2, 11))):
        if folder == large:
            shutil.copytree(small, large)
        with setle.connect(folder) as memory:
            for tenth in tenths:
                each = []
                while memory.stats().moments < moments * tenth // 10:
                    each.append(fill(memory, itertools.islice(episodes, 50)))
                rates.append(np.median(each))
    print_table(
        ("Moments stored", *(f"{moments * tenth // 10:,}" for tenth in range(1, 11))),
        [("Inserted steps/s", *(f"{rate:,.0f}" for rate in rates))],
    )


@contextlib.contextmanager
def restarted(folder: Path, query: Window) -> Iterator[tuple[str, float, float]]:
    """The URL, the seconds until its first recall is answered, and the server's private megabytes."""
    began = time.perf_counter()
    with started(setle_command("serve", "--memory", folder, "--port", "0", "--json")) as process:
        with setle.connect(url := json_line(process)["url"]) as memory:
            memory.recall(query)
        yield url, time.perf_counter() - began, private_megabytes(process.pid)


def write_until(url: str, episodes: Iterator[Episode], stop: Any, written: Any) -> None:
    with setle.connect(url) as memory:
        while not stop.is_set():
            memory.add(episode := next(episodes))
            written.value += len(episode.steps)


def while_writing(url: str, episodes: Iterator[Episode], memory: Memory, queries: list[Window]) -> list[str]:
    forking = multiprocessing.get_context("fork")
    stop, written = forking.Event(), forking.Value("q", 0)
    writer = forking.Process(target=write_until, args=(url, episodes, stop, written))
    writer.start()
    while not written.value:
        time.sleep(0.05)
    began, before = time.perf_counter(), written.value
    ms = time_calls({"": memory.recall}, queries)[""]
    rate = (written.value - before) / (time.perf_counter() - began)
    stop.set()
    writer.join()
    median, worst = np.percentile(ms, [50, 99])
    return [f"{rate:,.0f}", f"{median:.2f}", f"{worst:.2f}", f"{worst / median:.1f}x"]


def measure(small: Path, large: Path, episodes: Iterator[Episode], queries: list[Window]) -> None:
    with contextlib.ExitStack() as stack:
        with restarted(small.with_name("empty"), queries[0]) as (_, _, idle_megabytes):
            pass
        disk = [(folder / DATABASE_NAME).stat().st_size / 1e6 for folder in (small, large)]
        servers = [stack.enter_context(restarted(folder, queries[0])) for folder in (small, large)]
        memories = [stack.enter_context(setle.connect(url)) for url, _, _ in servers]
        sizes = [f"{memory.stats().moments:,}" for memory in memories]
        calls = {size: memory.recall for size, memory in zip(sizes, memories, strict=True)}
        timings = time_calls(calls | {"floor": stack.enter_context(empty_route())}, queries)
        *medians, floor = (np.median(ms) for ms in timings.values())
        rows = [
            ("Seconds from start to the first answer", *(f"{seconds:.1f}" for _, seconds, _ in servers)),
            ("Private MB above an idle server", *(f"{used - idle_megabytes:,.0f}" for *_, used in servers)),
            ("Disk MB", *(f"{megabytes:,.0f}" for megabytes in disk)),
            ("Recall, median ms", *(f"{median:.2f}" for median in medians)),
            (f"Times the empty route's {floor:.2f} ms", *(f"{median / floor:.1f}x" for median in medians)),
            ("Times the smaller size", *(f"{median / medians[0]:.2f}x" for median in medians)),
        ]
        print_table(("Moments", *sizes), itertools.chain(rows, accuracy(memories, queries)))
        print_table(
            ("Moments", "Steps written a second", "Recall, median ms", "p99 ms", "p99 / median"),
            (
                [size, *while_writing(url, episodes, memory, queries)]
                for size, (url, _, _), memory in zip(sizes, servers, memories, strict=True)
            ),
        )
        for memory in memories:
            memory.set_capacity(memory.stats().moments * 4 // 5)
        print_table(("After deleting a fifth of", *sizes), accuracy(memories, queries))


def accuracy(memories: list[Memory], queries: list[Window]) -> Iterator[list[str]]:
    stats = memories[0].stats()
    outcome = {"success": stats.successes > 0.9 * stats.episodes}  # failures, unless there are hardly any
    filters: dict[str, dict[str, Any]] = {
        "no filter": {},
        "one outcome": outcome,
        "one task of 4 and one outcome": outcome | {"task": "task-1"},
    }
    for name, options in filters.items():
        yield [
            f"Recall@10: {name}",
            *(f"{share_found(m, queries, 10, **options):.3f}" for m in memories),
        ]


def main() -> None:
    for name, moments in ({sys.argv[1]: int(sys.argv[2])} if sys.argv[1:] else LARGER_SIZES).items():
        print(f"### {name}\n")
        episodes, queries = source(name)
        with tempfile.TemporaryDirectory() as folder:
            small, large = Path(folder, "small"), Path(folder, "large")
            grow(small, large, episodes, moments)
            measure(small, large, episodes, queries)


if __name__ == "__main__":
    main()
