"""A `Memory` for asyncio."""

import asyncio
import functools
import os
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from setle import checks
from setle.connection import connect
from setle.errors import SetleError
from setle.memory import Encoders, Memory, Tasks

P = ParamSpec("P")
T = TypeVar("T")

_CONCURRENCY = 32


async def connect_async(
    target: str | os.PathLike[str],
    namespace: str = "default",
    *,
    api_key: str | None = None,
    timeout: float = 60.0,
    concurrency: int = _CONCURRENCY,
) -> "AsyncMemory":
    """As `connect`. Up to `concurrency` calls are under way at once, and further ones wait their turn."""
    checks.integer("concurrency", concurrency, 1)  # before a folder is claimed
    memory = await asyncio.to_thread(connect, target, namespace, api_key=api_key, timeout=timeout)
    return AsyncMemory(memory, concurrency)


class _Threads:
    """Its own threads, so that slow calls cannot use up those of the event loop."""

    def __init__(self, memory: Memory, concurrency: int) -> None:
        self._memory = memory
        self._pool = ThreadPoolExecutor(checks.integer("concurrency", concurrency, 1), "setle")
        self._closed = False

    async def run(self, call: Callable[[Memory], T]) -> T:
        if self._closed:
            raise SetleError("This memory is closed; call setle.connect_async again")
        return await asyncio.wrap_future(self._pool.submit(call, self._memory))

    async def close(self) -> None:
        self._closed = True
        await asyncio.to_thread(self._drain)

    def _drain(self) -> None:
        self._pool.shutdown()
        self._memory.close()


class _Resource:
    def __init__(self, threads: _Threads, part: Callable[[Memory], object]) -> None:
        self._threads = threads
        self._part = part


def _awaitable(
    method: Callable[Concatenate[Any, P], T],
) -> Callable[Concatenate[_Resource, P], Coroutine[Any, Any, T]]:
    """A protocol's method as a coroutine, with its signature and docstring."""

    @functools.wraps(method)
    async def call(self: _Resource, /, *args: P.args, **kwargs: P.kwargs) -> T:
        answer: T = await self._threads.run(
            lambda memory: getattr(self._part(memory), method.__name__)(*args, **kwargs)
        )
        return answer

    return call


class AsyncEncoders(_Resource):
    list = _awaitable(Encoders.list)
    fetch = _awaitable(Encoders.fetch)
    publish = _awaitable(Encoders.publish)
    activate = _awaitable(Encoders.activate)


class AsyncTasks(_Resource):
    list = _awaitable(Tasks.list)
    annotate = _awaitable(Tasks.annotate)


class AsyncMemory(_Resource):
    """Every call of a `Memory`, to be awaited. One that is cancelled after it began still runs to its end."""

    def __init__(self, memory: Memory, concurrency: int = _CONCURRENCY) -> None:
        super().__init__(_Threads(memory, concurrency), lambda memory: memory)
        self.encoders = AsyncEncoders(self._threads, lambda memory: memory.encoders)
        self.tasks = AsyncTasks(self._threads, lambda memory: memory.tasks)

    add = _awaitable(Memory.add)
    add_all = _awaitable(Memory.add_all)
    get = _awaitable(Memory.get)
    episodes = _awaitable(Memory.episodes)
    delete = _awaitable(Memory.delete)
    set_capacity = _awaitable(Memory.set_capacity)
    encode = _awaitable(Memory.encode)
    search = _awaitable(Memory.search)
    recall = _awaitable(Memory.recall)
    recall_all = _awaitable(Memory.recall_all)
    stats = _awaitable(Memory.stats)

    async def close(self) -> None:
        """Waits for the calls that were already made."""
        await self._threads.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
