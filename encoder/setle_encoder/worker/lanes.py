"""The worker's queue for steps, which batches them."""

import asyncio
from collections.abc import Sequence
from time import perf_counter
from typing import NamedTuple

from setle.checks import Array
from setle.records import Window
from setle_encoder.hosting import EncoderRef
from setle_encoder.local import LocalHost
from setle_encoder.serving.queues import Queue
from setle_encoder.set_encoder import batches
from setle_encoder.set_encoder.batches import Runner
from setle_encoder.timings import stage

# Launching a hundred kernels takes longer than the CPU needs for a smaller batch.
SMALLEST_ACCELERATED_BATCH = 32
_LARGEST_BATCH_ROWS = 2**15
_ENCODE = stage("encode")


class _Job(NamedTuple):
    window: Window
    result: asyncio.Future[Array]


class StepLane(Queue):
    """Encodes short windows on the event loop, at its next turn.

    There is no timer: requests that came in while the last batch ran form the next one, and a lone one
    starts at once. The first host takes small batches, and the last one large batches.
    """

    def __init__(self, hosts: Sequence[LocalHost], limit: int) -> None:
        super().__init__("steps", limit)
        self._hosts = hosts
        self._waiting: dict[tuple[Runner, ...], list[_Job]] = {}
        self.windows = self.batches = 0

    async def encode(self, encoder: EncoderRef, window: Window) -> Array:
        # Loading also checks the sizes, so one bad request cannot fail its batch.
        runners = tuple([await host.load_async(encoder, window) for host in self._hosts])
        job = _Job(window, asyncio.get_running_loop().create_future())
        waiting = self._waiting.setdefault(runners, [])
        waiting.append(job)
        if len(waiting) == 1:  # the first lets the others join, and then runs the batch
            try:
                await asyncio.sleep(0)
            finally:
                self._drain(runners)
        return await job.result

    def _drain(self, runners: tuple[Runner, ...]) -> None:
        wanted = [job for job in self._waiting.pop(runners) if not job.result.cancelled()]
        for jobs in batches.batched(wanted, lambda job: batches.rows_of(job.window), _LARGEST_BATCH_ROWS):
            self._run(runners[-1 if len(jobs) >= SMALLEST_ACCELERATED_BATCH else 0], jobs)

    def _run(self, runner: Runner, jobs: list[_Job]) -> None:
        started = perf_counter()
        try:
            embeddings = batches.encode_batch(runner, [job.window for job in jobs])
        except Exception as error:  # such as a device out of memory; nobody may be left waiting
            for job in jobs:
                job.result.set_exception(error)
            return
        _ENCODE.since(started)
        self.windows += len(jobs)
        self.batches += 1
        for job, embedding in zip(jobs, embeddings, strict=True):
            job.result.set_result(embedding)
