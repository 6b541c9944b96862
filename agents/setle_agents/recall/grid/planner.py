"""Breadth-first search over the map, for the most worthwhile thing within reach.

It keeps only states that are novel, as Iterated Width does (Lipovetzky and Geffner, 2012): first by pose
and context, and where that finds too little, by what has been altered on the map as well.
"""

import enum
from collections import deque
from collections.abc import Hashable
from typing import NamedTuple

from setle_agents.recall.grid.endings import Ending, FactsOf
from setle_agents.recall.grid.geometry import Cell, Pose
from setle_agents.recall.grid.rules import Rule, Rules
from setle_agents.recall.grid.survey import Survey, sighting

_SURE = 0.8
_PROMISING = 0.25
_UNSEEN_CELL = 0.5
_UNVISITED_CELL = 0.01
_MOST_STATES = 4000


class Aim(enum.IntEnum):
    """What a plan is for, best first."""

    SUCCESS = 0
    DISCOVERY = 1
    GAMBLE = 2
    LONG_SHOT = 3
    RETRY = 4


class Move(NamedTuple):
    """An action, and the pose and held kind that it is to be taken with."""

    pose: Pose
    held: int
    action: int


class Plan(NamedTuple):
    aim: Aim
    moves: deque[Move]


class _State(NamedTuple):
    pose: Pose
    held: int
    altered: dict[Cell, int]
    cost: int
    came_from: "tuple[_State, int] | None"


class _Target(NamedTuple):
    aim: Aim
    price: float
    state: _State
    action: int | None


def plan(survey: Survey, rules: Rules, facts_of: FactsOf) -> Plan | None:
    target = _Search(survey, rules, facts_of, wide=False).run()
    if target is None or target.aim > Aim.DISCOVERY:
        wider = _Search(survey, rules, facts_of, wide=True).run()
        target = min(filter(None, (target, wider)), key=lambda found: found[:2], default=None)
    if target is None:
        return None
    moves: deque[Move] = deque()
    link = target.state.came_from if target.action is None else (target.state, target.action)
    while link is not None:
        state, action = link
        moves.appendleft(Move(state.pose, state.held, action))
        link = state.came_from
    return Plan(target.aim, moves)


class _Search:
    def __init__(self, survey: Survey, rules: Rules, facts_of: FactsOf, *, wide: bool) -> None:
        self._survey = survey
        self._rules = rules
        self._facts_of = facts_of
        self._wide = wide
        self._reach = survey.view.reach
        self._best: dict[Aim, _Target] = {}

    def run(self) -> _Target | None:
        waiting = deque([_State(self._survey.pose, self._survey.view.held, {}, 0, None)])
        seen: set[Hashable] = set()
        while waiting and Aim.SUCCESS not in self._best and len(seen) < _MOST_STATES:
            state = waiting.popleft()
            cell = state.pose.cell(self._reach)
            kind = self._kind(state.altered, cell)
            novelty = (state.pose, state.held, kind, self._alterations(state) if self._wide else None)
            if novelty not in seen:
                seen.add(novelty)
                waiting += self._expand(state, cell, kind)
        return self._choose()

    def _kind(self, altered: dict[Cell, int], cell: Cell) -> int | None:
        return altered[cell] if cell in altered else self._survey.cells.get(cell)

    def _alterations(self, state: _State) -> Hashable:
        """Leaves out where things were put down, which would multiply the states by the free cells."""
        cells, free = self._survey.cells, self._rules.can_enter
        return frozenset(
            (cell, kind) for cell, kind in state.altered.items() if not free(cells[cell], state.held)
        )

    def _expand(self, state: _State, cell: Cell, kind: int | None) -> list[_State]:
        futile = self._survey.futile
        rules, untried = self._rules.at(kind, state.held)
        if kind is None:
            self._offer(Aim.DISCOVERY, (state.cost + 1) / _UNSEEN_CELL, state, None)
        if state.pose[:2] not in self._survey.visited:
            self._offer(Aim.LONG_SHOT, (state.cost + 1) / _UNVISITED_CELL, state, None)
        for promise, action in untried[:1]:
            aim = Aim.DISCOVERY if promise >= _PROMISING else Aim.LONG_SHOT
            self._offer(aim, (state.cost + 1) / promise, state, action)
        following = []
        for rule in rules:
            if futile and (state.pose, state.held, rule.action) in futile:
                continue
            after = self._apply(state, rule, cell)
            if rule.trials_with_endings and (state.pose, state.held, rule.action) not in self._survey.taken:
                arrival = self._kind(after.altered, after.pose.cell(self._reach))
                if ending := rule.trials_with_endings.ending(arrival):
                    self._offer_ending(ending, state, rule.action)
                    continue
            following.append(after)
        return following

    def _apply(self, state: _State, rule: Rule, cell: Cell) -> _State:
        cost, link = state.cost + 1, (state, rule.action)
        if rule.result is None:
            return _State(state.pose.after(rule.motion), state.held, state.altered, cost, link)
        return _State(state.pose, rule.result[1], {**state.altered, cell: rule.result[0]}, cost, link)

    def _offer_ending(self, ending: Ending, state: _State, action: int) -> None:
        facts = self._survey.facts.union(map(sighting, state.altered.values()))
        chance = ending.chance(facts, self._facts_of)
        if chance >= _SURE:
            self._offer(Aim.SUCCESS, state.cost, state, action)
        else:
            self._offer(Aim.GAMBLE if ending.has_succeeded else Aim.RETRY, 1 - chance, state, action)

    def _offer(self, aim: Aim, price: float, state: _State, action: int | None) -> None:
        if aim not in self._best or price < self._best[aim].price:
            self._best[aim] = _Target(aim, price, state, action)

    def _choose(self) -> _Target | None:
        """What has only ever failed is tried again if nothing has succeeded, or if it beats the best gamble."""
        retry, gamble = self._best.pop(Aim.RETRY, None), self._best.get(Aim.GAMBLE)
        if retry and gamble and retry.price < gamble.price:
            self._best[Aim.GAMBLE] = retry._replace(aim=Aim.GAMBLE)
        if self._best:
            return self._best[min(self._best)]
        return None if self._rules.knows_success else retry
