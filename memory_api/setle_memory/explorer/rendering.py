"""Templates into responses that can load nothing and run nothing."""

import base64
import functools
import hashlib
from typing import Any
from urllib.parse import urlencode

import jinja2
from starlette.requests import Request
from starlette.responses import HTMLResponse

from setle_memory.explorer import options, text
from setle_memory.explorer.drawing import charts, graph, scenes, timeline

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("setle_memory.explorer"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters |= {
    show.__name__: show
    for show in (text.number, text.numbers, text.percent, text.counted, text.action, text.short, text.fields)
}
_TEMPLATES.globals |= {
    "zip": zip,
    "charts": charts,
    "layout": graph,
    "lanes": timeline,
    "SCENE_SIDE": scenes.SIDE,
    "MOST_FIELDS": text.MOST_FIELDS,
    "MOST_MATCHES": options.MOST_MATCHES,
}


class Links:
    """Addresses relative to the page, so that they also hold behind a proxy that adds a prefix."""

    def __init__(self, request: Request, namespace: str | None) -> None:
        self.home = "../" * (request.scope["raw_path"].count(b"/") - 1) or "./"
        self._namespace = namespace
        self._query = dict(request.query_params)

    def namespace(self, name: str) -> str:
        return f"{self.home}explore/{name}"

    def to(self, *path: str, **query: Any) -> str:
        """A page of this namespace. Names and ids are made only of what a path can hold."""
        given = _query_string(query) if query else ""
        return "/".join([f"{self.home}explore/{self._namespace}", *path]) + (given and f"?{given}")

    def here(self, **changes: Any) -> str:
        return f"?{_query_string(self._query | changes)}"


def _query_string(query: dict[str, Any]) -> str:
    given = {name: value for name, value in query.items() if value is not None and value != ""}
    return urlencode(
        {name: str(value).lower() if type(value) is bool else value for name, value in given.items()}
    )


@functools.cache
def _style() -> tuple[str, dict[str, str]]:
    """The style sheet, which each page holds, and the headers that allow it and nothing else."""
    style = _TEMPLATES.get_template("style.css").render()
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; style-src 'sha256-{digest}'; img-src data:; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    )
    return style, {
        "Content-Security-Policy": policy,
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "same-origin",
        "Cache-Control": "private, no-cache",
    }


def render(request: Request, template: str, values: dict[str, Any], status: int = 200) -> HTMLResponse:
    style, headers = _style()
    reader = values.get("reader")
    links = Links(request, reader and reader.name)
    common: dict[str, Any] = {"reader": None, "pictures": {}, "style": style, "links": links}
    return HTMLResponse(_TEMPLATES.get_template(f"{template}.html").render(common | values), status, headers)
