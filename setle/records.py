"""What an agent hands to the memory: states, steps, windows and episodes.

Records are frozen and check themselves when built, in Python or from the wire. Arrays are float32
copies that cannot be written to.
"""

import base64
import copy
import struct
import uuid
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import force_setattr

from setle import checks, limits
from setle.checks import Array
from setle.errors import InvalidInput

_PNG_START = b"\x89PNG\r\n\x1a\n\x00\x00\x00\x0dIHDR"


class Record(msgspec.Struct, frozen=True, eq=False, forbid_unknown_fields=True, omit_defaults=True):
    """A frozen value that compares by content, arrays included."""

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(
            _same(getattr(self, name), getattr(other, name)) for name in self.__struct_fields__
        )

    def __ne__(self, other: object) -> bool:  # Struct has its own, which would compare identity
        return not self == other


def _same(left: Any, right: Any) -> bool:
    if isinstance(left, np.ndarray) or isinstance(right, np.ndarray):
        return np.array_equal(left, right)
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(_same(left[key], right[key]) for key in left)
    return bool(left == right)


class Object(Record, frozen=True):
    """One thing in a state: what it looks like and, optionally, where it is."""

    features: Array
    position: Array | None = None

    def __post_init__(self) -> None:
        force_setattr(self, "features", checks.vector("features", self.features))
        if self.position is not None:
            force_setattr(self, "position", checks.vector("position", self.position))


class Objects:
    """A state's objects as two matrices with a row each: `features` and `positions` (0 to 3 columns)."""

    __slots__ = ("features", "positions")
    features: Array
    positions: Array

    def __init__(self, features: Any, positions: Any = None) -> None:
        object.__setattr__(self, "features", checks.array("objects.features", features, ndim=2))
        count, size = self.features.shape
        positions = np.empty((count, 0)) if positions is None else positions
        object.__setattr__(self, "positions", checks.array("objects.position", positions, ndim=2))
        if count > limits.MAX_OBJECTS:
            raise checks.refuse("objects", f"at most {limits.MAX_OBJECTS} a state", count)
        if count and not size:
            raise checks.refuse("objects.features", "at least one number", [])
        if len(self.positions) != count or self.positions.shape[1] > limits.MAX_POSITION_SIZE:
            expected = f"one row of up to {limits.MAX_POSITION_SIZE} numbers for each of {count} objects"
            raise checks.refuse("objects.position", expected, self.positions.shape)

    @classmethod
    def of(cls, objects: Iterable[Object]) -> "Objects":
        listed = _records("objects", objects, Object)
        if not listed:
            return NO_OBJECTS
        positions = [() if item.position is None else item.position for item in listed]
        return cls([item.features for item in listed], positions)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("Objects are frozen")

    def __reduce__(self) -> tuple[Any, ...]:
        return Objects, (self.features, self.positions)

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, index: int) -> Object:
        return Object(self.features[index], self.positions[index] if self.positions.size else None)

    def __iter__(self) -> Iterator[Object]:
        return (self[index] for index in range(len(self)))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Objects)
            and _same(self.features, other.features)
            and _same(self.positions, other.positions)
        )

    def __repr__(self) -> str:
        return f"Objects(features={self.features!r}, positions={self.positions!r})"


NO_OBJECTS = Objects(np.empty((0, 0)))


class State(Record, frozen=True):
    """What was perceived at one time.

    `local` lists, in a fixed order, the objects that decide what an action does here: in MiniGrid, the
    tile in front and the tile that shows what is carried.
    """

    features: Array
    objects: Objects = msgspec.field(default_factory=lambda: NO_OBJECTS)
    local: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        force_setattr(self, "features", checks.vector("features", self.features))
        if type(self.objects) is not Objects:
            force_setattr(self, "objects", Objects.of(self.objects))
        elif not len(self.objects.features):
            force_setattr(self, "objects", NO_OBJECTS)
        if type(self.local) is not tuple or self.local:
            force_setattr(self, "local", _indices("local", self.local, self))


class Step(Record, frozen=True, kw_only=True):
    """What was done between two states: a discrete `action`, continuous `params`, or both.

    `participants` are indices into the objects of the state before the step.
    """

    action: int | None = None
    params: Array | None = None
    reward: float
    interaction: Array | None = None
    participants: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        force_setattr(self, "reward", checks.number("reward", self.reward))
        if self.action is not None:
            force_setattr(self, "action", checks.integer("action", self.action))
        elif self.params is None:
            raise InvalidInput("A step needs an `action`, `params` or both; got neither")
        if self.params is not None:
            force_setattr(self, "params", checks.vector("params", self.params))
        if self.interaction is not None:
            force_setattr(self, "interaction", checks.vector("interaction", self.interaction))
        if type(self.participants) is not tuple or self.participants:
            force_setattr(self, "participants", checks.integers("participants", self.participants))


