"""Every page of the explorer on a large memory, and what browsing costs an agent that recalls meanwhile."""

import argparse
import contextlib
import http.client
import itertools
import re
import statistics
import tempfile
import threading
import time
from collections.abc import Iterator
from urllib.parse import urlsplit

import numpy as np

import setle
from benchmarks.support import api_server, print_table
from setle import Episode, Objects, State, Step, Thumbnail
from setle.thumbnails import png_of

NAMESPACE = "explorer"
TASKS, POOL, LONG_EPISODES, BATCH, LOADS, RECALLS = 20, 2000, 10, 500, 10, 300


def episodes(count: int) -> Iterator[Episode]:
    """Of 4 steps with 5 objects a state, and the last 10 of 300 steps with 30. Every one shows object 0."""
    rng = np.random.default_rng(0)
    pool = rng.normal(size=(POOL, 16))
    pngs = [png_of(pixels) for pixels in rng.integers(256, size=(POOL, 8, 8, 3), dtype=np.uint8)]
    for number in range(count):
        length, seen = (300, 30) if number >= count - LONG_EPISODES else (4, 5)
        cast = np.append(0, rng.integers(POOL, size=2 * seen - 1))
        casts = [cast[:seen], cast[seen:], *rng.choice(cast, (length - 1, seen))]
        success = bool(rng.random() < number / count)
        yield Episode(
            [State(rng.normal(size=32), Objects(pool[shown], rng.random((seen, 2)))) for shown in casts],
            [Step(action=rng.integers(7), reward=rng.random(), participants=(0, 1)) for _ in range(length)],
            id=f"ep-{number}",
            task=f"task-{rng.integers(TASKS)}",
            success=success,
            terminated=True,
            truncated=False,
            thumbnails=[Thumbnail(*divmod(place, seen), pngs[item]) for place, item in enumerate(cast)],
        )


def fill(target: str, count: int) -> None:
    with setle.connect(target, NAMESPACE) as memory:
        if memory.stats().episodes != count:
            waiting = episodes(count)
            while batch := list(itertools.islice(waiting, BATCH)):
                memory.add_all(batch)


def load(connection: http.client.HTTPConnection, path: str) -> str:
    connection.request("GET", path)
    response = connection.getresponse()
    page = response.read().decode()
    if response.status != 200:
        raise RuntimeError(f"{path} gave {response.status}")
    return page


def pages(connection: http.client.HTTPConnection, count: int) -> dict[str, str]:
    root = f"/explore/{NAMESPACE}"
    commonest = re.findall(r"objects/(\w+)", load(connection, f"{root}/objects"))[0]
    long = f"{root}/episodes/ep-{count - 1}"
    return {
        "Namespaces": "/",
        "Tasks": root,
        "Episodes": f"{root}/episodes",
        "Episodes: filtered, the last page": f"{root}/episodes?task=task-1&success=true&id=1&page={count}",
        "Episodes: by return, the last page": f"{root}/episodes?order=best&page={count}",
        "An episode of 300 steps": f"{long}?step=150",
        "Recall": f"{long}/recall?step=150",
        "Recall: 20 whole episodes": f"{long}/recall?step=300&level=episode&k=20&others=true",
        "Objects": f"{root}/objects",
        "An object in every episode": f"{root}/objects/{commonest}",
        "The same, by return": f"{root}/objects/{commonest}?order=best",
        "Map": f"{root}/map",
    }


def time_page(connection: http.client.HTTPConnection, path: str) -> list[str]:
    """The first load counts too: nothing is warmed up."""
    times = []
    for _ in range(LOADS):
        started = time.perf_counter()
        page = load(connection, path)
        times.append((time.perf_counter() - started) * 1000)
    return [f"{statistics.median(times):.0f}", f"{max(times):.0f}", f"{len(page) / 1000:.0f}"]


@contextlib.contextmanager
def browsing(connection: http.client.HTTPConnection, paths: list[str]) -> Iterator[None]:
    done = threading.Event()

    def browse() -> None:
        for path in itertools.takewhile(lambda _: not done.is_set(), itertools.cycle(paths)):
            load(connection, path)

    thread = threading.Thread(target=browse)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def time_recalls(memory: setle.Memory) -> list[str]:
    window, times = memory.get("ep-0").moment(), []
    for _ in range(RECALLS):
        started = time.perf_counter()
        memory.recall(window)
        times.append((time.perf_counter() - started) * 1000)
    return [f"{value:.1f}" for value in np.percentile(times, [50, 99])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("episodes", type=int, nargs="?", default=100_000)
    parser.add_argument("--memory", help="A folder or neo4j:// address to fill, and to use again next time")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        fill(target := arguments.memory or folder, arguments.episodes)
        with api_server(target) as url, setle.connect(url, NAMESPACE) as memory:
            connection = http.client.HTTPConnection(urlsplit(url).netloc)
            paths = pages(connection, arguments.episodes)
            rows = ([name, *time_page(connection, path)] for name, path in paths.items())
            print_table(
                [f"Page, at {arguments.episodes:,} episodes", "Median, ms", "Slowest, ms", "kB"], rows
            )
            alone = time_recalls(memory)
            with browsing(connection, list(paths.values())):
                beside = time_recalls(memory)
    print()
    rows = [["Nobody browses", *alone], ["Pages load without a pause", *beside]]
    print_table(["An agent's recall", "p50, ms", "p99, ms"], rows)


if __name__ == "__main__":
    main()
