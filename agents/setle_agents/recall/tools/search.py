"""Improves a small pool of plans by trial against the affordance model."""

import math
from typing import Any

import numpy as np

from setle_agents.recall.tools.kernels import dot, norm
from setle_agents.recall.tools.motion import BALL, SAMPLES, Balls, Physics
from setle_agents.recall.tools.rollouts import (
    HORIZON,
    PLAN,
    WAIT,
    Problem,
    lay_out,
    roll_out,
    room_for,
)
from setle_encoder.compiling import kernel

_POOL = 10
_REFINING_SHARE = 0.35
_DICE = 8  # uniform numbers for one try, drawn in advance
_MOST_TRIES_PER_EFFORT = 0.2

Placement = tuple[int, complex]
"""An index into the tools at hand, or `WAIT`, and a place."""


class Search:
    """The pool lasts for an episode, so each step goes on from the plans of the step before."""

    def __init__(self, balls: int, rng: np.random.Generator) -> None:
        self._rng = rng
        self._plans = np.zeros(_POOL + 1, PLAN)  # the last is the one on trial
        self._plans["slots"] = WAIT
        self._plans["best"][:, 0] = 1e9
        self._forecasts = np.zeros((_POOL + 1, HORIZON + 1, balls), BALL)
        self.expects_win = False

    def review(self, physics: Physics, problem: Problem, balls: Balls) -> None:
        """Forecast the pool from where the balls really are."""
        _review(physics, problem, self._plans, self._forecasts, balls)
        self._rank()

    def offer(self, physics: Physics, problem: Problem, placements: list[Placement]) -> None:
        trial = self._plans[_POOL]
        padded = (placements + [(WAIT, 0j)] * HORIZON)[:HORIZON]
        trial["slots"], trial["places"] = zip(*padded, strict=True)
        _offer(physics, problem, self._plans, self._forecasts)

    def improve(self, physics: Physics, problem: Problem, effort: float) -> Placement:
        """The first placement of the best plan, after that much work: about 1 for a step and 1 for a contact."""
        dice = self._rng.random((int(effort * _MOST_TRIES_PER_EFFORT), _DICE))
        _improve(physics, problem, self._plans, self._forecasts, dice, effort)
        best = self._plans[self._rank()]
        return int(best["slots"][0]), complex(best["places"][0])

    def experiment(self, problem: Problem) -> Placement:
        """Any tool, in the way of any ball."""
        return _experiment(problem, self._plans, self._forecasts, self._rng.random((10, _DICE)))

    def _rank(self) -> int:
        best = int(self._plans["cost"][:_POOL].argmin())
        self.expects_win = bool(self._plans["wins"][best])
        return best

    def move_on(self) -> None:
        slots, places = self._plans["slots"], self._plans["places"]
        slots[:, :-1], places[:, :-1] = slots[:, 1:], places[:, 1:]
        slots[:, -1] = WAIT


@kernel
def _review(physics: Physics, problem: Problem, plans: Any, forecasts: Any, balls: Balls) -> None:
    for index in range(len(plans)):
        for ball in range(len(balls)):
            forecasts[index, 0, ball] = balls[ball]
            forecasts[index, 0, ball].doubt = 0
        if index < _POOL:
            roll_out(physics, problem, plans[index], forecasts[index], 0)


@kernel
def _copy_forecast(forecasts: Any, source: int, target: int, steps: int) -> None:
    for step in range(1, steps + 1):
        for ball in range(forecasts.shape[2]):
            forecasts[target, step, ball] = forecasts[source, step, ball]


@kernel
def _admit(plans: Any, forecasts: Any, rival: int) -> None:
    """The plan on trial replaces its rival if it is better. Without one, it takes on its twin or the worst."""
    trial = plans[_POOL]
    if rival < 0:
        rival = 0
        for index in range(_POOL):
            if _same_tools(plans[index], trial):
                rival = index
                break
            if plans[index].cost > plans[rival].cost:
                rival = index
    if trial.cost < plans[rival].cost:
        plans[rival] = trial
        _copy_forecast(forecasts, _POOL, rival, trial.steps)


