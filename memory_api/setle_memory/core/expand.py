"""From hits to an answer: the matches, their next steps, and the nodes that the window lacks."""

import itertools
from collections.abc import Iterator

import numpy as np

from setle.answers import Edge, Match, NextStep, Node
from setle.checks import Array
from setle.queries import Level
from setle.records import PerceiverSpec, Window
from setle_memory.core.arrays import unit_rows
from setle_memory.core.index.match_index import Hit
from setle_memory.core.shared_nodes import NodeTable
from setle_memory.core.trace import Trace

_ROUNDING = 1e-6  # a vector's cosine with itself can come out just under 1
_COSINES_AT_ONCE = 2**23  # a long window against many matches would otherwise take gigabytes


def following(hit: Hit, level: Level, next_steps: int) -> range:
    start = hit.step if level == "moment" else 0
    return range(start, min(start + next_steps, hit.trace.steps))


def as_match(hit: Hit, level: Level, next_steps: int, objects: NodeTable) -> Match:
    trace, step, score = hit
    return Match(
        trace.id,
        step,
        score,
        trace.task,
        trace.success,
        trace.returns[step if level == "moment" else 0],
        tuple([_next_step(trace, index, objects) for index in following(hit, level, next_steps)])
        if next_steps
        else (),
    )


def _next_step(trace: Trace, step: int, objects: NodeTable) -> NextStep:
    rows = slice(trace.offsets[step], trace.offsets[step + 1])
    return NextStep(
        trace.actions[step],
        trace.params[step],
        trace.rewards[step],
        trace.returns[step],
        objects.names(trace.object_slots[rows]),
        trace.positions[rows].tolist(),
    )


def candidate_nodes(
    window: Window,
    hits: list[Hit],
    level: Level,
    most: int,
    objects: NodeTable,
    interactions: NodeTable,
    perceiver: PerceiverSpec,
) -> list[Node]:
    """Up to `most` nodes (SETLE Algorithm 2, line 6): objects, then interactions, then affordances.

    A moment gives the nodes of its last state and of the step taken there. An episode gives all of its
    nodes, each object with the edges of the first state that shows it. Each episode's best-paid step
    keeps a place, in up to a quarter of `most`, as it is what tells a success from a failure.
    """
    if not most or not hits:
        return []
    spans = [(hit.trace, range(hit.step if level == "moment" else 0, hit.step + 1)) for hit in hits]
    seen = [state.objects.features for state in window.states if len(state.objects.features)]
    nodes = _object_nodes(spans, seen, most, objects, interactions, perceiver.object_threshold)
    felt = [step.interaction[None] for step in window.steps if step.interaction is not None]
    nodes += _interaction_nodes(spans, felt, interactions, perceiver.interaction_threshold)
    nodes = nodes[: most - (min(len(hits), most // 4) if level == "episode" else 0)]
    return [*nodes, *itertools.islice(_affordance_nodes(spans), most - len(nodes))]


_Spans = list[tuple[Trace, range]]


def _lacking(table: NodeTable, slots: list[int], present: list[Array], threshold: float) -> dict[int, Array]:
    """The features of those slots that no vector of the window would join."""
    features = table.features.take(slots, axis=0)
    if not present:
        return dict(zip(slots, features, strict=True))
    units = unit_rows(np.concatenate([features, *present]))
    stored, seen = units[: len(slots)], units[len(slots) :].T
    rows = 1 + _COSINES_AT_ONCE // seen.shape[1]
    joined: list[bool] = []
    for start in range(0, len(slots), rows):
        joined += (stored[start : start + rows].dot(seen).max(axis=1) >= threshold - _ROUNDING).tolist()
    return {slot: row for slot, row, found in zip(slots, features, joined, strict=True) if not found}


def _object_nodes(
    spans: _Spans, seen: list[Array], most: int, objects: NodeTable, interactions: NodeTable, threshold: float
) -> list[Node]:
    shown = [
        trace.shared_objects.tolist()  # each once, in order of appearance
        if len(span) > trace.steps
        else trace.object_slots[trace.offsets[span.start] : trace.offsets[span.stop]].tolist()
        for trace, span in spans
    ]
    if not (slots := list(dict.fromkeys(itertools.chain(*shown)))):
        return []
    lacking = _lacking(objects, slots, seen, threshold)
    nodes = {
        slot: Node(name, "object", [], features)
        for (slot, features), name in zip(lacking.items(), objects.names([*lacking][:most]), strict=False)
    }
    for match, (trace, span) in enumerate(spans):
        waiting = nodes.keys() & shown[match]
        for step in span:
            if not waiting:
                break
            start, stop = trace.offsets[step], trace.offsets[step + 1]
            here = trace.object_slots[start:stop].tolist()
            if waiting.isdisjoint(here):
                continue
            for slot, position in zip(here, trace.positions[start:stop].tolist(), strict=True):
                if slot in waiting:
                    nodes[slot].edges.append(Edge("HAS_OBJECT", match, step, position or None))
            for index in trace.participants[step] if step < trace.steps else ():
                if here[index] in waiting:
                    nodes[here[index]].edges.extend(_participation(trace, match, step, interactions))
            waiting.difference_update(here)
    return list(nodes.values())


def _participation(trace: Trace, match: int, step: int, interactions: NodeTable) -> Iterator[Edge]:
    yield Edge("TAKES_PART", match, step, None, _affordance_id(trace, step))
    if step in trace.interactions:
        yield Edge("CONTRIBUTES", match, step, None, interactions.name(trace.interactions[step]))


def _interaction_nodes(spans: _Spans, felt: list[Array], table: NodeTable, threshold: float) -> list[Node]:
    edges: dict[int, list[Edge]] = {}
    for match, (trace, span) in enumerate(spans):
        for step in span if trace.interactions else ():
            if step in trace.interactions:
                edge = Edge("PRODUCES", match, step, None, _affordance_id(trace, step))
                edges.setdefault(trace.interactions[step], []).append(edge)
    lacking = _lacking(table, list(edges), felt, threshold) if edges else {}
    return [
        Node(table.name(slot), "interaction", edges[slot], features) for slot, features in lacking.items()
    ]


def _affordance_nodes(spans: _Spans) -> Iterator[Node]:
    """Taken from each match in turn, so that a long episode cannot crowd out the others."""
    for steps in itertools.zip_longest(*[_by_reward(trace, span) for trace, span in spans]):
        for match, step in enumerate(steps):
            trace = spans[match][0]
            if step is not None:
                edges = [Edge("INFLUENCES", match, step)]
                name = _affordance_id(trace, step)
                yield Node(
                    name,
                    "affordance",
                    edges,
                    None,
                    trace.actions[step],
                    trace.params[step],
                    trace.rewards[step],
                )


def _by_reward(trace: Trace, span: range) -> list[int]:
    """The span's steps, the largest rewards and penalties first."""
    rewards = trace.rewards
    return sorted(range(span.start, min(span.stop, trace.steps)), key=lambda step: -abs(rewards[step]))


def _affordance_id(trace: Trace, step: int) -> str:
    return f"{trace.id}/{step}"
