"""The routes of one namespace. They only translate: every rule lives in the core."""

from collections.abc import Callable
from time import perf_counter
from typing import TypeVar

import msgspec
from fastapi import APIRouter, Request, Response

from setle import bodies, checks
from setle.answers import EncoderInfo, Encoding, EpisodePage, Matches, Recall, Receipt, Stats, TaskInfo
from setle.capacity import Capacity
from setle.errors import InvalidInput
from setle.queries import Annotation, EncodeQuery, PageQuery, RecallBatch, RecallQuery, SearchQuery
from setle.records import Episode
from setle_encoder.serving.http import answer, parse, read_body
from setle_encoder.timings import stage
from setle_memory.api.openapi import BINARY, describe
from setle_memory.api.queues import queue_of, queued
from setle_memory.core.allowance import Allowance
from setle_memory.core.engine import Engine
from setle_memory.core.namespace import Namespace

T = TypeVar("T")

# A step is answered on the event loop, as a hop to a thread costs as much as its encoding. Larger work is not.
_MOST_STATES_ON_THE_LOOP = 16
_MOST_ITEMS_ON_THE_LOOP = 1_000
_MOST_EXPANDED_ON_THE_LOOP = 20_000
_LONGEST_WAIT_ON_THE_LOOP = 0.005
_ENCODE, _SEARCH = stage("encode"), stage("search")

router = APIRouter(prefix="/v1/namespaces/{namespace}")


def _engine(request: Request) -> Engine:
    engine: Engine = request.app.state.engine
    return engine


def _namespace(request: Request) -> Namespace:
    return _engine(request).namespace(request.path_params["namespace"])


def _path_id(request: Request) -> str:
    return checks.identifier("id", request.path_params["id"])


def _record(request: Request, kind: type[T]) -> T:
    """The body of a `queued` route."""
    return parse(request, request.state.body, kind)


async def _in_a_thread(request: Request, work: Callable[[], object]) -> Response:
    return await queue_of(request, "recalls").admit(lambda: answer(request, work()))


def _encodes_quickly(namespace: Namespace, query: EncodeQuery) -> bool:
    return len(query.states) <= _MOST_STATES_ON_THE_LOOP and namespace.versions.is_ready(query.encoder)


async def _encode(request: Request, namespace: Namespace, query: EncodeQuery) -> Encoding:
    started = perf_counter()
    encoder, window = namespace.encoding_job(query)
    embedding = await _engine(request).host.encode_async(encoder, window)
    _ENCODE.since(started)
    return Encoding(embedding, encoder.id)


async def _search(request: Request, namespace: Namespace, work: Callable[[], object]) -> Response:
    """On the loop, unless a long search or a large insert holds the namespace."""
    started = perf_counter()
    if not namespace.replica.try_reading(_LONGEST_WAIT_ON_THE_LOOP):
        return await _in_a_thread(request, work)
    try:
        found = work()
    finally:
        namespace.replica.reading.release()
    _SEARCH.since(started)
    return answer(request, found)


@router.post("/recall", **describe(RecallQuery, Recall))
async def recall(request: Request) -> Response:
    """What happened in moments like this one: encode the window, search, and expand the matches."""
    namespace, body = _namespace(request), await read_body(request)
    if len(body) > bodies.SMALL_BYTES:
        return await _in_a_thread(request, lambda: namespace.recall(parse(request, body, RecallQuery)))
    query = parse(request, body, RecallQuery)
    asked = query.k * (1 + query.next_steps) + query.max_nodes
    if asked > _MOST_ITEMS_ON_THE_LOOP or not _encodes_quickly(namespace, query):
        return await _in_a_thread(request, lambda: namespace.recall(query))
    encoding = await _encode(request, namespace, query)
    small = Allowance(_MOST_EXPANDED_ON_THE_LOOP)
    try:
        return await _search(request, namespace, lambda: namespace.recall_encoded(query, encoding, small))
    except InvalidInput:  # the matches are too large for the loop
        return await _in_a_thread(request, lambda: namespace.recall_encoded(query, encoding, Allowance()))


@router.post("/recall-batches", **describe(RecallBatch, list[Recall]))
@queued("recalls")
def recall_all(request: Request) -> Response:
    """Several recalls in one request, answered in order. Their windows are encoded together."""
    return answer(request, _namespace(request).recall_all(_record(request, RecallBatch)))


