"""How much a namespace keeps."""

from typing import Literal, get_args

from msgspec.structs import force_setattr

from setle import checks
from setle.records import Record

Eviction = Literal["oldest", "failures-first"]


class Capacity(Record, frozen=True, omit_defaults=False):
    """Past `moments`, whole episodes are deleted: the oldest, or the oldest failures while there are any.

    The newest episode always stays. With `moments` None, nothing is ever evicted.
    """

    moments: int | None
    evict: Eviction = "oldest"

    def __post_init__(self) -> None:
        if self.moments is not None:
            force_setattr(self, "moments", checks.integer("moments", self.moments, 1))
        if self.evict not in get_args(Eviction):
            raise checks.refuse("evict", '"oldest" or "failures-first"', self.evict)


UNLIMITED = Capacity(None)
