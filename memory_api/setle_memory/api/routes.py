"""The routes of one namespace. They only translate: every rule lives in the core."""

import asyncio
from typing import TypeVar

import msgspec
from fastapi import APIRouter, Request, Response

from setle import checks
from setle.answers import EncoderInfo, Encoding, EpisodePage, Matches, Recall, Receipt, Stats, TaskInfo
from setle.errors import InvalidInput
from setle.queries import Annotation, EncodeQuery, PageQuery, RecallBatch, RecallQuery, SearchQuery
from setle.records import Episode
from setle_encoder.serving.http import answer, parse, read_body
from setle_memory.api.openapi import BINARY, describe
from setle_memory.core.engine import Engine
from setle_memory.core.namespace import Namespace

T = TypeVar("T")

_LARGEST_BODY_ON_THE_LOOP = 256 * 1024

router = APIRouter(prefix="/v1/namespaces/{namespace}")


def _engine(request: Request) -> Engine:
    engine: Engine = request.app.state.engine
    return engine


def _namespace(request: Request) -> Namespace:
    return _engine(request).namespace(request.path_params["namespace"])


def _path_id(request: Request) -> str:
    return checks.identifier("id", request.path_params["id"])


async def _body(request: Request, kind: type[T]) -> T:
    body = await read_body(request)
    if len(body) > _LARGEST_BODY_ON_THE_LOOP:
        return await asyncio.to_thread(parse, request, body, kind)
    return parse(request, body, kind)


async def _encode(request: Request, namespace: Namespace, query: EncodeQuery) -> Encoding:
    """On the event loop when that is quick: a hop to a thread costs as much as the encoding."""
    if len(query.states) > 16 or not namespace.versions.is_ready(query.encoder):
        return await asyncio.to_thread(namespace.encode, query)
    encoder, window = namespace.encoding_job(query)
    return Encoding(await _engine(request).host.encode_async(encoder, window), encoder.id)


@router.post("/recall", **describe(RecallQuery, Recall))
async def recall(request: Request) -> Response:
    """What happened in moments like this one: encode the window, search, and expand the matches."""
    namespace, query = _namespace(request), await _body(request, RecallQuery)
    return answer(request, namespace.recall_encoded(query, await _encode(request, namespace, query)))


@router.post("/recall-batches", **describe(RecallBatch, list[Recall]))
async def recall_all(request: Request) -> Response:
    """Several recalls in one request, answered in order. Their windows are encoded together."""
    namespace, batch = _namespace(request), await _body(request, RecallBatch)
    return await asyncio.to_thread(lambda: answer(request, namespace.recall_all(batch)))


@router.post("/encode", **describe(EncodeQuery, Encoding))
async def encode(request: Request) -> Response:
    """Embed a window of any length."""
    return answer(request, await _encode(request, _namespace(request), await _body(request, EncodeQuery)))


@router.post("/search", **describe(SearchQuery, Matches))
async def search(request: Request) -> Response:
    """The moments or episodes nearest to an embedding."""
    namespace, query = _namespace(request), await _body(request, SearchQuery)
    if namespace.versions.is_ready(query.encoder):
        return answer(request, Matches(namespace.search(query)))
    return answer(request, Matches(await asyncio.to_thread(namespace.search, query)))


@router.post("/episodes", **describe(Episode, Receipt, 201))
async def add_episode(request: Request) -> Response:
    """Store an episode durably. The same one again gives 200, and another with its id gives 409."""
    (receipt,) = await asyncio.to_thread(_namespace(request).add, [await _body(request, Episode)])
    return answer(request, receipt, 201 if receipt.created else 200)


@router.post("/episode-batches", **describe(list[Episode], list[Receipt]))
async def add_episodes(request: Request) -> Response:
    """Store several episodes in one transaction: all of them or none."""
    return answer(
        request, await asyncio.to_thread(_namespace(request).add, await _body(request, list[Episode]))
    )


@router.get("/episodes", **describe(None, EpisodePage, query=PageQuery))
def list_episodes(request: Request) -> Response:
    """A page of episodes, in the order stored."""
    try:
        query = msgspec.convert(dict(request.query_params), PageQuery, strict=False)
    except msgspec.ValidationError as error:
        raise InvalidInput(str(error)) from None
    return answer(request, _namespace(request).page(query))


@router.get("/episodes/{id}", **describe(None, Episode))
def get_episode(request: Request) -> Response:
    """The episode as it was sent, its vectors in float32."""
    return answer(request, _namespace(request).get(_path_id(request)))


@router.delete("/episodes/{id}", **describe(None, None, 204))
def delete_episode(request: Request) -> Response:
    """Remove an episode from the store and from every later answer."""
    _namespace(request).delete(_path_id(request))
    return Response(status_code=204)


@router.get("/stats", **describe(None, Stats))
def stats(request: Request) -> Response:
    """Counts, vector sizes and the active encoder."""
    return answer(request, _namespace(request).stats())


@router.get("/encoders", **describe(None, list[EncoderInfo]))
def list_encoders(request: Request) -> Response:
    """The encoder versions, oldest first."""
    return answer(request, _namespace(request).encoders())


@router.post("/encoders", **describe(bytes, EncoderInfo))
async def publish_encoder(request: Request) -> Response:
    """Store safetensors weights under an id made from their content."""
    return answer(
        request, await asyncio.to_thread(_namespace(request).publish_encoder, await read_body(request))
    )


@router.get("/encoders/{id}", **describe(None, bytes))
def fetch_encoder(request: Request) -> Response:
    """An encoder's weights, as safetensors."""
    return Response(_namespace(request).fetch_encoder(_path_id(request)), media_type=BINARY)


@router.post("/encoders/{id}/activate", **describe(None, None, 204))
def activate_encoder(request: Request) -> Response:
    """Embed every episode with this version, then make it the default. The old one serves until then."""
    _namespace(request).activate_encoder(_path_id(request))
    return Response(status_code=204)


@router.get("/tasks", **describe(None, list[TaskInfo]))
def list_tasks(request: Request) -> Response:
    """The tasks, with their counts and clusters."""
    return answer(request, _namespace(request).tasks())


@router.put("/tasks", **describe(Annotation, None, 204))
async def annotate_task(request: Request) -> Response:
    """Replace the clusters that a task is recorded to belong to."""
    await asyncio.to_thread(_namespace(request).annotate_task, await _body(request, Annotation))
    return Response(status_code=204)
