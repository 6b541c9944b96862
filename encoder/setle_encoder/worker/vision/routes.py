"""The worker's end. Whoever starts it chooses the models: no request can make it load one."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from fastapi import FastAPI, Request, Response

from setle.errors import InvalidInput, SchemaMismatch
from setle_encoder.serving.http import answer, parse, read_body
from setle_encoder.serving.queues import ThreadQueue
from setle_encoder.worker.vision import messages
from setle_encoder.worker.vision.messages import CropsJob, Embedded, Model, Segmented, SegmentJob

if TYPE_CHECKING:  # a worker that hosts neither should not load numba
    from setle_encoder.perception.crops import Embedder
    from setle_encoder.perception.segments import Segmenter

M = TypeVar("M", "Segmenter", "Embedder")
J = TypeVar("J", bound=Model)

_MOST_WAITING = 32


def host_models(app: FastAPI, sam: str | None, crops: str | None, device: str) -> None:
    """Loads those that are named, by Hugging Face name or by path."""
    segmenter = embedder = None
    if sam is not None:
        from setle_encoder.perception.pretrained.sam import SamSegmenter

        segmenter = SamSegmenter(sam, device)
    if crops is not None:
        from setle_encoder.perception.pretrained.image_model import ImageModel

        embedder = ImageModel(crops, device)
    add_routes(app, segmenter, embedder)


def add_routes(app: FastAPI, segmenter: Segmenter | None, embedder: Embedder | None) -> None:
    _add_route(app, messages.SAM, "--sam", segmenter, SegmentJob, _segment)
    _add_route(app, messages.CROPS, "--crops", embedder, CropsJob, _embed)


def _segment(segmenter: Segmenter, job: SegmentJob) -> Segmented:
    found = segmenter.segment(job.picture.frame(), job.ground)
    numbers = (found.pixels(index) @ (job.picture.columns, 1) for index in range(len(found.measures)))
    return Segmented([pixels.tolist() for pixels in numbers])


def _embed(embedder: Embedder, job: CropsJob) -> Embedded:
    return Embedded(list(embedder.embed([crop.frame() for crop in job.crops])))


def _job(request: Request, body: bytes, kind: type[J], hosted: str) -> J:
    job = parse(request, body, kind)
    if job.model != hosted:
        raise SchemaMismatch(f"The worker now hosts {hosted}, not {job.model}")
    return job


def _add_route(
    app: FastAPI, path: str, option: str, model: M | None, kind: type[J], run: Callable[[M, J], object]
) -> None:
    lane = ThreadQueue(option.removeprefix("--"), _MOST_WAITING)
    app.state.queues.append(lane)

    async def route(request: Request) -> Response:
        if model is None:
            raise InvalidInput(f"The worker hosts no such model. Start it with `setle worker {option} NAME`")
        if request.method != "POST":
            return answer(request, Model(model.id))
        with lane.place():
            body = await read_body(request)
            return await lane.run(lambda: answer(request, run(model, _job(request, body, kind, model.id))))

    app.add_route(path, route, ["GET", "POST"])
