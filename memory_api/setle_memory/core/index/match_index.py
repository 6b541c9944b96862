"""Top-k search over moments or episodes, with filters and the reuse penalty."""

import functools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from setle.checks import Array
from setle.queries import Selection
from setle_encoder.hosting import EMBEDDING_SIZE
from setle_memory.core.arrays import Slots, with_room
from setle_memory.core.index.effort import Effort
from setle_memory.core.index.key_slots import Keys, KeySlots
from setle_memory.core.index.vector_index import ANY, VectorIndex
from setle_memory.core.trace import Trace

_EFFORT = Effort(cell_size=1024, sure_cells=32, radius=0.62, first_margin=1.0, margin=1.0)
_STEP_BITS = 20
# A filter that passes under one slot in this many is quicker to answer by reading all of those.
_FEW = 80
# A slot's label is that of its members' task and outcome, or this if they differ: every filter looks at it.
_MIXED = 1

_Kind = tuple[str, bool]


class Hit(NamedTuple):
    trace: Trace
    step: int
    score: float


@dataclass(slots=True)
class _Group:
    """The episodes of one task and outcome, each with its slots."""

    label: int
    members: int = 0
    slots: dict[int, Slots] = field(default_factory=dict)


class MatchIndex:
    """Members with the same content key share one vector, so a repeated moment costs no search time.

    A member packs its episode's sequence number and its step. Most slots have one, and need no list.
    """

    def __init__(self, traces: Mapping[int, Trace]) -> None:
        self._traces = traces
        self._slots = KeySlots()
        self._vectors = VectorIndex(EMBEDDING_SIZE, _EFFORT)
        self._sole_members = np.zeros(0, np.int64)
        self._members: dict[int, dict[int, list[int]]] = {}
        """By slot and label, where a slot has had several."""
        self._groups: dict[_Kind, _Group] = {}
        self._spare_labels: list[int] = []

    def add(self, trace: Trace, keys: Keys, first_step: int, vectors: Array) -> None:
        if (group := self._groups.get(kind := (trace.task, trace.success))) is None:
            group = self._groups[kind] = _Group(
                self._spare_labels.pop() if self._spare_labels else self._label_count()
            )
        label, first = group.label, (trace.seq << _STEP_BITS) + first_step
        slots, new = self._slots.retain(keys)
        group.slots[trace.seq] = slots
        group.members += len(slots)
        if len(new):
            fresh = slots.take(new)
            self._vectors.add(fresh, vectors.take(new, axis=0), label)
            self._sole_members = with_room(self._sole_members, len(self._slots))
            self._sole_members[fresh] = new.astype(np.int64) + first
        if len(new) < len(keys):
            founders = set(new.tolist())
            for row, slot in enumerate(slots.tolist()):
                if row not in founders:
                    self._join(slot, label, first + row)

    def _join(self, slot: int, label: int, member: int) -> None:
        if (by_label := self._members.get(slot)) is None:
            by_label = self._members[slot] = self._members_of(slot)
        if label in by_label:
            by_label[label].append(member)
        else:
            by_label[label] = [member]
            self._vectors.labels[slot] = _MIXED

    def _members_of(self, slot: int) -> dict[int, list[int]]:
        return self._members.get(slot) or {self._vectors.labels.item(slot): [self._sole_members.item(slot)]}

    def remove(self, trace: Trace, first_step: int) -> None:
        group = self._groups[trace.task, trace.success]
        slots, label = group.slots.pop(trace.seq), group.label
        group.members -= len(slots)
        if not group.members:
            del self._groups[trace.task, trace.success]
            self._spare_labels.append(label)
        for member, slot in enumerate(slots.tolist(), (trace.seq << _STEP_BITS) + first_step):
            if by_label := self._members.get(slot):
                by_label[label].remove(member)
                if not by_label[label]:
                    del by_label[label]
                if not by_label:
                    del self._members[slot]
        self._vectors.remove(self._slots.release(slots))

    def _label_count(self) -> int:
        return _MIXED + 1 + len(self._groups) + len(self._spare_labels)

    def settle(self) -> None:
        self._vectors.settle()

    def vectors(self, trace: Trace) -> Array:
        vectors: Array = self._vectors.vectors[self._groups[trace.task, trace.success].slots[trace.seq]]
        return vectors

    def search(self, embedding: Array, query: Selection) -> list[Hit]:
        """The k best, newest first among equals. Fewer only when fewer pass the filters."""
        groups = self._allowed(query)
        if groups == []:
            return []
        allowed = None if groups is None else {group.label for group in groups}
        width, nearest = query.k, self._searcher(groups)
        while True:
            slots, cosines = nearest(embedding, width)
            ranked = self._rank(slots, cosines, allowed, query)
            # A slot that was not looked at scores no more than the last one that was.
            if len(slots) < width or (len(ranked) == query.k and ranked[-1][0] >= cosines[-1]):
                return [
                    Hit(self._traces[member >> _STEP_BITS], member % (1 << _STEP_BITS), score)
                    for score, member in ranked
                ]
            width *= 6

    def _allowed(self, query: Selection) -> list[_Group] | None:
        """The groups that pass the filters, or None for all."""
        if query.task is None and query.success is None:
            return None
        outcomes = (True, False) if query.success is None else (query.success,)
        kinds = self._groups if query.task is None else [(query.task, outcome) for outcome in outcomes]
        groups = [self._groups[kind] for kind in kinds if kind[1] in outcomes and kind in self._groups]
        return None if len(groups) == len(self._groups) else groups

    def _searcher(self, groups: list[_Group] | None) -> Callable[[Array, int], tuple[list[int], list[float]]]:
        if groups is None:
            return functools.partial(self._vectors.nearest, wanted=ANY)
        if _FEW * sum(group.members for group in groups) < len(self._slots):
            among = np.unique(np.concatenate([slots for group in groups for slots in group.slots.values()]))
            return functools.partial(self._vectors.nearest_among, among=among)
        wanted = np.zeros(self._label_count(), np.bool_)
        wanted[[_MIXED, *[group.label for group in groups]]] = True
        return functools.partial(self._vectors.nearest, wanted=wanted)

    def _rank(
        self, slots: list[int], cosines: list[float], allowed: set[int] | None, query: Selection
    ) -> list[tuple[float, int]]:
        scored: list[tuple[float, int]] = []
        for slot, cosine in zip(slots, cosines, strict=True):
            for label, members in self._members_of(slot).items():
                if allowed is not None and label not in allowed:
                    continue
                if query.reuse:
                    scored += self._penalised(members, cosine, query)
                else:
                    scored += [(cosine, member) for member in members[-query.k :]]
        return sorted(scored, reverse=True)[: query.k]

    def _penalised(self, members: list[int], cosine: float, query: Selection) -> Iterator[tuple[float, int]]:
        """Members from the newest back, until k of them have had no penalty."""
        wanted = query.k
        for member in reversed(members):
            uses = query.reuse.get(self._traces[member >> _STEP_BITS].id, 0.0)
            yield cosine - query.reuse_penalty * math.log1p(uses), member
            wanted -= not uses
            if not wanted:
                return
