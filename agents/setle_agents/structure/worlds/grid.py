"""The rules of the world, which the Gymnasium environment and the compiled simulations both follow.

A cell is 6x + y. Entering a cell that has a label is a guess, and the right label ends the stage. A plain room
has one stage and labels every cell. A castle's room has seven stages, with four labelled cells each.
"""

from typing import NamedTuple

import numpy as np

from setle_encoder.compiling import Ints, kernel

SIDE = 6
CELLS = SIDE * SIDE
KEYS = 8
LEFT, UP, DOWN, RIGHT, STAY = range(5)
DIRECTIONS, OUTCOMES = 4, 5
NO_LABEL = -1

ONGOING, FINISHED, FAILED, CUT_OFF = range(4)
TRIAL, STAGE, CELL, _DOORSTEP, _STEPS = range(5)

_MOVES = np.array([(-1, 0), (0, 1), (0, -1), (1, 0), (0, 0)])
_POSITIONS = np.array([divmod(cell, SIDE) for cell in range(CELLS)])
SUCCESSORS = (_POSITIONS[:, None] + _MOVES).clip(0, SIDE - 1) @ np.array([SIDE, 1])


class Layout(NamedTuple):
    """By context and stage: each key's outcome, each cell's label, and the right label."""

    outcomes: Ints
    labels: Ints
    goals: Ints


class Course(NamedTuple):
    """One simulation's trials. `step_limit` is for a trial, or for a stage where it is diabolical."""

    layout: Layout
    contexts: Ints
    starts: Ints
    diabolical: bool
    step_limit: int


def outcomes_of(mappings: Ints) -> Ints:
    """From the keys for left, up, down and right, to the outcome of each key."""
    outcomes = np.full((*mappings.shape[:-1], KEYS), STAY)
    np.put_along_axis(outcomes, mappings, np.arange(DIRECTIONS), axis=-1)
    return outcomes


def digits(text: str) -> Ints:
    return np.array([int(digit) for digit in text.replace(" ", "")])


def new_place() -> Ints:
    return np.zeros(_STEPS + 1, np.int64)


@kernel
def begin_trial(course: Course, place: Ints, trial: int) -> None:
    place[TRIAL], place[STAGE], place[CELL], place[_STEPS] = trial, 0, course.starts[trial], 0


@kernel
def next_trial(course: Course, place: Ints, ending: int) -> int:
    return 0 if course.diabolical and ending != FINISHED else int(place[TRIAL]) + 1


@kernel
def press(course: Course, place: Ints, key: int) -> tuple[int, int, int, int]:
    """Moves `place`. Gives the outcome, the label entered, the reward and how the trial stands."""
    context, stage, origin = course.contexts[place[TRIAL]], place[STAGE], place[CELL]
    outcome = course.layout.outcomes[context, stage, key]
    place[CELL] = SUCCESSORS[origin, outcome]
    place[_STEPS] += 1
    label = course.layout.labels[context, stage, place[CELL]]
    reward = int(label == course.layout.goals[context, stage])
    if reward and stage == course.layout.goals.shape[1] - 1:
        return outcome, label, reward, FINISHED
    if reward:
        place[STAGE] += 1
        place[CELL] = place[_DOORSTEP] if stage % 2 else 0
        place[_DOORSTEP] = origin
        if course.diabolical:
            place[_STEPS] = 0
    elif course.diabolical and label != NO_LABEL:
        return outcome, label, reward, FAILED
    return outcome, label, reward, CUT_OFF if place[_STEPS] >= course.step_limit else ONGOING
