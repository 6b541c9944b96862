"""A whole episode in one strip, however long: its returns, rewards, actions and objects."""

import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from setle_memory.explorer.drawing.charts import COLOURS, bars, points, scaled
from setle_memory.explorer.drawing.graph import LEFT, RIGHT, STEPS_SHOWN
from setle_memory.explorer.stored import Stored

CHART_HEIGHT, LANE_HEIGHT = 28, 12

_MOST_COLUMNS = 480
_MOST_PARTS = 60
_MOST_LANES = 6


class Part(NamedTuple):
    steps: range
    x: float
    width: float


class Timeline(NamedTuple):
    """Paths are drawn from the top of their own lane. An action of None stands for all the rarer ones."""

    returns: str
    rewards: str
    reward_base: float
    largest_return: float
    largest_reward: float
    actions: list[tuple[int | None, str]]
    objects: list[tuple[str, str]]
    parts: list[Part]
    ticks: list[Part]
    shown: Part


def timeline(stored: Stored, shown: range, marked: str | None) -> Timeline:
    steps = stored.episode.steps
    total = len(steps)
    starts = np.arange(0, total, math.ceil(total / _MOST_COLUMNS))
    edges = LEFT + np.append(starts, total) * (RIGHT - LEFT) / total

    def part(span: range) -> Part:
        pitch = (RIGHT - LEFT) / total
        return Part(span, round(LEFT + span.start * pitch, 1), round(len(span) * pitch, 1))

    stride = STEPS_SHOWN * math.ceil(total / STEPS_SHOWN / _MOST_PARTS)
    parts = [part(range(start, min(start + stride, total))) for start in range(0, total, stride)]
    returns = np.asarray(stored.returns)[starts]
    rewards = np.add.reduceat([step.reward for step in steps], starts)
    return_base, return_heights = scaled(returns, CHART_HEIGHT)
    reward_base, reward_heights = scaled(rewards, CHART_HEIGHT)
    return Timeline(
        points([LEFT, *edges.repeat(2)[1:-1], RIGHT], return_base - np.pad(return_heights.repeat(2), 1)),
        bars(edges[:-1], max(2, (edges[1] - edges[0]) * 0.9), reward_base, reward_heights),
        reward_base,
        float(max(returns, key=abs)),
        float(max(rewards, key=abs)),
        _action_lanes([steps[start].action for start in starts.tolist()], edges),
        _object_lanes(stored, starts, edges, marked),
        parts,
        parts[:: math.ceil(len(parts) / 12)],
        part(shown),
    )


def _runs(present: Any, edges: Any) -> str:
    """One box for each run of columns."""
    turns = edges[np.flatnonzero(np.diff(present, prepend=False, append=False))].reshape(-1, 2)
    return "".join(f"M{start:.1f} 0H{end:.1f}v{LANE_HEIGHT}H{start:.1f}z" for start, end in turns)


def _action_lanes(actions: list[int | None], edges: Any) -> list[tuple[int | None, str]]:
    counts = Counter(action for action in actions if action is not None)
    named = sorted(action for action, _ in counts.most_common(COLOURS - (len(counts) > COLOURS)))
    lanes: list[tuple[int | None, str]] = [
        (action, _runs([taken == action for taken in actions], edges)) for action in named
    ]
    if len(counts) > COLOURS:
        lanes.append((None, _runs([taken in counts and taken not in named for taken in actions], edges)))
    return lanes


def _object_lanes(stored: Stored, starts: Any, edges: Any, marked: str | None) -> list[tuple[str, str]]:
    """Objects that come and go say most, so those in sight for about half of the time are chosen."""
    if not stored.objects:
        return []
    columns = starts.searchsorted(stored.state_of_sighting, "right") - 1
    nodes, columns = np.divmod(np.unique(stored.links * len(starts) + columns), len(starts))
    dullness = np.abs(np.bincount(nodes) / len(starts) - 0.5)
    if marked in stored.objects:
        dullness[stored.objects.index(marked)] = -1
    chosen = sorted(
        np.argsort(dullness, kind="stable")[:_MOST_LANES], key=lambda node: columns[nodes == node][0]
    )
    every = np.arange(len(starts))
    return [(stored.objects[node], _runs(np.isin(every, columns[nodes == node]), edges)) for node in chosen]
