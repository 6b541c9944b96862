"""The episode in progress: what is where, what to aim at, and the plans so far."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from setle import State, Step
from setle_agents.create.coordinates import HALF
from setle_agents.recall.tools.affordances import follow
from setle_agents.recall.tools.goals import Aim
from setle_agents.recall.tools.knowledge import Knowledge
from setle_agents.recall.tools.rollouts import HORIZON, Costs, Problem
from setle_agents.recall.tools.search import Placement, Search
from setle_agents.recall.tools.things import THING, Things
from setle_agents.recall.tools.track import Track

# The work for one decision. It halves by the tenth step, since a long episode is usually a lost one.
_EFFORT = 3400
_EFFORT_WITH_A_WIN = 1400
_EFFORT_HALVES_AT = 10
_EXPERIMENT_HORIZON = 2
_COSTS = Costs()


class Attempt:
    """A `bold` one ignores the model's doubts and crowds its tools, which finds out where the model is wrong."""

    def __init__(
        self, knowledge: Knowledge, first: State, tools: Any, rng: np.random.Generator, *, bold: bool
    ) -> None:
        self.won = False
        self._knowledge = knowledge
        self._model = model = knowledge.affordances
        self._rng = rng
        self._track = Track(first)
        self._balls = self._track.opening()
        self._aim = knowledge.goals.choose(self._track, rng)
        self._search = Search(len(self._balls), rng)
        self._tools = model.describe(tools)
        self._things = self._lay_out()
        self._costs = _COSTS._replace(doubt=0.0) if bold else _COSTS
        self._spacing = model.spacing * (0.9 if bold else 1.0)

    @property
    def expects_win(self) -> bool:
        return self._search.expects_win

    def observe(self, step: Step, state: State) -> None:
        track = self._track
        track.add(step, state)
        if len(self._things) != len(track.things) + HORIZON:
            self._things = self._lay_out()
        follow(self._model.physics, self._things[: len(track.things)], self._balls, *track.seen[-2:])
        self._things["centre"][: len(track.colours)] = track.places[-1]
        self.won = self.won or self._knowledge.goals.is_prize(step.reward)
        self._search.move_on()

    def plan(self, recalled: Iterable[list[Placement]], steps_left: int) -> Placement:
        if self._aim is None:
            return self._anything()
        problem = self._review(self._aim, min(max(steps_left, 1), HORIZON))
        for placements in recalled:
            self._search.offer(self._model.physics, problem, placements)
        effort = _EFFORT_WITH_A_WIN if self.expects_win else _EFFORT
        fading = 1 + (len(self._track.counts) / _EFFORT_HALVES_AT) ** 2
        return self._search.improve(self._model.physics, problem, effort / fading)

    def experiment(self) -> Placement:
        if self._aim is None:
            return self._anything()
        return self._search.experiment(self._review(self._aim, _EXPERIMENT_HORIZON))

    def _anything(self) -> Placement:
        return int(self._rng.integers(len(self._tools))), complex(*self._rng.uniform(-HALF, HALF, 2))

    def _review(self, aim: Aim, horizon: int) -> Problem:
        count, detours = len(self._track.things), self._knowledge.routes.detours
        problem = Problem(
            self._things, count, self._tools, *aim, horizon, self._spacing, detours, self._costs
        )
        self._search.review(self._model.physics, problem, self._balls)
        return problem

    def _lay_out(self) -> Things:
        """The things so far, with tools as the model can judge them, and room for those of a plan."""
        track = self._track
        things, scenery = np.zeros(len(track.things) + HORIZON, THING), len(track.colours)
        things[:scenery] = track.things[:scenery]
        things[scenery:-HORIZON] = self._model.describe(np.array(track.placed, np.intp))
        things["centre"][:-HORIZON] = [*track.places[-1], *track.things["centre"][scenery:]]
        return things
