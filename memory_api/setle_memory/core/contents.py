"""Everything that a namespace holds in RAM, kept up to date by applying its change log."""

import bisect
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, assert_never

import numpy as np

from setle.answers import EncoderInfo, EpisodePage, Stats, TaskInfo
from setle.capacity import UNLIMITED
from setle.queries import PageQuery
from setle.records import PerceiverSpec
from setle.sizes import Sizes
from setle_encoder.hosting import UNTRAINED
from setle_memory.core.affordances import AffordanceTable
from setle_memory.core.embeddings import Embeddings
from setle_memory.core.evidence import EvidenceTable, Keyed
from setle_memory.core.known_states import KnownStates
from setle_memory.core.shared_nodes import NodeTable
from setle_memory.core.trace import Trace
from setle_memory.stores import changes


class Contents:
    """Not thread-safe: the namespace holds a lock around it."""

    def __init__(self) -> None:
        self.seq = 0
        self.sizes = Sizes()
        self.perceiver: PerceiverSpec | None = None
        self.traces: dict[str, Trace] = {}
        self.objects = NodeTable()
        self.interactions = NodeTable()
        self.states = KnownStates()
        self.contexts = EvidenceTable()
        self.affordances = AffordanceTable()
        self.active = UNTRAINED
        self.previous: str | None = None
        self.searchable = {UNTRAINED}
        self.published: dict[str, dict[str, Any]] = {UNTRAINED: {}}
        self.clusters: dict[str, dict[str, Any]] = {}
        self.capacity = UNLIMITED
        self._by_seq: dict[int, Trace] = {}
        self._seqs: list[int] = []
        self._failed_seqs: list[int] = []
        self._outcomes: Counter[tuple[str, bool]] = Counter()
        self._steps = 0
        self.embeddings = {UNTRAINED: Embeddings(self._by_seq)}

    def apply(self, seq: int, change: changes.Change) -> None:
        if seq <= self.seq:
            return
        match change:
            case changes.Inserted():
                self._insert(seq, change)
            case changes.Embedded():
                if trace := self.traces.get(change.episode_id):
                    self.embeddings[change.encoder].add(trace, change)
            case changes.Deleted():
                self._delete(change.episode_id)
            case changes.Shaped():
                self.sizes, self.perceiver = change.sizes, change.perceiver
            case changes.Published():
                self.published[change.encoder] = change.metadata
                self.embeddings[change.encoder] = Embeddings(self._by_seq)
            case changes.Activated():
                self.previous, self.active = self.active, change.encoder
                self.searchable.add(change.encoder)
            case changes.Annotated():
                self.clusters[change.task] = change.clusters
            case changes.Limited():
                self.capacity = change.capacity
            case _:
                assert_never(change)
        self.seq = seq

    def settle(self) -> None:
        """After a run of entries. Readers may go on meanwhile, as it changes nothing that they can see."""
        self.objects.settle()
        self.interactions.settle()
        for embeddings in self.embeddings.values():
            for index in embeddings.levels.values():
                index.settle()

    def _insert(self, seq: int, entry: changes.Inserted) -> None:
        trace = Trace(seq, entry, self.objects, self.interactions)
        self.traces[trace.id] = self._by_seq[seq] = trace
        for seqs in self._lists_of(trace):
            seqs.append(seq)
        self._outcomes[trace.task, trace.success] += 1
        self._steps += trace.steps
        self.states.add(trace)
        self.contexts.add(trace.task, _by_context(trace))
        self.affordances.add(trace)

    def _delete(self, episode_id: str) -> None:
        # A reader that starts after the delete sees the tombstone alone.
        if (trace := self.traces.get(episode_id)) is None:
            return
        self.states.remove(trace)
        self.contexts.remove(trace.task, _by_context(trace))
        self.affordances.remove(trace)
        for embeddings in self.embeddings.values():
            embeddings.remove(trace)
        self.objects.release(trace.shared_objects)
        self.interactions.release(np.array([*set(trace.interactions.values())], np.int32))
        del self.traces[episode_id], self._by_seq[trace.seq]
        for seqs in self._lists_of(trace):
            del seqs[bisect.bisect_left(seqs, trace.seq)]
        self._outcomes[kind := (trace.task, trace.success)] -= 1
        if not self._outcomes[kind]:
            del self._outcomes[kind]
        self._steps -= trace.steps

    def _lists_of(self, trace: Trace) -> list[list[int]]:
        return [self._seqs] if trace.success else [self._seqs, self._failed_seqs]

    @property
    def moments(self) -> int:
        return self._steps + len(self.traces)

    def surplus(self) -> Iterator[str]:
        """The episodes to evict, in order."""
        if self.capacity.moments is None:
            return
        seqs: Iterable[int] = self._seqs
        if self.capacity.evict == "failures-first":
            seqs = itertools.chain(self._failed_seqs, (seq for seq in seqs if self._by_seq[seq].success))
        excess = self.moments - self.capacity.moments
        for seq in seqs:
            if excess <= 0:
                return
            if seq != self._seqs[-1]:
                excess -= self._by_seq[seq].steps + 1
                yield self._by_seq[seq].id

    def is_embedded(self, encoder: str) -> bool:
        """Safe without the lock: an episode is stored before it is embedded, and deleted after."""
        return len(self.embeddings[encoder].episode_ids) == len(self.traces)

    def unembedded(self, encoder: str) -> list[str]:
        done = self.embeddings[encoder].episode_ids
        return [] if self.is_embedded(encoder) else [key for key in self.traces if key not in done]

    def page(self, query: PageQuery) -> EpisodePage:
        if query.newest_first:
            start = len(self._seqs) if query.cursor is None else bisect.bisect_left(self._seqs, query.cursor)
            rows = range(start - 1, -1, -1)
        else:
            rows = range(bisect.bisect_right(self._seqs, query.cursor or 0), len(self._seqs))
        found: list[Trace] = []
        cursor = None
        for row in rows:
            trace = self._by_seq[self._seqs[row]]
            if query.task in (None, trace.task) and query.success in (None, trace.success):
                if len(found) == query.limit:
                    cursor = found[-1].seq
                    break
                found.append(trace)
        return EpisodePage([trace.summary() for trace in found], cursor)

    def tasks(self) -> list[TaskInfo]:
        counts = self._outcomes
        return [
            TaskInfo(
                task,
                counts[task, True] + counts[task, False],
                counts[task, True],
                self.clusters.get(task, {}),
            )
            for task in sorted({task for task, _ in counts} | self.clusters.keys())
        ]

    def encoders(self) -> list[EncoderInfo]:
        return [self.encoder(key) for key in self.published]

    def encoder(self, key: str) -> EncoderInfo:
        return EncoderInfo(
            key, key == self.active, self.published[key], key == self.previous, key in self.searchable
        )

    def stats(self) -> Stats:
        tasks = self.tasks()
        return Stats(
            episodes=len(self.traces),
            successes=sum(task.successes for task in tasks),
            steps=self._steps,
            moments=self.moments,
            objects=len(self.objects),
            interactions=len(self.interactions),
            tasks=len(tasks),
            encoder=self.active,
            sizes=self.sizes,
            perceiver=self.perceiver,
            capacity=self.capacity,
        )


def _by_context(trace: Trace) -> Keyed:
    return ((context, seen) for _, context, seen in trace.in_contexts())
