"""Everything that the explorer reads from the core.

Agents recall meanwhile. So the lock is held only to copy references, as a stored trace never changes, and no
single numpy call covers every episode, as it would keep the interpreter from other threads.
"""

import bisect
import contextlib
import operator
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from setle.answers import EpisodeSummary, TaskInfo
from setle.checks import Array
from setle.errors import NotFound
from setle_memory.core.contents import Contents
from setle_memory.core.engine import Engine
from setle_memory.core.shared_nodes import NodeTable
from setle_memory.core.trace import Trace
from setle_memory.explorer.options import ListOptions, Options, Order, Pager
from setle_memory.explorer.stored import Stored

_CHUNK = 2048
_NODES_A_LOCK = 512
_VECTORS_A_LOCK = 64
_MOST_STEPS_FOR_PICTURES = 4000
_CHOICE_OF_EPISODES = 32

_SORT_KEYS: dict[Order, Callable[[Trace], float]] = {
    "longest": lambda trace: -trace.steps,
    "shortest": operator.attrgetter("steps"),
    "best": lambda trace: -trace.returns[0],
    "worst": lambda trace: trace.returns[0],
}


class Row(NamedTuple):
    summary: EpisodeSummary
    discounted_return: float


class Listing(NamedTuple):
    rows: list[Row]
    pager: Pager
    until: int | None


class SharedObject(NamedTuple):
    """`outcomes` counts its episodes by task and success."""

    features: Array
    outcomes: Counter[tuple[str, bool]]
    listing: Listing
    pictures: dict[str, str]


class Gallery(NamedTuple):
    """Objects with how many episodes show each, out of `episodes`."""

    objects: list[tuple[str, int]]
    episodes: int
    pager: Pager
    pictures: dict[str, str]


class Sample(NamedTuple):
    episodes: list[EpisodeSummary]
    embeddings: Array
    total: int


class Reader:
    """One namespace, as of now."""

    def __init__(self, engine: Engine, name: str) -> None:
        self.name = name
        self.namespace = engine.namespace(name)
        self.stats = self.namespace.stats()  # also catches up with other replicas

    @contextlib.contextmanager
    def _contents(self) -> Iterator[Contents]:
        replica = self.namespace.replica
        contents = replica.contents
        with replica.reading:
            yield contents

    def _traces(self) -> list[Trace]:
        with self._contents() as contents:
            return list(contents.traces.values())

    def tasks(self) -> list[TaskInfo]:
        """Not the namespace's own deep copy, which is slow for thousands of tasks: pages change nothing."""
        with self._contents() as contents:
            return contents.tasks()

    def outcomes(self, most: int) -> list[bool]:
        """Of up to `most` episodes, drawn at random, in the order stored."""
        return [trace.success for trace in _sample(self._traces(), most)]

    def outcomes_by_task(self, tasks: Iterable[str]) -> dict[str, list[bool]]:
        found: dict[str, list[bool]] = {task: [] for task in tasks}
        for trace in self._traces():
            if trace.task in found:
                found[trace.task].append(trace.success)
        return found

    def episodes(self, options: ListOptions, size: int) -> Listing:
        return _listing(self._traces(), options, size)

    def episode(self, episode_id: str) -> Stored:
        episode = self.namespace.get(episode_id)
        changed = NotFound(f"The episode {episode_id!r} was stored or deleted just now. Reload the page")
        with self._contents() as contents:
            trace = contents.traces.get(episode_id)
        counts = [len(state.objects) for state in episode.states]
        if trace is None or np.diff(trace.offsets).tolist() != counts:
            raise changed

        def names(table: NodeTable, slots: list[int]) -> Iterator[str]:
            for start in range(0, len(slots), _NODES_A_LOCK):
                with self._contents() as now:
                    if now.traces.get(episode_id) is not trace:  # its slots may be another's by now
                        raise changed
                    found = list(map(table.name, slots[start : start + _NODES_A_LOCK]))
                yield from found

        slots, steps = np.sort(trace.shared_objects), trace.interactions
        return Stored(
            episode,
            trace.returns,
            list(names(contents.objects, slots.tolist())),
            slots.searchsorted(trace.object_slots),
            np.asarray(trace.offsets, np.intp),
            dict(zip(steps, names(contents.interactions, list(steps.values())), strict=True)),
        )

    def episodes_left(self, episode_ids: Iterable[str]) -> Iterator[Stored]:
        """Those that nobody has deleted in the meantime."""
        for episode_id in dict.fromkeys(episode_ids):
            with contextlib.suppress(NotFound):
                yield self.episode(episode_id)

    def shared_object(self, node: str, options: ListOptions, size: int) -> SharedObject:
        with self._contents() as contents:
            if (slot := contents.objects.slot(node)) is None:
                raise NotFound(f"No object {node!r} in namespace {self.name!r}")
            features, traces = contents.objects.vector(node), self._traces()
        linked = [
            chunk[row] for chunk, slots, ends in _chunks(traces) for row in _owners(slots == slot, ends)
        ]
        outcomes = Counter(map(operator.attrgetter("task", "success"), linked))
        pictures = self._pictures([linked[-1], linked[0]], [node])
        return SharedObject(features, outcomes, _listing(linked, options, size), pictures)

    def commonest_objects(self, options: Options, size: int) -> Gallery:
        traces = _filtered(self._traces(), options)
        chunks = list(_chunks(traces))
        counts = np.zeros(max((slots.max(initial=0) for _, slots, _ in chunks), default=0) + 1, np.int64)
        for _, slots, _ in chunks:
            np.add.at(counts, slots, 1)
        pager = Pager.of(int(np.count_nonzero(counts)), size, options.page)
        shown = _ranked(-counts, pager.rows)
        with self._contents() as contents:
            table = contents.objects
            names = {slot: name for slot in shown if table.slot(name := table.name(slot)) == slot}
        pictures = self._pictures(_latest_users(chunks, shown, len(counts)), names.values())
        return Gallery(
            [(name, int(counts[slot])) for slot, name in names.items()], len(traces), pager, pictures
        )

    def _pictures(self, traces: Iterable[Trace], nodes: Collection[str]) -> dict[str, str]:
        """Pictures lie in the store with their episodes, and a page can afford to read only so many."""
        pictures: dict[str, str] = {}
        steps = 0
        for stored in self.episodes_left(trace.id for trace in traces):
            pictures = {node: stored.pictures[node] for node in nodes if node in stored.pictures} | pictures
            steps += len(stored.episode.steps)
            if len(pictures) == len(nodes) or steps > _MOST_STEPS_FOR_PICTURES:
                break
        return pictures

    def embeddings(self, options: Options, most: int, including: str | None) -> Sample:
        """Up to `most` episodes, drawn at random, under the active encoder."""
        traces = _filtered(self._traces(), options)
        wanted = _sample(traces, most)
        if including is not None:
            with self._contents() as contents:
                if (extra := contents.traces.get(including)) is None:
                    raise NotFound(f"No episode {including!r} in namespace {self.name!r}")
            wanted = [*(trace for trace in wanted if trace is not extra), extra]
        kept, vectors = [], []
        for start in range(0, len(wanted), _VECTORS_A_LOCK):
            with self._contents() as contents:
                embeddings = contents.embeddings[contents.active]
                for trace in wanted[start : start + _VECTORS_A_LOCK]:
                    # An episode from another replica arrives one log entry before its embedding.
                    if contents.traces.get(trace.id) is trace and trace.id in embeddings.episode_ids:
                        kept.append(trace)
                        vectors.append(np.array(embeddings.whole(trace)))
        return Sample([trace.summary() for trace in kept], np.array(vectors, np.float32), len(traces))


