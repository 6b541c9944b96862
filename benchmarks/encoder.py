"""The SET encoder against a plain PyG one of the same shape, and what the hop to a worker costs."""

import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import torch

import setle
from benchmarks.plain_encoder import PlainEncoder
from benchmarks.support import (
    api_server,
    empty_route,
    fill,
    print_table,
    standard_episodes,
    standard_window,
    time_calls,
)
from setle import Objects, State, Step, Window
from setle.sizes import Sizes
from setle_cli.processes import server_process, setle_command
from setle_encoder.hosting import UNTRAINED, EncoderRef
from setle_encoder.local import LocalHost

QUERIES = 1000


def grid_window(rng: np.random.Generator, steps: int) -> Window:
    """Shaped like MiniGrid's: 10 to 49 objects a state, of which two take part in each step."""
    states = [
        State(rng.random(147), Objects(rng.normal(size=(count, 37)), rng.integers(7, size=(count, 2))))
        for count in rng.integers(10, 50, steps + 1)
    ]
    return Window(
        states, [Step(action=rng.integers(7), reward=0.0, participants=(3, 4)) for _ in range(steps)]
    )


def seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def compare(name: str, make: Callable[[np.random.Generator, int], Window]) -> list[list[str]]:
    rng = np.random.default_rng(0)
    windows, episodes = [make(rng, 3) for _ in range(QUERIES)], [make(rng, 99) for _ in range(20)]
    sizes = Sizes().admit(windows[0])
    host, encoder, plain = LocalHost(), EncoderRef(UNTRAINED, sizes, bytes), PlainEncoder(sizes)
    timings = time_calls({"ours": partial(host.encode, encoder), "plain": plain.encode}, windows)
    ours, theirs = np.median(timings["ours"]), np.median(timings["plain"])

    def plain_episodes() -> None:
        for episode in episodes:
            plain.encode_all([episode, *map(episode.moment, range(len(episode.states)))])

    moments = sum(len(episode.states) for episode in episodes)
    our_rate, their_rate = (
        moments / np.median([seconds(call) for _ in range(5)])
        for call in (partial(host.encode_episodes, encoder, episodes), plain_episodes)
    )
    return [
        [f"{name} window, ms", f"{ours:.3f}", f"{theirs:.2f}", f"{theirs / ours:.0f}x"],
        [
            f"{name} episodes, moments/s",
            f"{our_rate:,.0f}",
            f"{their_rate:,.0f}",
            f"{our_rate / their_rate:.0f}x",
        ],
    ]


def worker_hop() -> list[str]:
    """The same recalls from two APIs over equal memories, one of which encodes on a worker."""
    rng = np.random.default_rng(0)
    episodes, queries = list(standard_episodes(rng, 50)), [standard_window(rng) for _ in range(3 * QUERIES)]
    with (
        tempfile.TemporaryDirectory() as folder,
        empty_route() as floor,
        server_process(setle_command("worker", "--port", "0", "--json")) as worker,
        api_server(f"{folder}/alone") as alone_url,
        api_server(f"{folder}/backed", "--worker", worker) as backed_url,
        setle.connect(alone_url) as alone,
        setle.connect(backed_url) as backed,
    ):
        for memory in alone, backed:
            fill(memory, episodes)
        timings = time_calls({"alone": alone.recall, "backed": backed.recall, "floor": floor}, queries)
    without, with_worker, empty = (np.median(ms) for ms in timings.values())
    return [*(f"{ms:.3f}" for ms in (without, with_worker, empty)), f"{(with_worker - without) / empty:.2f}"]


def main() -> None:
    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", "There exist node types")  # objects only send, here as in our encoder
    rows = compare("Standard", standard_window) + compare("Grid", grid_window)
    print_table(("Encoding, on one core", "setle", "Plain PyG", "Speed-up"), rows)
    print()
    print_table(("Recall ms", "With a worker", "Empty route ms", "Hop, in empty round trips"), [worker_hop()])


if __name__ == "__main__":
    main()