class Window(Record, frozen=True):
    """Consecutive states and the steps between them: one state more than steps."""

    states: Sequence[State]
    steps: Sequence[Step] = ()

    def __post_init__(self) -> None:
        states, steps = _records("states", self.states, State), _records("steps", self.steps, Step)
        if len(states) != len(steps) + 1:
            raise InvalidInput(
                f"`states` must hold one more than `steps`; got {len(states)} states and {len(steps)} steps"
            )
        if len(steps) > limits.MAX_STEPS:
            raise checks.refuse("steps", f"at most {limits.MAX_STEPS}", len(steps))
        for index, step in enumerate(steps):
            if step.participants:
                _indices(f"steps[{index}].participants", step.participants, states[index])
        force_setattr(self, "states", states)
        force_setattr(self, "steps", steps)

    def moment(self, step: int = -1) -> "Window":
        """The window of up to 4 states that ends at `states[step]`."""
        end = range(len(self.states))[step]
        start = max(0, end + 1 - limits.WINDOW_STATES)
        if end + 1 - start == len(self.states):
            return self
        return Window(self.states[start : end + 1], self.steps[start:end])


class PerceiverSpec(Record, frozen=True):
    """Which perceiver made the vectors, and the cosine above which two are one node (SETLE eq. 7-8)."""

    id: str = "raw"
    object_threshold: float = 0.95
    interaction_threshold: float = 0.95

    def __post_init__(self) -> None:
        checks.text("perceiver.id", self.id)
        for name in ("object_threshold", "interaction_threshold"):
            force_setattr(self, name, checks.number(f"perceiver.{name}", getattr(self, name), 0, 1))


class Thumbnail(Record, frozen=True):
    """A picture of `states[state].objects[object]` for the explorer: a small PNG file, in base64."""

    state: int
    object: int
    png: str

    def __post_init__(self) -> None:
        force_setattr(self, "state", checks.integer("thumbnails.state", self.state, 0))
        force_setattr(self, "object", checks.integer("thumbnails.object", self.object, 0))
        if not _is_small_png(self.png):
            side, size = limits.MAX_THUMBNAIL_SIDE, limits.MAX_THUMBNAIL_BYTES
            expected = f"a PNG file in base64, of at most {side} x {side} pixels and {size} bytes"
            raise checks.refuse("thumbnails.png", expected, self.png)


def _is_small_png(text: Any) -> bool:
    try:
        data = base64.b64decode(text, validate=True)
        start, *sides = struct.unpack_from(">16sII", data)
    except (TypeError, ValueError, struct.error):
        return False
    fits = (
        len(data) <= limits.MAX_THUMBNAIL_BYTES and 0 < min(sides) <= max(sides) <= limits.MAX_THUMBNAIL_SIDE
    )
    return type(text) is str and start == _PNG_START and fits


class Episode(Window, frozen=True, kw_only=True):
    """One finished episode, a Structurally Enriched Trajectory: T + 1 states and T steps.

    `terminated` says that the task ended, and `truncated` that it was cut short.
    """

    id: str = msgspec.field(default_factory=lambda: uuid.uuid4().hex)
    task: str
    success: bool
    terminated: bool
    truncated: bool
    inventory: tuple[int, ...] | None = None
    metadata: dict[str, Any] = msgspec.field(default_factory=dict)
    perceiver: PerceiverSpec | None = None
    thumbnails: tuple[Thumbnail, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.steps:
            raise checks.refuse("steps", "at least one step", [])
        force_setattr(self, "id", checks.identifier("id", self.id))
        force_setattr(self, "task", checks.text("task", self.task))
        for name in ("success", "terminated", "truncated"):
            force_setattr(self, name, checks.flag(name, getattr(self, name)))
        if self.inventory is not None:
            force_setattr(self, "inventory", checks.integers("inventory", self.inventory))
        force_setattr(self, "metadata", checks.json_object("metadata", self.metadata))
        if not isinstance(self.perceiver, PerceiverSpec | None):
            raise checks.refuse("perceiver", "a PerceiverSpec", self.perceiver)
        force_setattr(self, "thumbnails", _thumbnails(self.thumbnails, self.states))

    @property
    def total_reward(self) -> float:
        return sum(step.reward for step in self.steps)

    def without_thumbnails(self) -> "Episode":
        """What makes two episodes the same. Pictures do not: PNG libraries compress them differently."""
        bare = copy.copy(self)
        force_setattr(bare, "thumbnails", ())
        return bare


def _records(field: str, values: Any, kind: type) -> tuple[Any, ...]:
    try:
        records = tuple(values)
    except TypeError:
        raise checks.refuse(field, f"a list of {kind.__name__} records", values) from None
    for record in records:
        if not isinstance(record, kind):
            raise checks.refuse(field, f"a list of {kind.__name__} records", record)
    return records


def _thumbnails(values: Any, states: Sequence[State]) -> tuple[Thumbnail, ...]:
    thumbnails = _records("thumbnails", values, Thumbnail)
    if len(thumbnails) > limits.MAX_THUMBNAILS:
        raise checks.refuse("thumbnails", f"at most {limits.MAX_THUMBNAILS} an episode", len(thumbnails))
    for index, item in enumerate(thumbnails):
        if item.state >= len(states) or item.object >= len(states[item.state].objects):
            expected = "of a `state` and an `object` that the episode has"
            raise checks.refuse(f"thumbnails[{index}]", expected, (item.state, item.object))
    return thumbnails


def _indices(field: str, values: Any, state: State) -> tuple[int, ...]:
    indices, count = checks.integers(field, values), len(state.objects)
    if indices and (min(indices) < 0 or max(indices) >= count or len(set(indices)) < len(indices)):
        raise checks.refuse(field, f"distinct indices into the state's {count} objects", indices)
    return indices
