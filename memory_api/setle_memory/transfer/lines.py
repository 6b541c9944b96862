"""The lines of an export. An episode is in its usual JSON form; every other line has a `setle` field."""

from typing import Any

import msgspec

from setle import bodies, wire
from setle.capacity import Eviction
from setle.errors import InvalidInput, UnsupportedFormat
from setle.records import Episode

FORMAT_VERSION = 1


class _Tagged(msgspec.Struct, frozen=True, tag_field="setle", forbid_unknown_fields=True):
    pass


class Header(_Tagged, frozen=True, tag="export"):
    version: int
    namespaces: list[str]


class Section(_Tagged, frozen=True, tag="namespace"):
    """The lines that follow belong to this namespace."""

    name: str


class Encoder(_Tagged, frozen=True, tag="encoder"):
    id: str
    weights: bytes


class Activations(_Tagged, frozen=True, tag="activations"):
    """Every version that has been active, ending with the previous one and the present one."""

    encoders: list[str]


class Task(_Tagged, frozen=True, tag="task"):
    task: str
    clusters: dict[str, Any]


class Capacity(_Tagged, frozen=True, tag="capacity"):
    moments: int
    evict: Eviction


class End(_Tagged, frozen=True, tag="end"):
    """An export without this line was cut short."""

    episodes: int


class Unnamed(msgspec.Struct, frozen=True):
    """An episode whose line gave no id."""

    episode: Episode


_Mark = Header | Section | Encoder | Activations | Task | Capacity | End
Line = _Mark | Episode


class _Glance(msgspec.Struct):
    setle: Any = None
    version: Any = None
    id: Any = None


def render(line: Line) -> bytes:
    return wire.encode(line, wire.JSON) + b"\n"


def parse(text: str, *, limited: bool) -> Line | Unnamed:
    """A `limited` line is held to the limits of a request's body."""
    try:
        data = text.encode()
    except UnicodeEncodeError:
        raise InvalidInput("This is not UTF-8 text. Unpack the file, or save it as UTF-8") from None
    if limited:
        bodies.check(data, wire.JSON)
    try:
        glance = wire.decode(data, _Glance, wire.JSON)
    except InvalidInput as error:
        if b"NaN" in data or b"Infinity" in data:
            wire.decode(data, Episode, wire.JSON)  # fails too, and names the field
        raise InvalidInput(f"{error}. Each line must be one whole JSON object") from None
    if glance.setle is None:
        episode = wire.decode(data, Episode, wire.JSON)
        return Unnamed(episode) if glance.id is None else episode
    if glance.setle == "export" and type(glance.version) is int and glance.version != FORMAT_VERSION:
        raise UnsupportedFormat(
            f"The export has format version {glance.version}; this setle reads {FORMAT_VERSION}. Upgrade setle"
        )
    line: Line = wire.decode(data, _Mark, wire.JSON)  # type: ignore[arg-type]
    return line
