"""The entries of a namespace's change log. Everything held in RAM is rebuilt from them."""

from typing import Any

import msgspec
import numpy as np

from setle import wire
from setle.capacity import Capacity
from setle.checks import Array
from setle.records import PerceiverSpec
from setle.sizes import Sizes

FORMAT_VERSION = 1


class SharedNodes(msgspec.Struct, frozen=True, eq=False):
    """The shared nodes that one episode uses, so that its entry stands alone.

    `features` holds each node's first vector, row after row. `links` gives, for each occurrence in the
    episode in order, an index into `ids`.
    """

    ids: list[str]
    features: Array
    links: list[int]

    @property
    def matrix(self) -> Array:
        return self.features.reshape(len(self.ids), -1) if self.ids else np.empty((0, 0), np.float32)


class Shaped(msgspec.Struct, frozen=True, tag=True):
    """The namespace's vector sizes or perceiver became known."""

    sizes: Sizes
    perceiver: PerceiverSpec | None


class Inserted(msgspec.Struct, frozen=True, eq=False, tag=True):
    """An episode was stored. This is all of it that a recall needs, as columns over states or steps."""

    episode_id: str
    fingerprint: str
    task: str
    success: bool
    terminated: bool
    truncated: bool
    window_keys: list[int]
    state_keys: list[int]
    object_counts: list[int]
    objects: SharedNodes
    positions: Array
    local: list[tuple[int, ...]]
    actions: list[int | None]
    params: list[Array | None]
    rewards: list[float]
    participants: list[tuple[int, ...]]
    interacting_steps: list[int]
    interactions: SharedNodes


class Embedded(msgspec.Struct, frozen=True, eq=False, tag=True):
    """An episode's embeddings under one encoder: one of the whole, and one a state, row after row."""

    episode_id: str
    encoder: str
    whole: Array
    moments: Array


class Deleted(msgspec.Struct, frozen=True, tag=True):
    """A tombstone. The store drops the episode and its earlier entries in the same transaction."""

    episode_id: str


class Published(msgspec.Struct, frozen=True, tag=True):
    encoder: str
    metadata: dict[str, Any]


class Activated(msgspec.Struct, frozen=True, tag=True):
    encoder: str


class Annotated(msgspec.Struct, frozen=True, tag=True):
    task: str
    clusters: dict[str, Any]


class Limited(msgspec.Struct, frozen=True, tag=True):
    capacity: Capacity


Change = Shaped | Inserted | Embedded | Deleted | Published | Activated | Annotated | Limited
Entry = tuple[int, Change]
"""A change and its sequence number. Numbers rise from 1 within a namespace, with gaps left by deletes."""


def episode_of(change: Change) -> str | None:
    """The episode whose deletion also removes this change from the log."""
    return change.episode_id if isinstance(change, Inserted | Embedded) else None


def pack(change: Change) -> bytes:
    return wire.encode(change)


def unpack(data: bytes) -> Change:
    change: Change = wire.decode(data, Change)  # type: ignore[arg-type]
    return change
