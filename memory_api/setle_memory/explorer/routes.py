"""The explorer's addresses."""

import functools
from collections.abc import Callable

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from setle.errors import NotFound, SetleError
from setle_encoder.serving.access import may_see
from setle_encoder.serving.queues import ThreadQueue
from setle_memory.core.engine import Engine
from setle_memory.explorer.options import (
    EpisodeOptions,
    ListOptions,
    MapOptions,
    Options,
    RecallOptions,
    parse,
)
from setle_memory.explorer.pages import episode, objects, overview
from setle_memory.explorer.reading import Reader
from setle_memory.explorer.rendering import Links, render

_Page = Callable[..., overview.Values]


def _unknown(reader: Reader, options: Options, rest: str) -> overview.Values:
    raise NotFound(f"The explorer has no page {rest!r}")


# Under /explore/{namespace}: the path, the template, the query string, and what fills the template.
_PAGES: list[tuple[str, str, type[Options], _Page]] = [
    ("", "tasks", Options, overview.tasks),
    ("/", "tasks", Options, overview.tasks),
    ("/episodes", "episodes", ListOptions, overview.episodes),
    ("/episodes/{episode_id}", "episode", EpisodeOptions, episode.episode),
    ("/episodes/{episode_id}/recall", "recall", RecallOptions, episode.recall),
    ("/objects", "objects", Options, objects.objects),
    ("/objects/{node}", "object", ListOptions, objects.shared_object),
    ("/map", "map", MapOptions, overview.embedding_map),
    ("/{rest:path}", "error", Options, _unknown),
]


def explorer_routes(engine: Engine, queue: ThreadQueue) -> list[Route]:
    """Pages are made in `queue`, so that the event loop stays free for recalls."""

    def route(path: str, show: Callable[[Request], Response]) -> Route:
        async def explorer(request: Request) -> Response:
            try:
                return await queue.admit(lambda: show(request))
            except SetleError as error:
                return _failure(request, error, None)

        return Route(path, explorer)

    return [
        route("/", functools.partial(_home, engine)),
        *[route(path, _go_home) for path in ("/explore", "/explore/")],
        *[
            route(f"/explore/{{namespace}}{path}", functools.partial(_show, engine, template, kind, page))
            for path, template, kind, page in _PAGES
        ],
    ]


def _home(engine: Engine, request: Request) -> Response:
    names = [name for name in engine.names() if may_see(request, name)]
    values = overview.namespaces(
        names, functools.partial(Reader, engine), parse(request.query_params, Options)
    )
    return render(request, "namespaces", values | {"address": str(request.base_url).rstrip("/")})


def _go_home(request: Request) -> Response:
    return RedirectResponse(Links(request, None).home)


def _show(engine: Engine, template: str, kind: type[Options], page: _Page, request: Request) -> Response:
    path = dict(request.path_params)
    if (name := path.pop("namespace")) not in engine.names():
        raise NotFound(f"No namespace {name!r}. One appears here once an episode is stored in it")
    reader = Reader(engine, name)
    try:
        options = parse(request.query_params, kind)
        return render(
            request, template, {"reader": reader, "options": options, **page(reader, options, **path)}
        )
    except SetleError as error:
        return _failure(request, error, reader)


def _failure(request: Request, error: SetleError, reader: Reader | None) -> Response:
    return render(request, "error", {"reader": reader, "error": error}, error.status)