@kernel
def _same_tools(plan: Any, other: Any) -> bool:
    for step in range(HORIZON):  # noqa: SIM110 (numba has no generator expressions)
        if plan.slots[step] != other.slots[step]:
            return False
    return True


@kernel
def _offer(physics: Physics, problem: Problem, plans: Any, forecasts: Any) -> None:
    roll_out(physics, problem, plans[_POOL], forecasts[_POOL], 0)
    _admit(plans, forecasts, -1)


@kernel
def _improve(
    physics: Physics, problem: Problem, plans: Any, forecasts: Any, dice: Any, effort: float
) -> None:
    trial = plans[_POOL]
    for throw in dice:
        one, other = int(throw[0] * _POOL), int(throw[0] * _POOL**2) % _POOL
        parent = one if plans[one].cost < plans[other].cost else other
        plans[_POOL] = plans[parent]
        refining = throw[1] < _REFINING_SHARE
        if refining:
            first = _nudge(trial, throw)
        else:
            step = int(throw[2] ** 1.5 * trial.steps)
            first = _intercept(problem, trial, forecasts[parent], step, throw)
        if first < 0:
            continue
        _copy_forecast(forecasts, parent, _POOL, first)
        effort -= roll_out(physics, problem, trial, forecasts[_POOL], first)
        _admit(plans, forecasts, parent if refining else -1)
        if effort <= 0:
            break


@kernel
def _nudge(plan: Any, throw: Any) -> int:
    """Move one of a plan's tools a little, or do without it. Returns its step, or -1 if it has none."""
    start = int(throw[2] * plan.steps)
    for offset in range(plan.steps):
        step = (start + offset) % plan.steps
        if plan.slots[step] != WAIT:
            if throw[5] < 0.08:
                plan.slots[step] = WAIT
            angle = math.tau * throw[3]
            plan.places[step] += complex(math.cos(angle), math.sin(angle)) * (0.3 + 4 * throw[4] ** 2)
            return int(step)
    return -1


@kernel
def _intercept(problem: Problem, plan: Any, forecast: Any, step: int, throw: Any) -> int:
    """Put a tool where a ball will touch it during `step`, as late as it fits, and drop the plan's later tools.

    Returns the step at which it is placed, or -1.
    """
    balls = forecast.shape[1]
    index = int(throw[3] * balls)
    for _ in range(balls):
        if (
            norm(forecast[step + 1, index].place - forecast[step, index].place) < 0.7
            or forecast[step, index].gone
        ):
            index = (index + 1) % balls
    ball, slot = forecast[step + 1, index], int(throw[4] * len(problem.tools))
    tool = problem.tools[slot]
    ahead = ball.place - forecast[step, index].place
    ahead *= 1 / (norm(ahead) + 1e-9)
    bearing = math.asin(2 * throw[6] - 1)
    side = ahead * complex(math.cos(bearing), math.sin(bearing))
    # The part of the tool that faces the ball is somewhere between two of its corners.
    share = throw[7] * tool.sides
    corner, following = tool.corners[int(share)], tool.corners[(int(share) + 1) % tool.sides]
    face = corner + (following - corner) * (share - int(share))
    if dot(face, side) > 0 and tool.sides > 2:
        face = -face
    place = ball.path[int(throw[5] * SAMPLES)] + side * (problem.things[index].pad + tool.pad) - face
    for later in range(step, HORIZON):
        plan.slots[later] = WAIT
    count = lay_out(problem, plan, step)
    for when in range(step, max(step - 2, -1), -1):
        if plan.slots[when] == WAIT and room_for(problem, count, forecast[when], slot, place) >= 0:
            plan.slots[when], plan.places[when] = slot, place
            return when
    return -1


@kernel
def _experiment(problem: Problem, plans: Any, forecasts: Any, dice: Any) -> Placement:
    trial = plans[_POOL]
    for throw in dice:
        trial.slots[0] = WAIT
        step = int(throw[2] * plans[0].steps)
        when = _intercept(problem, trial, forecasts[0], step, throw)
        if when >= 0:
            return trial.slots[when], trial.places[when]
    return WAIT, 0j
