"""An episode as the agent understands it: things, and where the balls were seen."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setle import Episode, State, Step
from setle.checks import Array
from setle_agents.create.coordinates import HALF
from setle_agents.recall.tools.kernels import norm
from setle_agents.recall.tools.motion import BALL, Balls
from setle_agents.recall.tools.things import THING, Things, described_tools, is_ball, seen_thing
from setle_encoder.compiling import kernel
from setle_encoder.perception.segments import DESCRIPTOR_SIZE, Look

MOST_BALLS = 4
UNSEEN = 1e6 + 0j
_COLOUR_FEATURES = 6  # the first of a descriptor
_SAME_PAINT = 0.03
_SAME_LOOK = 0.6
_LONGEST_MOVE = 25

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
        balls = [i for i, look in enumerate(looks) if is_ball(look) and colours[look.colour] == 1][
            :MOST_BALLS
        ]
        order = balls + [i for i in range(len(looks)) if i not in balls]
        centres = points(objects.positions)
        self.things: Things = np.array([seen_thing(looks[i], centres[i]) for i in order], THING)
        self.colours = [looks[i].colour for i in order]
        self.seen: list[Points] = [centres[balls]]
        self.counts: list[int] = []
        self.placed: list[int] = []
        self.places: list[Points] = [centres[order]]
        """Where each thing of the first frame is in each frame. Crates, for one, do not stay put."""
        self._features = objects.features[order]
        self._compact = np.array(
            [looks[i].length < 1.3 * looks[i].width and not is_ball(looks[i]) for i in order], bool
        )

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
        seen, places = np.full_like(self.seen[0], UNSEEN), self.places[-1].copy()
        if len(centres) and len(places):
            _find_balls(self._features, state.objects.features, centres, seen)
            _find_others(self._features, self._compact, state.objects.features, centres, places)
        if step.action is not None and step.interaction is not None:  # a blocked tool has no interaction
            self._place(step.action, points(step.params)[0])
        self.seen.append(seen)
        self.places.append(places)
        self.counts.append(len(self.things))

    def _place(self, tool: int, centre: complex) -> None:
        # Joined as bytes: numpy is slow to concatenate records.
        self.things = np.frombuffer(
            bytearray(self.things.tobytes() + described_tools()[tool].tobytes()), THING
        )
        self.things["centre"][-1] = centre
        self.placed.append(tool)


@kernel
def _difference(one: Array, other: Array, features: int) -> float:
    total = 0.0
    for column in range(-DESCRIPTOR_SIZE, features - DESCRIPTOR_SIZE):
        total += abs(one[column] - other[column])
    return total


@kernel
def _find_balls(known: Array, features: Array, centres: Points, seen: Points) -> None:
    for ball in range(len(seen)):
        found = 0
        for index in range(len(centres)):
            if _difference(known[ball], features[index], _COLOUR_FEATURES) < _SAME_PAINT:
                found += 1
                # Two pieces of one colour are a ball that something cuts in two: neither is its centre.
                seen[ball] = centres[index] if found == 1 else UNSEEN


@kernel
def _find_others(known: Array, compact: Any, features: Array, centres: Points, places: Points) -> None:
    """Move each compact thing to the nearest object that looks like it and that no earlier thing has taken."""
    for thing in range(len(places)):
        least, last = float(_LONGEST_MOVE), places[thing]
        for index in range(len(centres) if compact[thing] else 0):
            distance = norm(centres[index] - last)
            if distance < least and _difference(known[thing], features[index], DESCRIPTOR_SIZE) < _SAME_LOOK:
                taken = False
                for earlier in range(thing):
                    taken = taken or places[earlier] == centres[index]
                if not taken:
                    least, places[thing] = distance, centres[index]
