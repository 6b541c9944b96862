"""An episode as the agent understands it: things, and where the balls were seen."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setle import Episode, State, Step
from setle.checks import Array
from setle_agents.create.coordinates import HALF
from setle_agents.create.tools import NO_OP
from setle_agents.recall.tools.kernels import kernel
from setle_agents.recall.tools.motion import BALL, Balls
from setle_agents.recall.tools.things import THING, Things, described_tools, is_ball, seen_thing
from setle_encoder.perception.segments import DESCRIPTOR_SIZE, Look

MOST_BALLS = 4
UNSEEN = 1e6 + 0j
_COLOUR = slice(-DESCRIPTOR_SIZE, 6 - DESCRIPTOR_SIZE)
_SAME_PAINT = 0.03

Points = NDArray[np.complex128]


def points(positions: Any) -> Points:
    """Rows of x and y from -1 to 1, in pixels from the middle."""
    return np.array(positions, np.float64).reshape(-1, 2).view(np.complex128).ravel() * HALF


class Track:
    """`things` holds the balls, the rest of the first frame, and then each tool that was placed.

    A ball is a disc whose colour nothing else has. `counts[t]` is how many things there were during step t.
    """

    def __init__(self, first: State) -> None:
        objects = first.objects
        looks = [Look.of(features) for features in objects.features]
        colours = Counter(look.colour for look in looks)
        balls = [i for i, look in enumerate(looks) if is_ball(look) and colours[look.colour] == 1][:MOST_BALLS]
        order = balls + [i for i in range(len(looks)) if i not in balls]
        centres = points(objects.positions)
        self.things: Things = np.array([seen_thing(looks[i], centres[i]) for i in order], THING)
        self.colours = [looks[i].colour for i in order]
        self.seen: list[Points] = [centres[balls]]
        self.counts: list[int] = []
        self.placed: list[int] = []
        self.gaps: list[tuple[float, bool]] = []
        """For each attempt to place a tool: its distance from the nearest earlier one, and whether it appeared."""
        self._paints = np.ascontiguousarray(objects.features[balls][:, _COLOUR])

    @classmethod
    def of(cls, episode: Episode) -> "Track":
        track = cls(episode.states[0])
        for step, state in zip(episode.steps, episode.states[1:], strict=True):
            track.add(step, state)
        return track

    def opening(self) -> Balls:
        balls = np.zeros(len(self.seen[0]), BALL)
        balls["place"], balls["touched"], balls["fresh"] = self.seen[0], -1, True
        return balls

    def add(self, step: Step, state: State) -> None:
        centres = points(state.objects.positions)
        seen = np.full(len(self._paints), UNSEEN)
        if len(centres):
            _find_balls(self._paints, state.objects.features, centres, seen)
        if step.action is not None and step.action != NO_OP:
            self._place(step.action, points(step.params)[0], appeared=step.interaction is not None)
        self.seen.append(seen)
        self.counts.append(len(self.things))

    def _place(self, tool: int, centre: complex, *, appeared: bool) -> None:
        if self.placed:
            self.gaps.append((np.abs(self.things["centre"][-len(self.placed) :] - centre).min(), appeared))
        if appeared:
            # Joined as bytes: numpy is slow to concatenate records.
            self.things = np.frombuffer(bytearray(self.things.tobytes() + described_tools()[tool].tobytes()), THING)
            self.things["centre"][-1] = centre
            self.placed.append(tool)


@kernel
def _find_balls(paints: Array, features: Array, centres: Points, seen: Points) -> None:
    start = features.shape[1] - DESCRIPTOR_SIZE
    for ball in range(len(paints)):
        for index in range(len(centres)):
            difference = 0.0
            for column in range(paints.shape[1]):
                difference += abs(features[index, start + column] - paints[ball, column])
            if difference < _SAME_PAINT:
                # Two pieces of one colour are a ball that something cuts in two: neither is its centre.
                seen[ball] = centres[index] if seen[ball] == UNSEEN else 2 * UNSEEN
        if seen[ball].real > UNSEEN.real:
            seen[ball] = UNSEEN
