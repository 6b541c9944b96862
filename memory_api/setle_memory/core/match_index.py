"""Top-k search over moments or episodes, with filters and the reuse penalty."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from setle.checks import Array
from setle.queries import Selection
from setle_encoder.hosting import EMBEDDING_SIZE
from setle_memory.core.trace import Trace
from setle_memory.core.vector_index import FREE, VectorIndex, Wanted

_MARGIN = 1.3
_STEP_BITS = 20
# A slot's label is that of its one group, or this, which every filter lets through to be looked at.
_SEVERAL = 1


class Hit(NamedTuple):
    trace: Trace
    step: int
    score: float


class _Group:
    """The members of one task and outcome. A member packs its episode's sequence number and its step."""

    def __init__(self, label: int) -> None:
        self.label = label
        self.alone = (self,)
        self.members: dict[int, list[int]] = {}


class MatchIndex:
    """Members with the same content key share one vector, so a repeated moment costs no search time."""

    def __init__(self, traces: Mapping[int, Trace]) -> None:
        self._vectors = VectorIndex(EMBEDDING_SIZE, _MARGIN)
        self._traces = traces
        self._slots: dict[int, int] = {}
        self._groups: dict[tuple[str, bool], _Group] = {}
        self._groups_at: dict[int, tuple[_Group, ...]] = {}
        self._every_label: Wanted = np.array([False, True])

    def add(self, trace: Trace, keys: Sequence[int], first_step: int, vectors: Array) -> None:
        if (group := self._groups.get((trace.task, trace.success))) is None:
            group = self._groups[trace.task, trace.success] = _Group(len(self._every_label))
            self._every_label = np.arange(group.label + 1) != FREE
        new = {key: row for row, key in enumerate(keys) if key not in self._slots}
        self._slots.update(zip(new, self._vectors.add(vectors[list(new.values())], group.label), strict=True))
        for member, key in enumerate(keys, (trace.seq << _STEP_BITS) + first_step):
            slot = self._slots[key]
            if slot in group.members:
                group.members[slot].append(member)
                continue
            group.members[slot] = [member]
            self._groups_at[slot] = groups = self._groups_at.get(slot, ()) + group.alone
            if len(groups) > 1:
                self._vectors.labels[slot] = _SEVERAL

    def remove(self, trace: Trace, keys: Sequence[int], first_step: int) -> None:
        group = self._groups[trace.task, trace.success]
        for member, key in enumerate(keys, (trace.seq << _STEP_BITS) + first_step):
            slot = self._slots[key]
            group.members[slot].remove(member)
            if group.members[slot]:
                continue
            del group.members[slot]
            self._groups_at[slot] = tuple(other for other in self._groups_at[slot] if other is not group)
            if not self._groups_at[slot]:
                del self._groups_at[slot], self._slots[key]
                self._vectors.remove(slot)

    def vector(self, key: int) -> Array:
        vector: Array = self._vectors.vectors[self._slots[key]].copy()
        return vector

    def search(self, embedding: Array, query: Selection) -> list[Hit]:
        """The k best, newest first among equals. Fewer only when fewer pass the filters."""
        allowed, wanted = self._allowed(query), self._every_label
        if allowed is not None:
            if not any(group.members for group in allowed):
                return []
            wanted = np.zeros_like(wanted)
            wanted[[_SEVERAL, *[group.label for group in allowed]]] = True
        width = query.k
        while True:
            slots, cosines = self._vectors.nearest(embedding, width, wanted)
            ranked = self._rank(slots, cosines, allowed, query)
            # A slot that was not looked at scores no more than the last one that was.
            if len(slots) < width or (len(ranked) == query.k and ranked[-1][0] >= cosines[-1]):
                return [
                    Hit(self._traces[member >> _STEP_BITS], member % (1 << _STEP_BITS), score)
                    for score, member in ranked
                ]
            width *= 6

    def _allowed(self, query: Selection) -> set[_Group] | None:
        """The groups that pass the filters, or None for all."""
        if query.task is None and query.success is None:
            return None
        outcomes = (True, False) if query.success is None else (query.success,)
        names = self._groups if query.task is None else [(query.task, outcome) for outcome in outcomes]
        return {self._groups[name] for name in names if name[1] in outcomes and name in self._groups}

    def _rank(
        self, slots: list[int], cosines: list[float], allowed: set[_Group] | None, query: Selection
    ) -> list[tuple[float, int]]:
        scored: list[tuple[float, int]] = []
        for slot, cosine in zip(slots, cosines, strict=True):
            for group in self._groups_at[slot]:
                if allowed is not None and group not in allowed:
                    continue
                if query.reuse:
                    scored += self._penalised(group.members[slot], cosine, query)
                else:
                    scored += [(cosine, member) for member in group.members[slot][-query.k :]]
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
