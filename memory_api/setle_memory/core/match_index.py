"""Top-k search over moments or episodes, with filters and the reuse penalty."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from setle.checks import Array
from setle.queries import Selection
from setle_encoder.hosting import EMBEDDING_SIZE
from setle_memory.core.trace import Trace
from setle_memory.core.vector_index import Effort, Slots, VectorIndex

_EFFORT = Effort(exact_limit=16_384, connectivity=16, build=64, search=96)
_WIDEST_GRAPH_SEARCH = 512
_STEP_BITS = 20


class Hit(NamedTuple):
    trace: Trace
    step: int
    score: float


class _Group:
    """The members of one task and outcome. A member packs its episode's sequence number and its step."""

    def __init__(self) -> None:
        self.members: dict[int, list[int]] = {}
        self.cached_slots: Slots | None = None

    def slots(self) -> Slots:
        if self.cached_slots is None:
            self.cached_slots = np.fromiter(self.members, np.intp, len(self.members))
        return self.cached_slots


class MatchIndex:
    """Members with the same content key share one vector: duplicates would ruin HNSW's recall."""

    def __init__(self, traces: Mapping[int, Trace]) -> None:
        self.vectors = VectorIndex(EMBEDDING_SIZE, _EFFORT)
        self._traces = traces
        self._slots: dict[int, int] = {}
        self._groups: dict[tuple[str, bool], _Group] = {}
        self._groups_at: dict[int, tuple[_Group, ...]] = {}

    def add(self, trace: Trace, keys: Sequence[int], first_step: int, vectors: Array) -> None:
        new = {key: row for row, key in enumerate(keys) if key not in self._slots}
        self._slots.update(zip(new, self.vectors.add(vectors[list(new.values())]), strict=True))
        group = self._groups.setdefault((trace.task, trace.success), _Group())
        alone = (group,)
        for member, key in enumerate(keys, (trace.seq << _STEP_BITS) + first_step):
            slot = self._slots[key]
            if slot in group.members:
                group.members[slot].append(member)
            else:
                group.members[slot], group.cached_slots = [member], None
                self._groups_at[slot] = self._groups_at.get(slot, ()) + alone

    def remove(self, trace: Trace, keys: Sequence[int], first_step: int) -> None:
        group = self._groups[trace.task, trace.success]
        for member, key in enumerate(keys, (trace.seq << _STEP_BITS) + first_step):
            slot = self._slots[key]
            group.members[slot].remove(member)
            if group.members[slot]:
                continue
            del group.members[slot]
            group.cached_slots = None
            self._groups_at[slot] = tuple(other for other in self._groups_at[slot] if other is not group)
            if not self._groups_at[slot]:
                del self._groups_at[slot], self._slots[key]
                self.vectors.remove(slot)
        if not group.members:
            del self._groups[trace.task, trace.success]

    def search(self, embedding: Array, query: Selection) -> list[Hit]:
        """The k best, newest first among equals. Fewer only when fewer pass the filters."""
        allowed = self._allowed(query)
        among = None
        if allowed is not None and sum(len(group.members) for group in allowed) <= _EFFORT.exact_limit:
            among = _slots_of(allowed)
        width = query.k
        while True:
            slots, cosines = self.vectors.nearest(embedding, width, among)
            ranked = self._rank(slots, cosines, allowed, query)
            # A slot that was not looked at scores no more than the last one that was.
            certain = len(ranked) == query.k and ranked[-1][0] >= cosines[-1]
            if certain or len(slots) >= len(self.vectors if among is None else among):
                return [
                    Hit(self._traces[member >> _STEP_BITS], member % (1 << _STEP_BITS), score)
                    for score, member in ranked
                ]
            width *= 4
            if among is None and width > _WIDEST_GRAPH_SEARCH:
                among = _slots_of(self._groups.values() if allowed is None else allowed)

    def _allowed(self, query: Selection) -> set[_Group] | None:
        """The groups that pass the filters, or None for all."""
        if query.task is None and query.success is None:
            return None
        outcomes = (True, False) if query.success is None else (query.success,)
        names = self._groups if query.task is None else [(query.task, outcome) for outcome in outcomes]
        allowed = {self._groups[name] for name in names if name[1] in outcomes and name in self._groups}
        return None if len(allowed) == len(self._groups) else allowed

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


def _slots_of(groups: Iterable[_Group]) -> Slots:
    parts = [group.slots() for group in groups]
    if len(parts) <= 1:
        return parts[0] if parts else np.empty(0, np.intp)
    joined = np.concatenate(parts)
    present = np.zeros(joined.max() + 1, bool)
    present[joined] = True
    return np.flatnonzero(present)
