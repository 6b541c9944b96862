"""The worker's routes."""

import asyncio
from time import perf_counter

from fastapi import FastAPI, Request, Response
from prometheus_client.core import CounterMetricFamily

from setle import checks, wire
from setle.errors import Unavailable
from setle.records import State, Window
from setle.sizes import Sizes
from setle_encoder.hosting import UNTRAINED
from setle_encoder.local import LocalHost
from setle_encoder.serving.http import answer, answer_errors, parse, read_body
from setle_encoder.serving.intake import Intake, Traffic
from setle_encoder.serving.metrics import exposition
from setle_encoder.serving.queues import Queue, ThreadQueue
from setle_encoder.set_encoder.batches import BATCH_ROWS, rows_of
from setle_encoder.timings import stage
from setle_encoder.worker import messages
from setle_encoder.worker.frames import LARGEST_FRAME
from setle_encoder.worker.lanes import StepLane
from setle_encoder.worker.messages import EmbeddedEpisode, Embedding, EpisodesJob, Status, WindowJob
from setle_encoder.worker.stream import StepStream
from setle_encoder.worker.versions import Versions

_PROBE = Window([State(checks.vector("features", [1.0]))])
_EMBED = stage("embed")


class Worker:
    """`accelerator` is a torch device, or None for the CPU alone. The limits count requests under way."""

    def __init__(self, accelerator: str | None, step_limit: int, episode_limit: int) -> None:
        self.accelerator = accelerator
        hosts = [LocalHost(), LocalHost(accelerator)] if accelerator else [LocalHost()]
        self._host = hosts[-1]
        self._versions = Versions()
        self._steps = StepLane(hosts, step_limit)
        self._episodes = ThreadQueue("episodes", episode_limit)
        self.queues: list[Queue] = [self._steps, self._episodes]
        self.traffic = Traffic()

    async def encode(self, request: Request) -> Response:
        with self._steps.place():
            body = await read_body(request)
            if len(body) <= LARGEST_FRAME:
                return answer(request, await self._encode(parse(request, body, WindowJob)))
        with self._episodes.place():
            job = await self._episodes.run(lambda: parse(request, body, WindowJob))
            return answer(request, await self._encode_slowly(job))

    async def encode_frame(self, body: bytes) -> Embedding:
        with self._steps.place():
            return await self._encode(wire.decode(body, WindowJob))

    async def _encode(self, job: WindowJob) -> Embedding:
        if rows_of(job) <= BATCH_ROWS:
            return Embedding(await self._steps.encode(self._versions.ref(job.encoder, job.sizes), job))
        with self._episodes.place():
            return await self._encode_slowly(job)

    async def _encode_slowly(self, job: WindowJob) -> Embedding:
        encoder = self._versions.ref(job.encoder, job.sizes)
        return Embedding(await self._episodes.run(lambda: self._host.encode(encoder, job)))

    async def encode_all(self, request: Request) -> Response:
        """A vector env's windows. They are steps, so they do not wait behind whole episodes."""

        def encoded(body: bytes) -> Response:
            job = parse(request, body, EpisodesJob)
            embeddings = self._host.encode_all(self._versions.ref(job.encoder, job.sizes), job.episodes)
            return answer(request, [Embedding(embedding) for embedding in embeddings])

        with self._steps.place():
            return await asyncio.to_thread(encoded, await read_body(request))

    async def encode_episodes(self, request: Request) -> Response:
        with self._episodes.place():
            body = await read_body(request)
            return await self._episodes.run(lambda: self._encode_episodes(request, body))

    def _encode_episodes(self, request: Request, body: bytes) -> Response:
        job = parse(request, body, EpisodesJob)
        started = perf_counter()
        encoded = self._host.encode_episodes(self._versions.ref(job.encoder, job.sizes), job.episodes)
        _EMBED.since(started)
        return answer(request, [EmbeddedEpisode(whole, moments.ravel()) for whole, moments in encoded])

    async def upload(self, request: Request) -> Response:
        encoder_id = checks.identifier("id", request.path_params["id"])
        with self._steps.place():  # steps are waiting for it
            await asyncio.to_thread(self._versions.put, encoder_id, await read_body(request))
        return Response(status_code=204)

    async def health(self, request: Request) -> Response:
        return answer(request, {"status": "alive"})

    async def status(self, request: Request) -> Response:
        await asyncio.to_thread(self.check)
        device = self.accelerator or "cpu"
        return answer(request, Status("ready", device, self._steps.windows, self._steps.batches))

    async def metrics(self, request: Request) -> Response:
        counts = [
            CounterMetricFamily("setle_step_windows", "Windows encoded for steps", self._steps.windows),
            CounterMetricFamily("setle_step_batches", "The batches that they formed", self._steps.batches),
        ]
        return exposition(self.traffic, self.queues, counts)

    def check(self) -> None:
        """Encodes a window, which a lost device cannot."""
        try:
            self._host.encode(self._versions.ref(UNTRAINED, Sizes()), _PROBE)
        except RuntimeError as error:
            raise Unavailable(f"The device {self.accelerator} fails: {error}") from None


def create_app(worker: Worker) -> FastAPI:
    """Other models join with routes and a `ThreadQueue` of their own, on `worker.accelerator`."""
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.queues = worker.queues
    app.add_middleware(Intake, traffic=worker.traffic)
    app.add_middleware(StepStream, handle=worker.encode_frame)
    app.add_route(messages.ENCODE, worker.encode, ["POST"])
    app.add_route(messages.ENCODE_ALL, worker.encode_all, ["POST"])
    app.add_route(messages.ENCODE_EPISODES, worker.encode_episodes, ["POST"])
    app.add_route(f"{messages.ENCODERS}/{{id}}", worker.upload, ["PUT"])
    app.add_route("/metrics", worker.metrics, ["GET"])
    app.add_route("/healthz", worker.health, ["GET"])
    app.add_route("/readyz", worker.status, ["GET"])
    app.add_route(messages.STATUS, worker.status, ["GET"])  # needs the key, so it shows a wrong one
    answer_errors(app)
    return app
