"""Breadth-first search over the map, for the most worthwhile thing within reach.

It keeps only states that are novel, as Iterated Width does (Lipovetzky and Geffner, 2012): first by pose
and context, and where that finds too little, by what has been altered on the map as well.
"""

import enum
import functools
from collections import deque
from collections.abc import Hashable
from typing import NamedTuple

import msgspec

from setle_agents.recall.grid.endings import Ending, FactsOf
from setle_agents.recall.grid.geometry import Cell, Pose, moved
from setle_agents.recall.grid.rules import Rule, Rules
from setle_agents.recall.grid.survey import Move, Survey, sighting

_SURE = 0.8
_PROMISING = 0.25
_UNSEEN_CELL = 0.5
_UNVISITED_CELL = 0.01
_MOST_STATES = 4000
_FACTS_THAT_COULD_DECIDE = 2


class Aim(enum.IntEnum):
    """What a plan is for, best first."""

    SUCCESS = 0
    DISCOVERY = 1
    GAMBLE = 2
    LONG_SHOT = 3
    RETRY = 4


class Plan(NamedTuple):
    """For a gamble or a retry, `price` is the chance of failing."""

    aim: Aim
    price: float
    moves: deque[Move]


class _State(msgspec.Struct, gc=False):
    """`ahead` is the cell in reach and `kind` what is on it, if that is known."""

    pose: Pose
    held: int
    ahead: Cell
    kind: int | None
    altered: dict[Cell, int]
    lasting: Hashable
    cost: int
    came_from: "tuple[_State, int] | None"


class _Target(NamedTuple):
    aim: Aim
    price: float
    state: _State
    action: int | None


class Planner:
    """The wide search is slow, so once it has added nothing it waits until `worth_widening` is set again."""

    def __init__(self, survey: Survey, rules: Rules, facts_of: FactsOf) -> None:
        self.worth_widening = True
        self._search = functools.partial(_Search, survey, rules, facts_of)

    def plan(self) -> Plan | None:
        target = self._search(wide=False).run()
        if target is None or (target.aim > Aim.DISCOVERY and self.worth_widening):
            wider = self._search(wide=True).run()
            self.worth_widening = wider is not None and (target is None or wider.aim < target.aim)
            target = wider if self.worth_widening else target
        if target is None:
            return None
        moves: deque[Move] = deque()
        link = target.state.came_from if target.action is None else (target.state, target.action)
        while link is not None:
            state, action = link
            moves.appendleft((state.pose, state.kind, state.held, action))
            link = state.came_from
        return Plan(target.aim, target.price, moves)


class _Search:
    def __init__(self, survey: Survey, rules: Rules, facts_of: FactsOf, *, wide: bool) -> None:
        self._survey = survey
        self._rules = rules
        self._facts_of = facts_of
        self._wide = wide
        self._best: dict[Aim, _Target] = {}
        self._seen: set[Hashable] = set()

    def run(self) -> _Target | None:
        survey, best = self._survey, self._best
        may_succeed = any(map(self._rules.may_succeed_at, set(survey.cells.values())))
        ahead, kind = survey.pose.cell(survey.view.reach), survey.view.context[0]
        start = _State(survey.pose, survey.view.held, ahead, kind, {}, frozenset(), 0, None)
        waiting = deque([start])
        while waiting and Aim.SUCCESS not in best and len(self._seen) < _MOST_STATES:
            state = waiting.popleft()
            if not may_succeed and Aim.DISCOVERY in best and best[Aim.DISCOVERY].price <= state.cost + 1:
                break
            rules, untried = self._rules.at(state.kind, state.held)
            self._appraise(state, untried)
            self._expand(state, rules, waiting)
        return self._choose()

    def _appraise(self, state: _State, untried: list[tuple[float, int]]) -> None:
        """Offer what could be found out here. The price is the steps spent for each discovery expected."""
        if state.kind is None:
            self._offer(Aim.DISCOVERY, (state.cost + 1) / _UNSEEN_CELL, state, None)
        elif untried:
            promise, action = untried[0]
            aim = Aim.DISCOVERY if promise >= _PROMISING else Aim.LONG_SHOT
            self._offer(aim, (state.cost + 1) / min(promise, 1.0), state, action)
        if Aim.DISCOVERY not in self._best and state.pose[:2] not in self._survey.visited:
            self._offer(Aim.LONG_SHOT, (state.cost + 1) / _UNVISITED_CELL, state, None)

    def _expand(self, state: _State, rules: list[Rule], waiting: deque[_State]) -> None:
        survey, seen = self._survey, self._seen
        for action, motion, result, trials in rules:
            if survey.futile and (state.pose, state.kind, state.held, action) in survey.futile:
                continue
            if result is None:
                pose, ahead = moved(state.pose, motion, survey.view.reach)
                held, altered, lasting = state.held, state.altered, state.lasting
                kind = altered[ahead] if ahead in altered else survey.cells.get(ahead)
            else:
                pose, ahead, (kind, held) = state.pose, state.ahead, result
                altered = {**state.altered, ahead: kind}
                lasting = self._lasting(altered, held) if self._wide else state.lasting
            if (
                trials
                and (ending := trials.ending(kind))
                and (state.pose, state.kind, state.held, action) not in survey.taken
            ):
                self._offer_ending(ending, state, action)
            elif (novelty := (pose, held, kind, lasting)) not in seen:
                seen.add(novelty)
                waiting.append(
                    _State(pose, held, ahead, kind, altered, lasting, state.cost + 1, (state, action))
                )

    def _lasting(self, altered: dict[Cell, int], held: int) -> Hashable:
        """Leaves out where things were put down, which would multiply the states by the free cells."""
        cells, free = self._survey.cells, self._rules.can_enter
        return frozenset((cell, kind) for cell, kind in altered.items() if not free(cells[cell], held))

    def _offer_ending(self, ending: Ending, state: _State, action: int) -> None:
        facts = self._survey.facts.union(map(sighting, state.altered.values()))
        chance = ending.chance(facts, self._facts_of)
        if chance >= _SURE:
            self._offer(Aim.SUCCESS, state.cost, state, action)
        elif ending.has_succeeded:
            self._offer(Aim.GAMBLE, 1 - chance, state, action)
        elif (
            self._rules.knows_success
            and state.kind is not None
            and (new := ending.novelty(facts, self._facts_of))
        ):
            hope = self._rules.hope(action, state.kind) * new / (new + _FACTS_THAT_COULD_DECIDE)
            self._offer(Aim.GAMBLE, 1 - hope, state, action)
        else:
            self._offer(Aim.RETRY, 1 - chance, state, action)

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
