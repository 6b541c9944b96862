"""The OpenAPI description, made from the same records that decode the requests."""

from typing import Any

import msgspec
from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from setle import wire
from setle.answers import Failure
from setle.capacity import Capacity
from setle.queries import Annotation, EncodeQuery, RecallBatch, RecallQuery, SearchQuery
from setle.records import Episode, Object, Objects
from setle_encoder.hosting import EMBEDDING_SIZE, UNTRAINED

BINARY = "application/octet-stream"

_REFERENCE = "#/components/schemas/{name}"
_WINDOW: dict[str, Any] = {
    "states": [
        {"features": [0.1, 0.9], "objects": [{"features": [1, 0, 0], "position": [0.2, 0.5]}]},
        {"features": [0.3, 0.7], "objects": []},
    ],
    "steps": [{"action": 2, "reward": 1.0}],
}
_EPISODE = {
    "id": "ep-1",
    "task": "DoorKey",
    "success": True,
    "terminated": True,
    "truncated": False,
} | _WINDOW
_EXAMPLES: dict[Any, Any] = {
    Episode: _EPISODE,
    list[Episode]: [_EPISODE],
    EncodeQuery: _WINDOW,
    RecallQuery: {"states": _WINDOW["states"][:1], "k": 5, "task": "DoorKey", "next_steps": 1},
    RecallBatch: {"queries": [_WINDOW, {"states": _WINDOW["states"][:1], "k": 1}]},
    SearchQuery: {"embedding": [0.125] * EMBEDDING_SIZE, "encoder": UNTRAINED, "k": 5, "success": True},
    Capacity: {"moments": 1_000_000, "evict": "oldest"},
    Annotation: {"task": "DoorKey", "clusters": {"dynamics": 0, "goals": 2}},
}
_PATH_EXAMPLES = {"namespace": "default", "id": "ep-1"}

_components: dict[str, Any] = {}


def _custom_schema(kind: Any) -> dict[str, Any]:
    items = _schema(Object) if kind is Objects else {"type": "number"}
    return {"type": "array", "items": items}


def _schema(kind: Any) -> dict[str, Any]:
    (schema,), components = msgspec.json.schema_components(
        [kind], schema_hook=_custom_schema, ref_template=_REFERENCE
    )
    _components.update(components)
    return schema


def _content(kind: Any) -> dict[str, Any]:
    if kind is bytes:
        return {BINARY: {"schema": {"type": "string", "format": "binary"}}}
    example = {"example": _EXAMPLES[kind]} if kind in _EXAMPLES else {}
    return {wire.JSON: {"schema": _schema(kind), **example}}


def describe(body: Any, result: Any, status: int = 200, *, query: Any = None) -> dict[str, Any]:
    """Keyword arguments for a route that takes `body` and answers with `result`."""
    failure = {"content": _content(Failure)}
    responses = {
        status: {"description": "Done", **({"content": _content(result)} if result else {})},
        "4XX": {"description": "Refused; `detail` names the cause. Nothing was stored", **failure},
        503: {"description": "A queue is full, or a part is down. Retry after `Retry-After`", **failure},
        507: {"description": "The store's disk is full. Nothing was stored", **failure},
    }
    extra: dict[str, Any] = {"parameters": []}
    if body is not None:
        extra["requestBody"] = {"required": True, "content": _content(body)}
    if query is not None:
        _schema(query)
        fields = _components[query.__name__]["properties"]
        extra["parameters"] = [
            {"name": name, "in": "query", "schema": schema} for name, schema in fields.items()
        ]
    return {"status_code": status, "responses": responses, "openapi_extra": extra}


def document(app: FastAPI) -> dict[str, Any]:
    description = get_openapi(
        title=app.title, version=app.version, description=app.description, routes=app.routes
    )
    for path, operations in description["paths"].items():
        for operation in operations.values():
            operation["parameters"] = [
                {
                    "name": name,
                    "in": "path",
                    "required": True,
                    "schema": {"type": "string"},
                    "example": example,
                }
                for name, example in _PATH_EXAMPLES.items()
                if f"{{{name}}}" in path
            ] + operation.get("parameters", [])
    description["components"] = {
        "schemas": _components,
        "securitySchemes": {"apiKey": {"type": "http", "scheme": "bearer"}},
    }
    description["security"] = [{}, {"apiKey": []}]
    return description
