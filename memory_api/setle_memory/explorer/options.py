"""The query string of each page."""

import math
from collections.abc import Mapping
from typing import Annotated, Literal, NamedTuple, TypeVar

import msgspec

from setle.errors import InvalidInput
from setle.queries import Level

MOST_MATCHES = 20

Order = Literal["newest", "oldest", "longest", "shortest", "best", "worst"]
_Natural = Annotated[int, msgspec.Meta(ge=0)]


class Options(msgspec.Struct, frozen=True, kw_only=True):
    task: str | None = None
    success: bool | None = None
    page: Annotated[int, msgspec.Meta(ge=1)] = 1


class ListOptions(Options, frozen=True):
    """`until` is the newest episode of the first page, so that later pages hold still while agents write."""

    id: str | None = None
    order: Order = "newest"
    until: _Natural | None = None


class EpisodeOptions(Options, frozen=True):
    step: _Natural | None = None
    object: str | None = None


class MapOptions(Options, frozen=True):
    colour: Literal["task", "outcome"] | None = None
    episode: str | None = None


class RecallOptions(Options, frozen=True):
    step: _Natural = 0
    k: Annotated[int, msgspec.Meta(ge=1, le=MOST_MATCHES)] = 5
    level: Level = "moment"
    others: bool = False


T = TypeVar("T", bound=Options)


def parse(query: Mapping[str, str], kind: type[T]) -> T:
    """A form sends its blank fields too, and those mean the default."""
    try:
        return msgspec.convert({name: value for name, value in query.items() if value}, kind, strict=False)
    except msgspec.ValidationError as error:
        fault, _, name = str(error).partition(" - at `$.")
        raise InvalidInput(f"`{name} in the address is wrong. {fault}") from None


class Pager(NamedTuple):
    total: int
    size: int
    number: int

    @classmethod
    def of(cls, total: int, size: int, wanted: int) -> "Pager":
        """A page past the end, as after deletes, is the last one."""
        return cls(total, size, min(wanted, cls(total, size, 1).last))

    @property
    def last(self) -> int:
        return max(1, math.ceil(self.total / self.size))

    @property
    def rows(self) -> slice:
        return slice((self.number - 1) * self.size, min(self.number * self.size, self.total))
