"""The affordance model: what things do to a ball, learned from the steps of stored episodes."""

import itertools
import math
from collections import deque
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from setle.checks import Array
from setle_agents.create.tools import TOOL_TYPES
from setle_agents.recall.tools import motion
from setle_agents.recall.tools.kernels import capped, dot, norm
from setle_agents.recall.tools.motion import DIRECTIONS, GAIN, PLACE_ERROR, VELOCITY_ERROR, Balls, Physics
from setle_agents.recall.tools.network import WIDTH, Network
from setle_agents.recall.tools.things import PARTICULARS, TYPE_OF, Things, described_tools, surface
from setle_agents.recall.tools.track import MOST_BALLS, UNSEEN, Points, Track
from setle_encoder.compiling import kernel

_BATCH = 256
_FRESH_PER_BATCH = 40
_LESSONS = 30_000
_MOST_EPISODES = 30_000
_DISGUISED_SHARE = 0.2
_PLACEMENTS_TO_KNOW = 20
_DISGUISED_INPUTS = np.array([*motion.HEADING_INPUTS, *(motion.CIRCUMSTANCES + PARTICULARS)])

# One contact, and how the step's end differed from free flight.
_LESSON = np.dtype(
    [
        ("inputs", "f4", motion.INPUTS),
        ("directions", "c8", DIRECTIONS),
        ("left", "f4"),
        ("shift", "c8"),
        ("change", "c8"),
        ("free_velocity", "c8"),
        ("has_change", "?"),
        ("tool", "?"),
    ],
    align=True,
)
_Lessons = NDArray[np.void]


class _Replay(NamedTuple):
    things: Things
    counts: NDArray[np.int64]
    seen: Points
    places: Points
    opening: Balls


class AffordanceModel:
    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._threads = ThreadpoolController()
        self._network = Network(motion.INPUTS, motion.OUTPUTS, rng)
        self._replays: list[_Replay] = []
        self._lessons = np.zeros(_LESSONS, _LESSON)
        self._written = 0
        self._drops: deque[complex] = deque(maxlen=500)
        self._bends: deque[complex] = deque(maxlen=5000)
        self._placements = np.zeros(len(TOOL_TYPES), int)
        room = np.zeros(MOST_BALLS, motion.COURSE), np.zeros((3, WIDTH), np.float32)
        self.physics = Physics(0j, self._network.layers, *room)
        self.spacing = 0.0
        """The least distance at which two tools were ever placed, or 0 before any were."""

    def add(self, track: Track) -> None:
        seen = np.array(track.seen)
        replay = _Replay(
            track.things.copy(), np.array(track.counts), seen, np.array(track.places), track.opening()
        )
        if len(self._replays) < _MOST_EPISODES:
            self._replays.append(replay)
        else:
            self._replays[self._rng.integers(_MOST_EPISODES)] = replay
        moves = np.diff(seen, axis=0)
        self._drops.extend(move for move in moves[0].tolist() if 1 < abs(move) < 1000)
        self._bends.extend(np.diff(moves, axis=0).ravel().tolist())
        np.add.at(self._placements, TYPE_OF[track.placed], 1)
        for one, other in itertools.combinations(track.things["centre"][len(track.colours) :].tolist(), 2):
            self.spacing = min(self.spacing or math.inf, abs(one - other))

    def describe(self, tools: Any) -> Things:
        """Tools as the model can judge them. One of a type that memory lacks is an outline and a material."""
        things: Things = described_tools().take(tools)
        if len(strange := np.flatnonzero(self._placements[TYPE_OF[tools]] < _PLACEMENTS_TO_KNOW)):
            things["traits"][strange[:, None], PARTICULARS] = 0
            things["heading"][strange] = 0
        return things

    def study(self, updates: int) -> None:
        if not self._drops:
            return
        self._measure()
        with self._threads.limit(limits=1, user_api="blas"):  # on matrices this small, threads only wait
            for _ in range(updates):
                self._draw_lessons()
                if self._written:
                    self._update()

    def _update(self) -> None:
        batch = self._lessons.take(self._rng.integers(min(self._written, _LESSONS), size=_BATCH))
        _disguise(batch[: int(_DISGUISED_SHARE * _BATCH)], _DISGUISED_INPUTS)
        activations = self._network.forward(np.ascontiguousarray(batch["inputs"]))
        slopes = np.zeros_like(activations[-1])
        _loss_slopes(activations[-1], batch, slopes)
        self._network.descend(activations, slopes, 6e-3 / math.sqrt(1 + self._network.updates / 2000))

    def _measure(self) -> None:
        """A ball's first drop gives gravity roughly, and the bends of its path that agree give it exactly."""
        drops, bends = np.array(self._drops), np.array(self._bends)
        gravity = 2 * complex(np.median(drops.real), np.median(drops.imag))
        for tolerance in (0.5, 0.3, 0.3):
            if len(agreeing := bends[np.abs(bends - gravity) < tolerance]):
                gravity = complex(agreeing.mean())
        self.physics = self.physics._replace(gravity=gravity)

    def _draw_lessons(self) -> None:
        """Replay episodes with the model as it is now, since it supplies the velocities that no frame shows."""
        wanted = self._written + _FRESH_PER_BATCH
        for index in self._rng.integers(len(self._replays), size=_FRESH_PER_BATCH).tolist():
            replay = self._replays[index]
            balls = np.frombuffer(bytearray(replay.opening.tobytes()), motion.BALL)
            waiting = np.full(len(balls), -1)
            self._written = _replay(self.physics, replay, balls, waiting, self._lessons, self._written)
            if self._written >= wanted:
                break


