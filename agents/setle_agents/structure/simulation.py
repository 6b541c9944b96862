"""One agent's life in one environment, in a compiled loop that comes back to Python only to seat a context."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec
import numpy as np

from setle import checks
from setle_agents.structure.inference.arrays import Beams, Focus, Scratch
from setle_agents.structure.inference.grouping import attend
from setle_agents.structure.inference.model import Model
from setle_agents.structure.inference.weighing import observe
from setle_agents.structure.learner import DRAWS, Actor, StructureLearner, decide
from setle_agents.structure.rules import EXACT, PAPER
from setle_agents.structure.worlds import grid
from setle_agents.structure.worlds.domain import VISITS, Domain
from setle_agents.structure.worlds.grid import CELL, NO_LABEL, STAGE, TRIAL, Course
from setle_encoder.compiling import Floats, Ints, kernel

MOST_STEPS = 500_000

_AGENT_STREAM = 2
_STEPS_A_BATCH = 2048
_WALKING, _STAGE_OVER, _FINISHED, _CUT_OFF = range(4)
_NO_GUESS = -1


class Simulation(msgspec.Struct, frozen=True):
    """A `censored` one was cut off, so its `steps`, and those of the visit in progress, are lower bounds.

    `visits` has, for each context, the steps spent in it until it was finished for the first time, the second, and
    so on up to four. `first_guesses` says, for each stage of it, whether the first label entered was right.
    """

    seed: int
    steps: int
    censored: bool
    visits: list[list[int]]
    first_guesses: list[list[bool]] = msgspec.field(default_factory=list)


class _Tally(NamedTuple):
    visits: Ints  # [context, visit]; the last column gathers all later visits
    finished: Ints
    guesses: Ints


def agent_rng(seed: int) -> np.random.Generator:
    return np.random.default_rng([_AGENT_STREAM, seed])


def simulate(
    environment: str,
    agent: str | Model = "hierarchical",
    *,
    rule: str = EXACT,
    seeds: Iterable[int] = range(1),
    diabolical: bool = False,
) -> list[Simulation]:
    """A seed gives every agent the same castle, order and starts."""
    domain = Domain(environment, diabolical)
    seeds = checks.integers("seeds", seeds, 0)
    return [live(StructureLearner(domain, agent, rule), seed, published=rule == PAPER) for seed in seeds]


def live(
    learner: StructureLearner, seed: int, *, published: bool, most_steps: int = MOST_STEPS
) -> Simulation:
    domain, rng = learner.domain, agent_rng(seed)
    course = domain.course(domain.layout(seed, published=published), np.random.default_rng(seed))
    tally = _Tally(
        np.zeros((domain.contexts, VISITS + 1), np.int64),
        np.zeros(domain.contexts, np.int64),
        np.full(course.layout.goals.shape, _NO_GUESS),
    )
    place, draws = grid.new_place(), np.empty((0, DRAWS))
    grid.begin_trial(course, place, 0)
    steps, status = 0, _STAGE_OVER
    while status in (_WALKING, _STAGE_OVER) and steps < most_steps:
        if status == _STAGE_OVER:
            learner.enter(course.contexts[place[TRIAL]], place[STAGE])
        if not len(draws):
            draws = rng.random((min(_STEPS_A_BATCH, most_steps - steps), DRAWS))
        state = learner.beams, learner.focus, learner.scratch, learner.slots, learner.actor
        taken, status, context, stage = _walk(course, place, *state, draws, tally)
        steps, draws = steps + taken, draws[taken:]
        if learner.focus.emptied.any():
            learner.rescue(context, stage)
    return Simulation(
        seed,
        steps,
        status != _FINISHED,
        [[count for count in row[:VISITS] if count] for row in tally.visits.tolist()],
        [[bool(guess) for guess in row if guess != _NO_GUESS] for row in tally.guesses.tolist()],
    )


@kernel
def _walk(
    course: Course,
    place: Ints,
    beams: Beams,
    focus: Focus,
    scratch: Scratch,
    slots: Ints,
    actor: Actor,
    draws: Floats,
    tally: _Tally,
) -> tuple[int, int, int, int]:
    """Until the draws run out or Python is needed: the steps taken, the status, and where the last step began."""
    context, stage = 0, 0
    for step in range(len(draws)):
        context, stage = course.contexts[place[TRIAL]], place[STAGE]
        key = decide(beams, focus, actor, course.layout.labels[context, stage], place[CELL], draws[step])
        outcome, label, reward, ending = grid.press(course, place, key)
        intact = observe(beams, focus, scratch, (key, label), (outcome, reward))

        tally.visits[context, min(tally.finished[context], VISITS)] += 1
        tally.finished[context] += ending == grid.FINISHED
        if label != NO_LABEL and tally.guesses[context, stage] == _NO_GUESS:
            tally.guesses[context, stage] = reward

        if ending == grid.CUT_OFF:
            return step + 1, _CUT_OFF, context, stage
        if ending != grid.ONGOING:
            trial = grid.next_trial(course, place, ending)
            if trial == len(course.contexts):
                return step + 1, _FINISHED, context, stage
            grid.begin_trial(course, place, trial)
        if reward or ending != grid.ONGOING:
            following = course.contexts[place[TRIAL]], place[STAGE]
            if not (intact and beams.entered[following]):
                return step + 1, _STAGE_OVER, context, stage
            attend(beams, focus, scratch, slots[following])
        elif not intact:
            return step + 1, _WALKING, context, stage
    return len(draws), _WALKING, context, stage