@router.post("/encode", **describe(EncodeQuery, Encoding))
async def encode(request: Request) -> Response:
    """Embed a window of any length."""
    namespace, body = _namespace(request), await read_body(request)
    if len(body) > bodies.SMALL_BYTES:
        return await _in_a_thread(request, lambda: namespace.encode(parse(request, body, EncodeQuery)))
    query = parse(request, body, EncodeQuery)
    if not _encodes_quickly(namespace, query):
        return await _in_a_thread(request, lambda: namespace.encode(query))
    return answer(request, await _encode(request, namespace, query))


@router.post("/search", **describe(SearchQuery, Matches))
async def search(request: Request) -> Response:
    """The moments or episodes nearest to an embedding."""
    namespace, body = _namespace(request), await read_body(request)
    if len(body) > bodies.SMALL_BYTES:
        return await _in_a_thread(
            request, lambda: Matches(namespace.search(parse(request, body, SearchQuery)))
        )
    query = parse(request, body, SearchQuery)
    if not namespace.versions.is_ready(query.encoder):
        return await _in_a_thread(request, lambda: Matches(namespace.search(query)))
    return await _search(request, namespace, lambda: Matches(namespace.search(query)))


@router.post("/episodes", **describe(Episode, Receipt, 201))
@queued("writes")
def add_episode(request: Request) -> Response:
    """Store an episode durably. The same one again gives 200, and another with its id gives 409."""
    (receipt,) = _namespace(request).add([_record(request, Episode)])
    return answer(request, receipt, 201 if receipt.created else 200)


@router.post("/episode-batches", **describe(list[Episode], list[Receipt]))
@queued("writes")
def add_episodes(request: Request) -> Response:
    """Store several episodes in one transaction: all of them or none."""
    return answer(request, _namespace(request).add(_record(request, list[Episode])))


@router.get("/episodes", **describe(None, EpisodePage, query=PageQuery))
@queued("reads")
def list_episodes(request: Request) -> Response:
    """A page of episodes, in the order stored."""
    try:
        query = msgspec.convert(dict(request.query_params), PageQuery, strict=False)
    except msgspec.ValidationError as error:
        raise InvalidInput(str(error)) from None
    return answer(request, _namespace(request).page(query))


@router.get("/episodes/{id}", **describe(None, Episode))
@queued("reads")
def get_episode(request: Request) -> Response:
    """The episode as it was sent, its vectors in float32."""
    return answer(request, _namespace(request).get(_path_id(request)))


@router.delete("/episodes/{id}", **describe(None, None, 204))
@queued("writes")
def delete_episode(request: Request) -> Response:
    """Remove an episode from the store and from every later answer."""
    _namespace(request).delete(_path_id(request))
    return Response(status_code=204)


@router.put("/capacity", **describe(Capacity, None, 204))
@queued("writes")
def set_capacity(request: Request) -> Response:
    """Keep at most this many moments from now on, deleting whole episodes at once if need be."""
    _namespace(request).set_capacity(_record(request, Capacity))
    return Response(status_code=204)


@router.get("/stats", **describe(None, Stats))
@queued("reads")
def stats(request: Request) -> Response:
    """Counts, vector sizes and the active encoder."""
    return answer(request, _namespace(request).stats())


@router.get("/encoders", **describe(None, list[EncoderInfo]))
@queued("reads")
def list_encoders(request: Request) -> Response:
    """The encoder versions, oldest first."""
    return answer(request, _namespace(request).encoders())


@router.post("/encoders", **describe(bytes, EncoderInfo))
@queued("writes")
def publish_encoder(request: Request) -> Response:
    """Store safetensors weights under an id made from their content."""
    return answer(request, _namespace(request).publish_encoder(request.state.body))


@router.get("/encoders/{id}", **describe(None, bytes))
@queued("reads")
def fetch_encoder(request: Request) -> Response:
    """An encoder's weights, as safetensors."""
    return Response(_namespace(request).fetch_encoder(_path_id(request)), media_type=BINARY)


@router.post("/encoders/{id}/activate", **describe(None, None, 204))
@queued("activations")
def activate_encoder(request: Request) -> Response:
    """Embed every episode with this version, then make it the default. The old one serves until then."""
    _namespace(request).activate_encoder(_path_id(request))
    return Response(status_code=204)


@router.get("/tasks", **describe(None, list[TaskInfo]))
@queued("reads")
def list_tasks(request: Request) -> Response:
    """The tasks, with their counts and clusters."""
    return answer(request, _namespace(request).tasks())


@router.put("/tasks", **describe(Annotation, None, 204))
@queued("writes")
def annotate_task(request: Request) -> Response:
    """Replace the clusters that a task is recorded to belong to."""
    _namespace(request).annotate_task(_record(request, Annotation))
    return Response(status_code=204)
