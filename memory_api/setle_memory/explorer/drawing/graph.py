"""A few steps of an episode as the layered graph of SETLE's Fig. 1."""

from collections import defaultdict
from statistics import fmean
from typing import NamedTuple

from setle_memory.explorer.stored import Stored

WIDTH, LEFT, RIGHT = 1120, 128, 1084
STEPS_SHOWN = 10
MOST_OBJECTS = 20

_WIDEST_STEP = 170
_WIDEST_OBJECT = 150
_TOP, _LAYER_GAP = 30, 78
# How far from its centre a node's edges end.
_REACH = {"episode": 15, "state": 16, "affordance": 12, "interaction": 12, "object": 19}


class Node(NamedTuple):
    """`place` counts an object from the left, and any other node by its step among those shown."""

    kind: str
    name: str | int
    x: float
    y: float
    place: int


class Edge(NamedTuple):
    relation: str
    path: str
    step: int
    object: Node | None


class Graph(NamedTuple):
    """`hidden` counts the objects that found no room."""

    steps: range
    height: int
    layers: dict[str, int]
    nodes: list[Node]
    edges: list[Edge]
    hidden: int


def steps_around(step: int, total: int) -> range:
    """The last part reaches back, so that every part of a long episode is full."""
    start = max(0, min(step - step % STEPS_SHOWN, total - STEPS_SHOWN))
    return range(start, min(start + STEPS_SHOWN, total))


def spaced(count: int, widest: float) -> list[float]:
    """Evenly along a layer, about its middle."""
    pitch = min(widest, (RIGHT - LEFT) / max(count - 1, 1))
    return [round((LEFT + RIGHT) / 2 + (index - (count - 1) / 2) * pitch, 1) for index in range(count)]


def curve(x: float, y: float, to_x: float, to_y: float) -> str:
    bend = (to_y - y) * 0.55
    return f"M{x:.1f} {y}C{x:.1f} {y + bend:.1f} {to_x:.1f} {to_y - bend:.1f} {to_x:.1f} {to_y}"


def set_graph(stored: Stored, steps: range, marked: str | None) -> Graph:
    optional = {"interaction": stored.interactions, "object": stored.objects}
    kinds = [kind for kind in _REACH if optional.get(kind, True)]
    layers = {kind: _TOP + row * _LAYER_GAP + 30 * (kind == "object") for row, kind in enumerate(kinds)}
    xs = spaced(len(steps) + 1, _WIDEST_STEP)
    seen = [dict.fromkeys(stored.objects_at(state)) for state in range(steps.start, steps.stop + 1)]
    taking_part = [stored.participants_at(step) for step in steps]

    root = Node("episode", stored.episode.id, (LEFT + RIGHT) / 2, layers["episode"], 0)
    states = [Node("state", steps.start + at, x, layers["state"], at) for at, x in enumerate(xs)]
    affordances = [
        Node("affordance", step, (xs[at] + xs[at + 1]) / 2, layers["affordance"], at)
        for at, step in enumerate(steps)
    ]
    interactions = _interactions(stored, affordances, layers)
    objects, hidden = _objects(seen, taking_part, marked, layers)

    edges: list[Edge] = []

    def join(relation: str, source: Node, target: Node, step: int) -> None:
        ends = {node.kind: node for node in (source, target)}
        edges.append(Edge(relation, _path(source, target), step, ends.get("object")))

    for at, state in enumerate(states):
        join("has-state", root, state, at)
        for name in seen[at]:
            if name in objects:
                join("has-object", state, objects[name], at)
    for at, affordance in enumerate(affordances):
        join("influences", states[at], affordance, at)
        join("outcome", affordance, states[at + 1], at)
        if interaction := interactions.get(stored.interactions.get(steps[at], "")):
            join("produces", interaction, affordance, at)
        for name in taking_part[at]:
            if name in objects:
                join(
                    "contributes" if interaction else "takes-part",
                    objects[name],
                    interaction or affordance,
                    at,
                )
    nodes = [root, *states, *affordances, *interactions.values(), *objects.values()]
    return Graph(steps, max(layers.values()) + 48, layers, nodes, edges, hidden)


def _path(source: Node, target: Node) -> str:
    reach, to_reach = _REACH[source.kind], _REACH[target.kind]
    if {source.kind, target.kind} == {"state", "affordance"}:
        across, down = target.x - source.x, target.y - source.y
        length = (across**2 + down**2) ** 0.5
        start, end = reach / length, 1 - (to_reach + 2) / length
        x, y = source.x, source.y
        return f"M{x + across * start:.1f} {y + down * start:.1f}L{x + across * end:.1f} {y + down * end:.1f}"
    sign = 1 if target.y > source.y else -1
    return curve(source.x, source.y + sign * reach, target.x, target.y - sign * to_reach)


def _interactions(stored: Stored, affordances: list[Node], layers: dict[str, int]) -> dict[str, Node]:
    """One that recurs is one shared node, under its first use."""
    nodes: dict[str, Node] = {}
    for at, affordance in enumerate(affordances):
        if name := stored.interactions.get(int(affordance.name)):
            nodes.setdefault(name, Node("interaction", name, affordance.x, layers["interaction"], at))
    return nodes


def _objects(
    seen: list[dict[str, None]], taking_part: list[list[str]], marked: str | None, layers: dict[str, int]
) -> tuple[dict[str, Node], int]:
    """Those that matter most, each near the steps that it takes part in, so that few edges cross."""
    shown_at: dict[str, list[int]] = defaultdict(list)
    part_at: dict[str, list[int]] = defaultdict(list)
    for found, names_by_step in ((shown_at, seen), (part_at, taking_part)):
        for at, names in enumerate(names_by_step):
            for name in names:
                found[name].append(at)
    ranked = sorted(shown_at, key=lambda name: (name != marked, -len(part_at[name]), -len(shown_at[name])))
    kept = sorted(ranked[:MOST_OBJECTS], key=lambda name: fmean(part_at[name] or shown_at[name]))
    xs = spaced(len(kept), _WIDEST_OBJECT)
    nodes = {
        name: Node("object", name, xs[place], layers["object"], place) for place, name in enumerate(kept)
    }
    return nodes, len(ranked) - len(kept)
