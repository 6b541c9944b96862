"""The best remembered route to a termination, joining one task's episodes through equal states."""

import math
from collections import deque
from collections.abc import Iterable, Iterator

import msgspec

from setle.limits import DISCOUNT
from setle_memory.core.trace import Trace

# Smaller relative gains are not passed on. It is far below one step's discount, and it ends the laps
# round a cycle that pays.
_TOLERANCE = 1e-4


class _Move(msgspec.Struct, gc=False):
    """`target` is None where the step terminated its episode."""

    source: int
    action: int | None
    target: int | None
    reward: float
    count: int = 1


class _Place(msgspec.Struct, gc=False):
    """`way_out` first showed a route from here. A cycle that pays would keep its value without any."""

    value: float = -math.inf
    way_out: _Move | None = None
    leaving: tuple[_Move, ...] = ()
    arriving: tuple[_Move, ...] = ()


class Routes:
    """Holds, for every state, the best discounted return over remembered moves.

    Values only rise as episodes come, so each one passes its gains backwards and touches nothing else.
    """

    def __init__(self) -> None:
        self._places: dict[int, _Place] = {}

    def __bool__(self) -> bool:
        return bool(self._places)

    def has_any(self, state_keys: Iterable[int]) -> bool:
        return not self._places.keys().isdisjoint(state_keys)

    def best_by_action(self, state_key: int) -> Iterator[tuple[int | None, float]]:
        """The value of each move from a state that leads to a termination. An action may come twice."""
        if (place := self._places.get(state_key)) is not None and place.value > -math.inf:
            for move in place.leaving:
                if (value := self._value(move)) > -math.inf:
                    yield move.action, value

    def add(self, trace: Trace) -> None:
        new = []
        for move in _moves(trace):
            if known := self._find(move):
                known.count += 1
                continue
            self._place(move.source).leaving += (move,)
            if move.target is not None:
                self._place(move.target).arriving += (move,)
            new.append(move)
        self._spread(reversed(new))

    def remove(self, trace: Trace) -> None:
        gone = []
        for move in filter(None, map(self._find, _moves(trace))):
            move.count -= 1
            if not move.count:
                gone.append(move)
        doubted = self._resting_on(gone)
        for key in {key for move in gone for key in (move.source, move.target) if key is not None}:
            place = self._places[key]
            place.leaving = tuple(move for move in place.leaving if move.count)
            place.arriving = tuple(move for move in place.arriving if move.count)
            if not place.leaving and not place.arriving:
                del self._places[key]
        for place in doubted:
            place.value = -math.inf
        self._spread([move for place in doubted for move in place.leaving])

    def _resting_on(self, moves: list[_Move]) -> list[_Place]:
        """The places whose value may have come through one of these moves."""
        found: dict[int, _Place] = {}
        waiting = list(moves)
        while waiting:
            move = waiting.pop()
            place = self._places[move.source]
            rests = move is place.way_out or self._value(move) >= place.value
            if rests and move.source not in found and place.value > -math.inf:
                found[move.source] = place
                waiting += place.arriving
        return list(found.values())

    def _spread(self, moves: Iterable[_Move]) -> None:
        raised: deque[int] = deque()
        waiting: set[int] = set()
        while True:
            for move in moves:
                place, value = self._places[move.source], self._value(move)
                if value - _TOLERANCE * abs(value) > place.value:
                    if place.value == -math.inf:
                        place.way_out = move
                    place.value = value
                    if move.source not in waiting:
                        waiting.add(move.source)
                        raised.append(move.source)
            if not raised:
                return
            waiting.remove(key := raised.popleft())
            moves = self._places[key].arriving

    def _value(self, move: _Move) -> float:
        return move.reward + (0.0 if move.target is None else DISCOUNT * self._places[move.target].value)

    def _place(self, key: int) -> _Place:
        if (place := self._places.get(key)) is None:
            place = self._places[key] = _Place()
        return place

    def _find(self, move: _Move) -> _Move | None:
        if (place := self._places.get(move.source)) is not None:
            for known in place.leaving:
                if (
                    known.target == move.target
                    and known.action == move.action
                    and known.reward == move.reward
                ):
                    return known
        return None


def _moves(trace: Trace) -> Iterator[_Move]:
    keys, last = trace.state_keys, trace.steps - 1
    for step, (action, reward) in enumerate(zip(trace.actions, trace.rewards, strict=True)):
        yield _Move(keys[step], action, None if trace.terminated and step == last else keys[step + 1], reward)
