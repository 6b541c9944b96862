"""A plan, and what the affordance model expects of it. Costs are in pixels still to go."""

from typing import Any, NamedTuple

import numpy as np

from setle.checks import Array
from setle_agents.create.coordinates import HALF
from setle_agents.recall.tools.kernels import norm
from setle_agents.recall.tools.motion import SAMPLES, Physics, advance
from setle_agents.recall.tools.routes import way
from setle_agents.recall.tools.things import Things, clearance, surface
from setle_encoder.compiling import kernel

HORIZON = 12
WAIT = -1

# Entry t of `spent`, of `best` and of a plan's forecast holds before step t, so a change is replayed from there.
PLAN = np.dtype(
    [
        ("slots", "i8", HORIZON),
        ("places", "c16", HORIZON),
        ("spent", "f8", HORIZON + 1),
        ("best", "f8", HORIZON + 1),
        ("steps", "i8"),
        ("cost", "f8"),
        ("wins", "?"),
    ],
    align=True,
)


class Costs(NamedTuple):
    """`standstill` is for a ball that is not under way, and `ending` weighs where a plan that fails leaves it."""

    doubt: float = 2.0
    tool: float = 1.0
    step: float = 0.6
    tight_fit: float = 4.0
    win: float = 30.0
    standstill: float = 15.0
    ending: float = 0.15


class Problem(NamedTuple):
    """`things` has room after its first `present` for a plan's tools. Ball `hero` has to meet thing `goal`."""

    things: Things
    present: int
    tools: Things
    hero: int
    goal: int
    horizon: int
    spacing: float
    detours: Array
    costs: Costs


@kernel
def room_for(problem: Problem, count: int, balls: Any, slot: int, place: complex) -> float:
    """The gap that a tool would leave to the first `count` things. It is negative if the tool would not fit."""
    if max(abs(place.real), abs(place.imag)) > HALF:
        return -1.0
    least = 3.0
    for index in range(count):
        thing = problem.things[index]
        offset = place - (balls[index].place if index < len(balls) else thing.centre)
        if thing.tool and norm(offset) < problem.spacing:
            return -1.0
        least = min(least, clearance(problem.tools[slot], thing, offset))
        if least < 0:
            break
    return least


@kernel
def lay_out(problem: Problem, plan: Any, steps: int) -> int:
    """Put the tools of a plan's first steps among the things, and count them all."""
    count = problem.present
    for step in range(steps):
        count = _lay(problem, plan, step, count)
    return count


@kernel
def _lay(problem: Problem, plan: Any, step: int, count: int) -> int:
    if plan.slots[step] == WAIT:
        return count
    problem.things[count] = problem.tools[plan.slots[step]]
    problem.things[count].centre = plan.places[step]
    return count + 1


@kernel
def roll_out(physics: Physics, problem: Problem, plan: Any, forecast: Any, first: int) -> float:
    """Forecast and cost a plan from step `first` on, dropping tools that do not fit. Returns the work done."""
    costs, count = problem.costs, lay_out(problem, plan, first)
    step, work, over, remaining, plan.wins = first, 0.0, False, 0.0, False
    while step < problem.horizon and not over:
        balls, spent = forecast[step + 1], plan.spent[step] + costs.step
        if plan.slots[step] != WAIT:
            room = room_for(problem, count, forecast[step], plan.slots[step], plan.places[step])
            if room < 0:
                plan.slots[step] = WAIT
            else:
                spent += costs.tool + costs.tight_fit * max(0.0, 1.5 - room)
            count = _lay(problem, plan, step, count)
        for index in range(len(balls)):
            balls[index] = forecast[step, index]
        advance(physics, problem.things[:count], balls)
        work += 1 + count / 12
        for index in range(len(balls)):
            work += physics.courses[index].contacts
        remaining, wins = _remaining(problem, forecast[0], forecast[step], balls)
        plan.wins = plan.wins or wins
        hero = balls[problem.hero].place
        lost = max(abs(hero.real), abs(hero.imag)) > HALF - 1
        counts = wins or (step > 0 and not lost)
        plan.spent[step + 1] = spent
        plan.best[step + 1] = min(plan.best[step], spent + remaining) if counts else plan.best[step]
        over = (plan.wins and _is_passing(problem, balls)) or lost or _is_over(balls)
        remaining += 2 * costs.standstill * (over and not plan.wins)
        step += 1
    plan.steps = step
    plan.cost = min(plan.best[step], plan.spent[step] + remaining + costs.standstill)
    plan.cost += 0.0 if plan.wins else costs.ending * remaining
    for later in range(step, HORIZON):
        plan.slots[later] = WAIT
    return work


@kernel
def _where(problem: Problem, balls: Any, sample: int) -> complex:
    if problem.goal < len(balls):
        return complex(balls[problem.goal].path[sample])
    return complex(problem.things[problem.goal].centre)


@kernel
def _is_passing(problem: Problem, balls: Any) -> bool:
    """Whether the hero has stopped closing in on the goal."""
    hero, goal = balls[problem.hero], _where(problem, balls, SAMPLES - 1)
    return norm(hero.place - goal) < 3 or norm(hero.place + hero.velocity * 0.2 - goal) >= norm(
        hero.place - goal
    )


@kernel
def _is_over(balls: Any) -> bool:
    for ball in balls:  # noqa: SIM110 (numba has no generator expressions)
        if not (ball.resting or ball.gone):
            return False
    return True


@kernel
def _remaining(problem: Problem, now: Any, before: Any, balls: Any) -> tuple[float, bool]:
    """The cost still to go at the best point of a step, with the doubt of getting there, and whether it wins."""
    costs, hero, goal = problem.costs, balls[problem.hero], problem.things[problem.goal]
    goal_moves = problem.goal < len(balls)
    nearest, centre = hero.place, _where(problem, balls, SAMPLES - 1)
    for sample in range(SAMPLES - 1):
        there = _where(problem, balls, sample)
        if norm(hero.path[sample] - there) < norm(nearest - centre):
            nearest, centre = hero.path[sample], there
    gap = surface(goal, nearest - centre)[0] - problem.things[problem.hero].pad
    doubt = hero.doubt
    if goal_moves:
        doubt = before[problem.hero].doubt + before[problem.goal].doubt
        gap = min(gap, -4.0) if hero.touched == problem.goal else gap
    if gap < 0:
        return costs.doubt * doubt + costs.win * (max(gap, -5.0) / 10 - 0.5), True
    remaining = way(problem.detours, nearest, centre)
    if norm(hero.place - now[problem.hero].place) < 2 and norm(hero.velocity) < 1.5:
        remaining += costs.standstill + _knock(problem, balls)
    return costs.doubt * doubt + remaining, False


@kernel
def _knock(problem: Problem, balls: Any) -> float:
    """A ball at rest goes nowhere until another comes to it."""
    least = 300.0
    for index in range(len(balls)):
        ball = balls[index]
        if index != problem.hero and not (ball.gone or ball.resting):
            distance = way(problem.detours, ball.place, balls[problem.hero].place)
            least = min(least, distance + problem.costs.doubt * ball.doubt)
    return least
