"""Experience replay in arrays that are allocated once. It keeps what was recalled along with what was seen."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from setle import InvalidInput, limits
from setle_agents.agent import Snapshot
from setle_encoder.set_encoder.features import AnyArray

# On average. Where states have more, the replay holds fewer of them.
_OBJECTS_A_STATE = 32

Columns = Mapping[str, AnyArray]


class Ring:
    """Named columns, whose newest `capacity` rows are kept. A row keeps its number for good."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.written = 0
        self.columns: dict[str, AnyArray] = {}

    def extend(self, rows: Columns, count: int) -> None:
        places = np.arange(self.written, self.written + count) % self.capacity
        for name, values in rows.items():
            if name not in self.columns:
                self.columns[name] = self._column(values)
            self.columns[name][places] = values
        self.written += count

    def _column(self, like: AnyArray) -> AnyArray:
        try:
            return np.zeros((self.capacity, *like.shape[1:]), like.dtype)
        except MemoryError as error:
            raise InvalidInput(
                f"The replay does not fit in memory, so lower `replay_size`: {error}"
            ) from None

    def take(self, name: str, rows: AnyArray) -> AnyArray:
        return self.columns[name].take(rows % self.capacity, axis=0)

    def tensor(self, name: str, rows: AnyArray) -> Tensor:
        """Halves become float32."""
        values = torch.from_numpy(self.take(name, rows))
        return values.float() if values.is_floating_point() else values

    def snapshot(self) -> Snapshot:
        arrays = {name: column[: self.written] for name, column in self.columns.items()}
        return Snapshot(arrays, {"written": self.written})

    def restore(self, snapshot: Snapshot) -> None:
        self.written, written = 0, snapshot.values["written"]
        self.extend(snapshot.arrays, min(written, self.capacity))
        self.written = written


class Replay:
    """A row for each state, with the step that led to it: row j - 1 and row j are a transition.

    A state's `time` counts from its episode's start, so no transition or window reaches across a reset.
    """

    def __init__(self, capacity: int) -> None:
        self.states = Ring(capacity)
        self.objects = Ring(capacity * _OBJECTS_A_STATE)

    @property
    def newest(self) -> AnyArray:
        return np.array([self.states.written - 1])

    def add(self, time: int, state: Columns, objects: Columns) -> None:
        count = len(next(iter(objects.values()), ()))
        numbers: dict[str, Any] = {"time": time, "first_object": self.objects.written, "object_count": count}
        numbers["followed"] = np.float32(0)
        row = {name: np.asarray(value)[None] for name, value in {**state, **numbers}.items()}
        self.states.extend(row, 1)
        self.objects.extend(objects, count)

    def close_episode(self, discount: float) -> None:
        """Give each of the newest episode's steps the discounted `reward` that `followed` from it on."""
        states = self.states
        steps = min(int(states.take("time", self.newest)[0]), states.capacity)
        backwards = self.newest - np.arange(steps)
        rewards = states.take("reward", backwards).tolist()
        sums = itertools.accumulate(rewards, lambda later, reward: reward + discount * later)
        states.columns["followed"][backwards % states.capacity] = list(sums)

    def sample(self, rng: np.random.Generator, count: int) -> AnyArray:
        """The last rows of uniformly drawn transitions, among those whose windows are still whole."""
        states = self.states
        rows = np.arange(max(0, states.written - states.capacity), states.written)
        if self.objects.written > self.objects.capacity:
            lost = self.objects.written - self.objects.capacity
            rows = rows[states.take("first_object", rows).searchsorted(lost) :]
        if rows[0]:
            rows = rows[limits.WINDOW_STATES :]
        drawn = rng.choice(rows, count)
        while (starts := states.take("time", drawn) == 0).any():
            drawn[starts] = rng.choice(rows, starts.sum())
        return drawn

    def snapshot(self) -> Snapshot:
        return Snapshot.of(states=self.states.snapshot(), objects=self.objects.snapshot())

    def restore(self, snapshot: Snapshot) -> None:
        self.states.restore(snapshot.part("states"))
        self.objects.restore(snapshot.part("objects"))
