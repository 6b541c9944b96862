"""The vectors of states, objects and steps, as one matrix for each kind."""

import functools
import hashlib
import math
import struct
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from setle.checks import Array
from setle.records import Window
from setle.sizes import Sizes
from setle_encoder.hosting import EMBEDDING_SIZE

ACTION_CODE_SIZE = 64
STEP_SIZE = ACTION_CODE_SIZE + 1

A = TypeVar("A")
AnyArray = np.ndarray[Any, Any]

_FLOAT32 = struct.Struct("f")


class Features(NamedTuple, Generic[A]):
    """The rows of some windows, in order, as numpy arrays or as tensors.

    A group is a set of objects: there is one for each state (HAS_OBJECT), and after those one for each
    step (its participants).
    """

    states: A
    objects: A
    positions: A
    steps: A  # the action's code, then the reward
    params: A  # a row for each step that has them
    interactions: A  # likewise
    param_steps: A
    object_groups: A
    participants: A  # rows of `objects`
    participant_groups: A
    group_scales: A  # 1 / sqrt(size), so that one object still shows among many
    group_sums: A  # of objects that an earlier run has added up; otherwise zero


def features_of(
    windows: Sequence[Window], sizes: Sizes, group_sums: Array | None = None
) -> Features[AnyArray]:
    """With `group_sums`, from an earlier run on the same states and steps, objects are not read again."""
    states = [state for window in windows for state in window.states]
    steps = [step for window in windows for step in window.steps]
    counts = [len(state.objects.features) for state in states]
    group_sizes = counts + [len(step.participants) for step in steps]
    if group_sums is None:
        group_sums = np.zeros((len(group_sizes), EMBEDDING_SIZE), np.float32)
        objects = [state.objects for state, count in zip(states, counts, strict=True) if count]
        participants = _participant_rows(windows) if any(group_sizes[len(states) :]) else []
        groups = np.arange(len(group_sizes)).repeat(group_sizes)
    else:
        objects, participants, groups = [], [], _NO_INDICES
    object_count = len(groups) - len(participants)
    params = {index: step.params for index, step in enumerate(steps) if step.params is not None}
    codes = [step_code(step.action, step.reward) for step in steps]
    return Features(
        compressed([state.features for state in states], sizes.state),
        compressed([item.features for item in objects], sizes.object),
        compressed([item.positions for item in objects], sizes.position)
        if sizes.position
        else np.zeros((object_count, 1), np.float32),
        np.ndarray((len(steps), STEP_SIZE), np.float32, bytearray().join(codes)),
        compressed(list(params.values()), sizes.params),
        compressed([step.interaction for step in steps if step.interaction is not None], sizes.interaction),
        np.array(list(params), np.int64) if params else _NO_INDICES,
        groups[:object_count],
        np.array(participants, np.int64) if participants else _NO_INDICES,
        groups[object_count:],
        np.array([size**-0.5 if size else 0.0 for size in group_sizes], np.float32)[:, None],
        group_sums,
    )


_NO_INDICES = np.empty(0, np.int64)


def width(size: int | None) -> int:
    """How many columns a kind has. One that is absent has a single column of zeros."""
    return size or 1


def compressed(rows: Sequence[Array], size: int | None) -> Array:
    """The rows as one matrix, through asinh: small values stay as they are, and none can overflow."""
    if not rows:
        return np.empty((0, width(size)), np.float32)
    matrix: Array = np.concatenate(rows).reshape(-1, width(size))
    return np.arcsinh(matrix, matrix)


def step_code(action: int | None, reward: float) -> bytes:
    """One row of `Features.steps`, as float32."""
    return _action_code(action) + _FLOAT32.pack(math.asinh(reward))


def _participant_rows(windows: Sequence[Window]) -> list[int]:
    rows, first = [], 0
    for window in windows:
        for state, step in zip_longest(window.states, window.steps):
            if step is not None:
                rows += [first + index for index in step.participants]
            first += len(state.objects.features)
    return rows


@functools.lru_cache(maxsize=8192)
def _action_code(action: int | None) -> bytes:
    """A unit vector of hashed signs: any id has one, and neighbouring ids are no more alike than others."""
    if action is None:
        return bytes(4 * ACTION_CODE_SIZE)
    digest = hashlib.shake_128(action.to_bytes(8, "little", signed=True)).digest(ACTION_CODE_SIZE // 8)
    signs = np.unpackbits(np.frombuffer(digest, np.uint8)) * 2.0 - 1.0
    return (signs / math.sqrt(ACTION_CODE_SIZE)).astype(np.float32).tobytes()
