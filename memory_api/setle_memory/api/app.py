"""The FastAPI app around an engine."""

import functools
from importlib.metadata import version

from fastapi import APIRouter, FastAPI, Request, Response

from setle_encoder.serving.access import may_see
from setle_encoder.serving.http import answer, answer_errors
from setle_encoder.serving.intake import Intake, Traffic
from setle_encoder.serving.metrics import exposition
from setle_memory.api import openapi, routes
from setle_memory.api.lane import RecallLane
from setle_memory.api.metrics import memory_metrics
from setle_memory.api.queues import DEFAULT_LIMIT, make_queues, queued
from setle_memory.core.engine import Engine
from setle_memory.explorer.routes import explorer_routes

_DESCRIPTION = """Long-term graph memory for reinforcement-learning agents.

Bodies are JSON. With `Content-Type` and `Accept` set to `application/msgpack`, the same fields travel as
msgpack, and each vector as raw little-endian float32."""


def create_app(engine: Engine, queue_limit: int = DEFAULT_LIMIT) -> FastAPI:
    service, traffic, queues = APIRouter(), Traffic(), make_queues(queue_limit)

    @service.get("/healthz", **openapi.describe(None, dict[str, str]))
    async def health(request: Request) -> Response:
        """The process is alive."""
        return answer(request, {"status": "alive"})

    @service.get("/readyz", **openapi.describe(None, dict[str, str]))
    def readiness(request: Request) -> Response:
        """The store and the encoder answer, and no background task is failing. Otherwise 503, with the reason."""
        engine.check()
        return answer(request, {"status": "ready"})

    @service.get("/metrics", include_in_schema=False)
    def metrics(request: Request) -> Response:
        return exposition(traffic, list(queues.values()), memory_metrics(request, engine))

    @service.get("/v1/namespaces", **openapi.describe(None, list[str]))
    @queued("reads")
    def list_namespaces(request: Request) -> Response:
        """The namespaces that hold anything, among those that the API key covers."""
        return answer(request, [name for name in engine.names() if may_see(request, name)])

    app = FastAPI(
        title="setle",
        version=version("setle"),
        description=_DESCRIPTION,
        routes=[*routes.router.routes, *service.routes, *explorer_routes(engine, queues["reads"])],
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.engine, app.state.queues = engine, queues
    app.openapi = functools.cache(functools.partial(openapi.document, app))  # type: ignore[method-assign]
    answer_errors(app)
    app.add_middleware(RecallLane)
    app.add_middleware(Intake, traffic=traffic)
    return app
