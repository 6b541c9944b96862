"""Bounded queues. Each kind of work has its own, so that a long job never stands before a step."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter
from typing import TypeVar

from setle.errors import Overloaded
from setle_encoder.timings import stage

T = TypeVar("T")

_WAITING = stage("queue")


class Queue:
    """Counts what is under way. Use it from the event loop only."""

    def __init__(self, name: str, limit: int) -> None:
        self.name = name
        self.limit = limit
        self.depth = self.refused = 0

    def take(self, amount: int = 1) -> None:
        if self.depth + amount > self.limit:
            self.refused += 1
            raise Overloaded(f"The server's queue for {self.name} is full, at {self.limit}. Try again later")
        self.depth += amount

    def give_back(self, amount: int = 1) -> None:
        self.depth -= amount

    @contextlib.contextmanager
    def place(self) -> Iterator[None]:
        self.take()
        try:
            yield
        finally:
            self.give_back()


class ThreadQueue(Queue):
    """Long jobs, in threads of their own."""

    def __init__(self, name: str, limit: int, threads: int = 1) -> None:
        super().__init__(name, limit)
        self._threads = ThreadPoolExecutor(threads, name)

    async def run(self, job: Callable[[], T]) -> T:
        """For a caller that holds a place."""
        queued = perf_counter()

        def start() -> T:
            _WAITING.since(queued)
            return job()

        return await asyncio.get_running_loop().run_in_executor(self._threads, start)

    async def admit(self, job: Callable[[], T]) -> T:
        with self.place():
            return await self.run(job)
