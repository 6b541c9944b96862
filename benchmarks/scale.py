"""A million standard moments beside 100,000: inserts, restart, memory, latency and accuracy."""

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

import setle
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
from setle import Memory, Window
from setle_cli.processes import json_line, setle_command, started

SMALL = 100_000
QUERIES = 2000
FILTERS: dict[str, dict[str, Any]] = {
    "No filter": {},
    "One outcome of 2": {"success": True},
    "One task of 4 and one outcome": {"task": "task-1", "success": False},
}


def grow(small: Path, large: Path, moments: int) -> None:
    rng, rates = np.random.default_rng(0), []
    for folder, parts in ((small, 1), (large, moments // SMALL - 1)):
        if folder == large:
            shutil.copytree(small, large)
        with setle.connect(folder) as memory:
            memory.stats()
            for _ in range(parts):
                rates.append(
                    np.median([fill(memory, standard_episodes(rng, SMALL // 100)) for _ in range(5)])
                )
    print_table(
        ("Moments stored", *(f"{SMALL * (part + 1):,}" for part in range(len(rates)))),
        [("Inserted steps/s", *(f"{rate:,.0f}" for rate in rates))],
    )


@contextlib.contextmanager
def restarted(folder: Path) -> Iterator[tuple[str, float, float]]:
    """The URL, the seconds until its first recall is answered, and the server's private megabytes."""
    began = time.perf_counter()
    with started(setle_command("serve", "--memory", folder, "--port", "0", "--json")) as process:
        with setle.connect(url := json_line(process)["url"]) as memory:
            memory.recall(standard_window(np.random.default_rng(0)))
        yield url, time.perf_counter() - began, private_megabytes(process.pid)


def write_until(url: str, stop: Any, written: Any, pause: float) -> None:
    with setle.connect(url) as memory:
        for episode in standard_episodes(np.random.default_rng(), sys.maxsize):
            memory.add(episode)
            written.value += len(episode.steps)
            if stop.wait(pause):
                return


def while_writing(url: str, memory: Memory, queries: list[Window], pause: float) -> list[str]:
    stop, written = multiprocessing.Event(), multiprocessing.Value("q", 0)
    writer = multiprocessing.Process(target=write_until, args=(url, stop, written, pause))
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


def measure(small: Path, large: Path, idle: Path) -> None:
    rng = np.random.default_rng(1)
    queries = [standard_window(rng) for _ in range(QUERIES)]
    with contextlib.ExitStack() as stack:
        with restarted(idle) as (_, _, idle_megabytes):
            pass
        servers = [stack.enter_context(restarted(folder)) for folder in (small, large)]
        memories = [stack.enter_context(setle.connect(url)) for url, _, _ in servers]
        sizes = [f"{memory.stats().moments:,}" for memory in memories]
        calls = {size: memory.recall for size, memory in zip(sizes, memories, strict=True)}
        timings = time_calls(calls | {"floor": stack.enter_context(empty_route())}, queries)
        *medians, floor = (np.median(ms) for ms in timings.values())
        rows = [
            ("Seconds from start to the first answer", *(f"{seconds:.1f}" for _, seconds, _ in servers)),
            ("Private MB above an idle server", *(f"{used - idle_megabytes:,.0f}" for *_, used in servers)),
            ("Recall, median ms", *(f"{median:.2f}" for median in medians)),
            (f"Times the empty route's {floor:.2f} ms", *(f"{median / floor:.1f}x" for median in medians)),
            ("Times the smaller size", *(f"{median / medians[0]:.2f}x" for median in medians)),
        ]
        print_table(("Moments", *sizes), itertools.chain(rows, accuracy(memories, queries)))
        print_table(
            ("Moments", "Steps written a second", "Recall, median ms", "p99 ms", "p99 / median"),
            (
                [size, *while_writing(url, memory, queries, pause)]
                for size, (url, _, _), memory in zip(sizes, servers, memories, strict=True)
                for pause in (0.03, 0)
            ),
        )
        for memory in memories:
            memory.set_capacity(memory.stats().moments * 4 // 5)
        print_table(("After deleting a fifth of", *sizes), accuracy(memories, queries))


def accuracy(memories: list[Memory], queries: list[Window]) -> Iterator[list[str]]:
    for name, options in FILTERS.items():
        yield [
            f"Recall@10: {name.lower()}",
            *(f"{share_found(m, queries, 10, **options):.3f}" for m in memories),
        ]


def main() -> None:
    """An argument gives another size than a million."""
    with tempfile.TemporaryDirectory() as folder:
        small, large, idle = (Path(folder, name) for name in ("small", "large", "idle"))
        grow(small, large, int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
        measure(small, large, idle)


if __name__ == "__main__":
    main()
