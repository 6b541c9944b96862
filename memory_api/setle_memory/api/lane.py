"""A short way to the one route that is called on every step."""

import re

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from setle.errors import SetleError
from setle_encoder.serving.http import failure
from setle_memory.api import routes

_RECALL_PATH = re.compile(routes.router.prefix.format(namespace="(?P<namespace>[^/]+)") + "/recall")


class RecallLane:
    """Calls the recall route itself: FastAPI's routing and injection would add a tenth to its time."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST" or not (matched := _RECALL_PATH.fullmatch(scope["path"])):
            await self._app(scope, receive, send)
            return
        scope["path_params"], scope["endpoint"] = matched.groupdict(), routes.recall
        request = Request(scope, receive)
        try:
            response = await routes.recall(request)
        except SetleError as error:
            response = failure(request, error)
        await response(scope, receive, send)