@kernel
def follow(physics: Physics, things: Things, balls: Balls, before: Points, seen: Points) -> None:
    """Predict a step, then believe what was seen."""
    motion.advance(physics, things, balls)
    for index in range(len(balls)):
        if seen[index] != UNSEEN:
            motion.correct(balls[index], before[index], seen[index])


@kernel
def _replay(
    physics: Physics, replay: _Replay, balls: Balls, waiting: Any, out: _Lessons, written: int
) -> int:
    """Write a lesson from each ball's last contact in each step. The step after shows how fast it left."""
    things, counts, seen, places, _ = replay
    for step in range(len(counts)):
        for index in range(places.shape[1]):
            things[index].centre = places[step, index]
        for index in range(len(balls)):
            if waiting[index] >= 0:
                out[waiting[index]].change += balls[index].velocity
        motion.advance(physics, things[: counts[step]], balls)
        for index in range(len(balls)):
            ball, course = balls[index], physics.courses[index]
            before, now, earlier = seen[step, index], seen[step + 1, index], waiting[index]
            waiting[index] = -1
            if now == UNSEEN:
                continue
            if earlier >= 0 and course.since == 0:
                lesson = out[earlier]
                lesson.has_change = True
                if _still_touches(
                    things, balls, index, now
                ):  # rolling: the mean velocity is the best there is
                    move = (now - seen[step - 1, index]) * 0.5 if lesson.left == 1 else now - before
                    lesson.change = move - lesson.free_velocity
                else:
                    lesson.change += now - ball.place
            if course.contacts and before != UNSEEN:
                waiting[index] = written % len(out)
                _write(out[waiting[index]], course, things[ball.touched].tool, now)
                written += 1
            motion.correct(ball, before, now)
    return written


@kernel
def _still_touches(things: Things, balls: Balls, index: int, now: complex) -> bool:
    other = balls[index].touched
    if other < len(balls):
        return False
    return bool(surface(things[other], now - things[other].centre)[0] - things[index].pad < motion.NEAR)


@kernel
def _write(lesson: Any, course: Any, tool: bool, now: complex) -> None:
    for column in range(motion.INPUTS):
        lesson.inputs[column] = course.inputs[column]
    for column in range(DIRECTIONS):
        lesson.directions[column] = course.directions[column]
    lesson.left, lesson.tool, lesson.has_change = 1 - course.since, tool, False
    lesson.shift, lesson.free_velocity = now - course.free_place, course.free_velocity
    lesson.change = -course.free_velocity


@kernel
def _disguise(lessons: _Lessons, columns: Any) -> None:
    """Present tools as unknown types are presented, so that the network learns what holds for any of them."""
    for lesson in lessons:
        if lesson.tool:
            lesson.directions[motion.HEADING_DIRECTION] = 0
            for column in columns:
                lesson.inputs[column] = 0


@kernel
def _loss_slopes(outputs: Array, lessons: _Lessons, slopes: Array) -> None:
    for row in range(len(lessons)):
        lesson, out, slope = lessons[row], outputs[row], slopes[row]
        jump, kick = motion.jump_and_kick(out, lesson.directions)
        missed = jump + kick * lesson.left - lesson.shift
        on_jump, slope[PLACE_ERROR] = _absolute_loss(missed, out[PLACE_ERROR])
        on_kick = on_jump * lesson.left
        if lesson.has_change:
            on_change, slope[VELOCITY_ERROR] = _absolute_loss(kick - lesson.change, out[VELOCITY_ERROR])
            on_kick += on_change
            corrected = kick - (1 + out[GAIN]) * missed - lesson.change
            slope[GAIN] = -0.5 * dot(corrected, capped(missed, 3.0)) / (norm(corrected) + 0.2)
        for column in range(DIRECTIONS):
            slope[column] = dot(on_jump, lesson.directions[column])
            slope[DIRECTIONS + column] = dot(on_kick, lesson.directions[column])


@kernel
def _absolute_loss(error: complex, log_expected: float) -> tuple[complex, float]:
    """Slopes of a Laplace likelihood, tempered so that hard contacts are not given up (Seitzer et al., 2022)."""
    size, expected = norm(error) + 0.1, math.exp(min(max(log_expected, -3.0), 3.0))
    return error * (1 / (size * math.sqrt(expected))), max(1 - size / expected, -8.0)
