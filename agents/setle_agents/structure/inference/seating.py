"""Every way to seat one more context, of which the best are kept.

A seat is one link of one chain for one context, and a hypothesis is the table of each seat. A table is named
after the seat that opened it. A new context has no data, so a child scores its parent's score plus the prior.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from setle_agents.structure.inference.likelihood import IMPOSSIBLE
from setle_encoder.compiling import Floats, Ints, kernel

Tables = NDArray[np.int32]

NO_SEAT = -1
NEVER_SHARED = 1e30  # stands for an infinite alpha


class Seats(NamedTuple):
    """For each seat: its CRP, the seat whose table picks the restaurant, and whether it starts a chain."""

    crps: Ints
    owners: Ints
    leading: Ints


class _Walk(NamedTuple):
    """A depth-first walk. At each new seat: the tables on offer, the score with each, and the next to try."""

    tables: Ints
    scores: Floats
    offered: Ints
    tried: Ints
    customers: Ints
    opened: Ints


class _Best(NamedTuple):
    """A heap with the worst score first. `places` index the other arrays."""

    scores: Floats
    places: Ints
    births: Ints
    parents: Ints
    tables: Tables


def best_children(
    parents: Tables, scores: Floats, seats: Seats, alphas: Floats, most: int
) -> tuple[Ints, Tables, Floats]:
    """Each child's parent, new tables and score, in order of birth. `alphas` has one entry for each new seat."""
    depth, total = len(alphas), len(seats.crps)
    if not depth:
        return np.arange(len(scores)), parents[:, :0], scores
    walk = _Walk(
        np.empty((depth, total), np.int64),
        np.empty((depth, total)),
        *(np.empty(size, np.int64) for size in (depth, depth, total, total)),
    )
    best = _Best(
        np.full(most, IMPOSSIBLE),
        np.arange(most),
        np.empty(most, np.int64),
        np.empty(most, np.int64),
        np.empty((most, depth), np.int32),
    )
    rows = np.zeros((len(parents), total), np.int32)
    rows[:, :-depth] = parents
    _search(rows, scores, seats, alphas, walk, best)
    filled = np.flatnonzero(best.scores > IMPOSSIBLE)
    filled = filled[np.argsort(best.births[best.places[filled]])]
    places = best.places[filled]
    return best.parents[places], best.tables[places], best.scores[filled]


@kernel
def _search(rows: Tables, scores: Floats, seats: Seats, alphas: Floats, walk: _Walk, best: _Best) -> None:
    first, births = rows.shape[1] - len(alphas), 0
    for parent in range(len(rows)):
        row = rows[parent]
        opened = _count_customers(row, seats, first, walk)
        level, score, arriving = 0, scores[parent], True
        while level >= 0:
            seat = first + level
            if arriving:
                _offer(row, seats, seat, alphas[level], score, walk, level, opened)
            else:
                walk.customers[row[seat]] -= _is_customer(row, seats, seat)
            arriving, choice = False, walk.tried[level]
            if choice == walk.offered[level]:
                level -= 1
                continue
            walk.tried[level] += 1
            row[seat], score = walk.tables[level, choice], walk.scores[level, choice]
            walk.customers[row[seat]] += _is_customer(row, seats, seat)
            if score <= best.scores[0]:  # later seats can only lower it
                continue
            if level < len(alphas) - 1:
                level, arriving = level + 1, True
            else:
                births += 1
                _keep(best, score, births, parent, row[first:])


@kernel
def _is_customer(row: Tables, seats: Seats, seat: int) -> bool:
    """Beyond a chain's first restaurant, the customers are tables and not contexts."""
    return bool(seats.leading[seat] or row[seat - 1] == seat - 1)


@kernel
def _count_customers(row: Tables, seats: Seats, first: int, walk: _Walk) -> int:
    """Also lists the tables that are open or may open, and gives their number."""
    opened = 0
    for seat in range(len(row)):
        walk.customers[seat] = 0
        if seat < first:
            walk.customers[row[seat]] += _is_customer(row, seats, seat)
        if seat >= first or row[seat] == seat:
            walk.opened[opened] = seat
            opened += 1
    return opened


@kernel
def _restaurant(row: Tables, seats: Seats, seat: int) -> int:
    return NO_SEAT if seats.owners[seat] == NO_SEAT else int(row[seats.owners[seat]])


@kernel
def _offer(
    row: Tables, seats: Seats, seat: int, alpha: float, score: float, walk: _Walk, level: int, opened: int
) -> None:
    """Existing tables, oldest first, and then a new one."""
    tables, scores = walk.tables[level], walk.scores[level]
    walk.tried[level] = 0
    if not _is_customer(row, seats, seat):  # it follows the table that it joined
        tables[0], scores[0], walk.offered[level] = row[row[seat - 1] + 1], score, 1
        return
    offered, seated, restaurant = 0, 0, _restaurant(row, seats, seat)
    for table in walk.opened[: opened if alpha < NEVER_SHARED else 0]:
        same_crp = seats.crps[table] == seats.crps[seat]
        if same_crp and walk.customers[table] and _restaurant(row, seats, table) == restaurant:
            tables[offered] = table
            offered += 1
            seated += walk.customers[table]
    for choice in range(offered):
        scores[choice] = score + math.log(walk.customers[tables[choice]] / (seated + alpha))
    if not seated or alpha > 0:
        tables[offered], scores[offered] = (
            seat,
            score + (math.log(alpha / (seated + alpha)) if seated else 0.0),
        )
        offered += 1
    walk.offered[level] = offered


@kernel
def _keep(best: _Best, score: float, birth: int, parent: int, tables: Tables) -> None:
    """In place of the worst."""
    place = best.places[0]
    best.births[place], best.parents[place] = birth, parent
    for level in range(len(tables)):
        best.tables[place, level] = tables[level]
    node, size = 0, len(best.scores)
    while 2 * node + 1 < size:
        left, right = 2 * node + 1, min(2 * node + 2, size - 1)
        child = right if best.scores[right] < best.scores[left] else left
        if best.scores[child] >= score:
            break
        best.scores[node], best.places[node] = best.scores[child], best.places[child]
        node = child
    best.scores[node], best.places[node] = score, place