def _sample(traces: list[Trace], most: int) -> list[Trace]:
    """At random, and not at a stride, which agents that take turns would fall in step with."""
    if len(traces) <= most:
        return traces
    return [traces[row] for row in np.sort(np.random.default_rng(0).choice(len(traces), most, replace=False))]


def _filtered(traces: list[Trace], options: Options) -> list[Trace]:
    if (task := options.task) is not None:
        traces = [trace for trace in traces if trace.task == task]
    if (success := options.success) is not None:
        traces = [trace for trace in traces if trace.success == success]
    return traces


def _listing(traces: list[Trace], options: ListOptions, size: int) -> Listing:
    until = options.until or (traces[-1].seq if traces else None)
    if options.until:
        traces = traces[: bisect.bisect(traces, options.until, key=operator.attrgetter("seq"))]
    traces = _filtered(traces, options)
    if part := (options.id or "").strip():
        traces = [trace for trace in traces if part in trace.id]
    if options.order != "oldest":
        traces = traces[::-1]
    pager = Pager.of(len(traces), size, options.page)
    if key := _SORT_KEYS.get(options.order):
        shown = [traces[row] for row in _ranked(np.array(list(map(key, traces))), pager.rows)]
    else:
        shown = traces[pager.rows]
    return Listing([Row(trace.summary(), trace.returns[0]) for trace in shown], pager, until)


def _ranked(keys: NDArray[Any], rows: slice) -> list[int]:
    """These rows of a stable argsort, without sorting what comes after them."""
    if not rows.stop:
        return []
    bound = np.partition(keys, rows.stop - 1)[rows.stop - 1]
    before = np.flatnonzero(keys < bound)
    tied = np.flatnonzero(keys == bound)[: rows.stop - len(before)]
    ranked: list[int] = np.concatenate([before[np.argsort(keys[before], kind="stable")], tied])[rows].tolist()
    return ranked


_Chunk = tuple[list[Trace], NDArray[np.intp], NDArray[np.intp]]
"""Some traces, the object slots of each in turn, and where each trace's slots end."""


def _chunks(traces: list[Trace]) -> Iterator[_Chunk]:
    for start in range(0, len(traces), _CHUNK):
        chunk = traces[start : start + _CHUNK]
        slots = [trace.shared_objects for trace in chunk]
        yield chunk, np.concatenate(slots), np.cumsum(list(map(len, slots)))


def _owners(hits: NDArray[np.bool_], ends: NDArray[np.intp]) -> list[int]:
    rows: list[int] = ends.searchsorted(np.flatnonzero(hits), "right").tolist()
    return rows


def _latest_users(chunks: Sequence[_Chunk], slots: list[int], slot_count: int) -> Iterator[Trace]:
    """Recent episodes, and short ones where there is a choice, that between them show all of these objects."""
    missing = np.zeros(slot_count, bool)
    missing[slots] = True
    for chunk, used, ends in reversed(chunks):
        while (hits := missing[used]).any():
            latest = [chunk[row] for row in _owners(hits, ends)[-_CHOICE_OF_EPISODES:]]
            trace = min(reversed(latest), key=operator.attrgetter("steps"))
            missing[trace.shared_objects] = False
            yield trace
