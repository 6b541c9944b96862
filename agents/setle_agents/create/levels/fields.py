"""Typed access to one JSON object of a level file. Every error names its key."""

import difflib
import re
import reprlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from PIL import ImageColor

from setle.errors import InvalidInput
from setle_agents.create.coordinates import Point
from setle_agents.create.levels.expressions import Expression, Range, parse
from setle_agents.create.parts import Colour

MAX_ITEMS = 256
MAX_COORDINATE = 10
_CONTROL = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")

# Pillow knows the web's names, which are X11's except for these.
_X11 = {"gray": "#bebebe", "grey": "#bebebe", "green": "#00ff00", "maroon": "#b03060", "purple": "#a020f0"}


@contextmanager
def at(key: str) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(f"`{key}`: {error}") from None


def expected(what: str, got: object) -> InvalidInput:
    return InvalidInput(f"expected {what}; got {reprlib.repr(got)}")


def unknown(what: str, got: str, known: Collection[str]) -> InvalidInput:
    close = difflib.get_close_matches(got[:64].lower(), known, 1)
    advice = f"Did you mean {close[0]!r}?" if close else f"Use one of: {', '.join(sorted(known))}"
    return InvalidInput(f"unknown {what} {reprlib.repr(got)}. {advice}")


def pair(source: object, *, draws: bool = False) -> Expression:
    expression = parse(source, draws=draws)
    match expression.extent:
        case [Range() as x, Range() as y] if max(map(abs, (*x, *y))) <= MAX_COORDINATE:
            return expression
    raise expected(f"[x, y], each within ±{MAX_COORDINATE} (the world is -1 to 1)", source)


def _point(source: object) -> Point:
    x, y = pair(source).value()
    return x, y


class Fields:
    """A default of None makes a key required. `finish` refuses the keys that nobody asked for."""

    def __init__(self, source: object, path: str = "") -> None:
        if not isinstance(source, Mapping):
            error = expected("a JSON object", source)
            raise InvalidInput(f"`{path}`: {error}") if path else error
        self.source: Mapping[Any, Any] = source
        self._path = path
        self._known: set[str] = set()

    def path(self, key: object) -> str:
        return f"{self._path}.{key}" if self._path else str(key)

    @contextmanager
    def value(self, key: str, default: object = None) -> Iterator[Any]:
        self._known.add(key)
        with at(self.path(key)):
            if default is None and key not in self.source:
                raise InvalidInput("this key is required")
            yield self.source.get(key, default)

    def number(self, key: str, default: float | None, low: float, high: float) -> float:
        with self.value(key, default) as source:
            value = parse(source).value()
            if not isinstance(value, float) or not low <= value <= high:
                raise expected(f"a number from {low:g} to {high:g}", source)
            return value

    def integer(self, key: str, default: int | None, low: int, high: int) -> int:
        value = self.number(key, default, low, high)
        with self.value(key, default) as source:
            if not value.is_integer():
                raise expected("a whole number", source)
        return int(value)

    def flag(self, key: str) -> bool:
        with self.value(key, False) as source:
            if isinstance(source, str | int) and source in (0, 1, "True", "False", "true", "false"):
                return source in (1, "True", "true")
            raise expected("true or false", source)

    def text(self, key: str, default: str | None = None, among: Collection[str] = ()) -> str:
        with self.value(key, default) as source:
            if not isinstance(source, str) or not 0 < len(source) <= MAX_ITEMS or _CONTROL.search(source):
                raise expected(f"printable text of 1 to {MAX_ITEMS} characters", source)
            if among and source not in among:
                raise unknown("value", source, among)
            return source

    def colour(self, default: Colour | None) -> Colour | None:
        """None stands for the crate's picture."""
        name = self.text("color", "default").lower().replace(" ", "")
        if "color" not in self.source:
            return default
        if name == "box":
            return None
        with at(self.path("color")):
            try:
                red, green, blue = (min(value, 255) for value in ImageColor.getrgb(_X11.get(name, name))[:3])
            except (ValueError, OverflowError):
                raise expected('a colour name such as "steelblue", or "#rrggbb"', name) from None
        return red, green, blue

    def point(self, key: str) -> Point:
        with self.value(key) as source:
            return _point(source)

    def items(self, key: str, *, required: bool = False) -> list[tuple[str, Any]]:
        """Each item of a list, with its path."""
        with self.value(key, None if required else []) as source:
            if not isinstance(source, list | tuple) or len(source) > MAX_ITEMS:
                raise expected(f"a list of at most {MAX_ITEMS} items", source)
        return [(f"{self.path(key)}[{index}]", item) for index, item in enumerate(source)]

    def points(self, key: str) -> tuple[Point, ...]:
        points = []
        for path, source in self.items(key):
            with at(path):
                points.append(_point(source))
        return tuple(points)

    def finish(self) -> None:
        for key in self.source:
            if key not in self._known:
                with at(self.path(str(key)[:64])):
                    raise unknown("key", str(key), self._known)
