"""What benchmarks share: the standard data, servers, the empty-route floor and the timer."""

import contextlib
import itertools
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from fastapi import FastAPI, Request, Response

from setle import Episode, Memory, Objects, State, Step, Window, wire
from setle.queries import RecallQuery
from setle.transport import Transport
from setle_cli.processes import server_process, setle_command
from setle_encoder.serving.run import Listener

T = TypeVar("T")

_TURN = 50
_CHECKED_QUERIES = 150


def standard_window(rng: np.random.Generator, steps: int = 3) -> Window:
    """States of 32 floats with 5 objects of 16, every vector drawn afresh."""
    states = [
        State(rng.normal(size=32), Objects(rng.normal(size=(5, 16)), rng.random((5, 2))))
        for _ in range(steps + 1)
    ]
    return Window(
        states, [Step(action=rng.integers(7), reward=float(rng.random() < 0.1)) for _ in range(steps)]
    )


def standard_episodes(rng: np.random.Generator, count: int, steps: int = 19) -> Iterator[Episode]:
    for _ in range(count):
        window, success = standard_window(rng, steps), bool(rng.random() < 0.5)
        task = f"task-{rng.integers(4)}"
        yield Episode(
            window.states, window.steps, task=task, success=success, terminated=True, truncated=False
        )


def fill(memory: Memory, episodes: Iterable[Episode], batch: int = 50) -> float:
    """Store the episodes, and return the steps stored a second."""
    listed = list(episodes)
    started = time.perf_counter()
    for start in range(0, len(listed), batch):
        memory.add_all(listed[start : start + batch])
    return sum(len(episode.steps) for episode in listed) / (time.perf_counter() - started)


def share_found(memory: Memory, queries: Sequence[Window], k: int, **filters: Any) -> float:
    """The share of matches that belong in the exact top k. A search for 300 is always exact."""
    found = []
    for query in queries[:_CHECKED_QUERIES]:
        answer = memory.recall(query, k=k, **filters)
        least = memory.search(answer.embedding, answer.encoder, k=300, **filters)[k - 1].score
        found += [match.score >= least - 1e-6 for match in answer.matches]
    return float(np.mean(found))


def private_megabytes(process: int) -> float:
    """Resident memory that no file backs, on Linux."""
    status = Path(f"/proc/{process}/status").read_text()
    return int(status.partition("RssAnon:")[2].split()[0]) * 1024 / 1e6


def api_server(target: str, *options: str) -> contextlib.AbstractContextManager[str]:
    """The URL of a real `setle serve`."""
    return server_process(setle_command("serve", "--memory", target, "--port", "0", "--json", *options))


@contextlib.contextmanager
def empty_route() -> Iterator[Callable[[Window], object]]:
    """The floor: a FastAPI route that does nothing, called by the same client with the same body."""
    command = [sys.executable, "-c", "from benchmarks.support import serve_empty_route as serve; serve()"]
    with server_process(command) as url, contextlib.closing(Transport(url)) as transport:
        yield lambda window: transport.request(
            "POST", "/empty", wire.encode(RecallQuery(window.states, window.steps))
        )


def serve_empty_route() -> None:
    app = FastAPI()

    @app.post("/empty")
    async def empty(request: Request) -> Response:
        await request.body()
        return Response()

    Listener("127.0.0.1", 0, "SETLE_API_KEY").serve(app, lambda url: print(f'{{"url": "{url}"}}', flush=True))


def time_calls(calls: Mapping[str, Callable[[T], object]], inputs: Sequence[T]) -> dict[str, Any]:
    """Milliseconds for each call on each input. The calls take turns, so that drift affects them alike."""
    timings: dict[str, list[float]] = {name: [] for name in calls}
    for start in range(0, len(inputs), _TURN):
        for name, call in calls.items():
            for item in inputs[start : start + _TURN]:
                started = time.perf_counter()
                call(item)
                timings[name].append(time.perf_counter() - started)
    return {
        name: np.array(seconds[_TURN:]) * 1000 for name, seconds in timings.items()
    }  # the first turn warms up


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in itertools.chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
