"""What wins a task, learned from rewards: which ball has to meet which thing."""

import math
from collections import Counter, defaultdict
from typing import Any, NamedTuple

import numpy as np

from setle import Episode
from setle_agents.recall.tools.things import Things, surface
from setle_agents.recall.tools.track import UNSEEN, Track
from setle_encoder.compiling import kernel

_SAME_KIND = 25.0
_MEETING_GAP = 2.5

Colour = tuple[int, int, int]
_Pair = tuple[int, int]


class Aim(NamedTuple):
    """Indices into a track's things."""

    ball: int
    thing: int


class _Meetings:
    """Episodes in which two kinds met, and successes in which they met as the largest reward came."""

    def __init__(self) -> None:
        self.met: Counter[_Pair] = Counter()
        self.paid: Counter[_Pair] = Counter()
        self.prize = math.inf

    def merit(self, pair: _Pair) -> float:
        return self.paid[pair] ** 2 / (self.met[pair] + 1)


class Goals:
    def __init__(self, task: str) -> None:
        self._tasks: defaultdict[str, _Meetings] = defaultdict(_Meetings)
        self._own = self._tasks[task]
        self._kinds: dict[Colour, int] = {}
        self._founders: list[Colour] = []
        self._movers: set[int] = set()

    def add(self, episode: Episode, track: Track) -> None:
        kinds, seen = self._kinds_of(track), np.array(track.seen)
        travelled = np.where(seen == UNSEEN, 0, np.abs(seen - seen[0])).max(axis=0)
        self._movers.update(kinds[ball] for ball in np.flatnonzero(travelled > 5))
        close = np.zeros((len(episode.steps), seen.shape[1], len(kinds)), bool)
        _find_meetings(track.things, seen, close)
        meetings = self._tasks[episode.task]
        meetings.met.update({(kinds[a], kinds[b]) for a, b in np.argwhere(close.any(axis=0)).tolist()})
        if episode.success:
            rewards = [step.reward for step in episode.steps]
            meetings.paid.update(
                {(kinds[a], kinds[b]) for a, b in np.argwhere(close[np.argmax(rewards)]).tolist()}
            )
            meetings.prize = min(meetings.prize, max(rewards))

    def is_prize(self, reward: float) -> bool:
        """Whether a reward is as large as those that came with success."""
        return reward > 0.7 * self._own.prize

    def choose(self, track: Track, rng: np.random.Generator) -> Aim | None:
        """The meeting that best explains this task's successes. Before any, one that has seldom happened."""
        kinds = self._kinds_of(track)
        balls = [ball for ball in range(len(track.seen[0])) if kinds[ball] in self._movers]
        aims = [Aim(ball, thing) for ball in balls for thing in range(len(kinds)) if thing != ball]
        if not aims:
            return None
        pairs = [(kinds[ball], kinds[thing]) for ball, thing in aims]
        merits = np.array([self._own.merit(pair) for pair in pairs])
        if merits.any() and rng.random() > 1 / (1 + self._own.paid.total()) ** 2:
            return aims[merits.argmax()]
        elsewhere = np.array([sum(task.merit(pair) for task in self._tasks.values()) for pair in pairs])
        rarity = np.array([1 / (1 + self._own.met[pair]) ** 2 / pairs.count(pair) for pair in pairs])
        weights = rarity * (1 + elsewhere) ** 2
        return aims[rng.choice(len(aims), p=weights / weights.sum())]

    def _kinds_of(self, track: Track) -> list[int]:
        """Things of about one colour are one kind."""
        for colour in track.colours:
            if colour not in self._kinds:
                alike = (i for i, other in enumerate(self._founders) if math.dist(colour, other) < _SAME_KIND)
                self._kinds[colour] = next(alike, len(self._founders))
                if self._kinds[colour] == len(self._founders):
                    self._founders.append(colour)
        return [self._kinds[colour] for colour in track.colours]


@kernel
def _between(seen: Any, step: int, ball: int, share: float) -> complex:
    """A ball that has just left the frame is taken to have gone straight on."""
    start, end = seen[step, ball], seen[step + 1, ball]
    if end == UNSEEN and step and start != UNSEEN:
        end = 2 * start - seen[step - 1, ball]
    return complex(start + (end - start) * share)


@kernel
def _find_meetings(things: Things, seen: Any, close: Any) -> None:
    steps, balls, count = close.shape
    for step in range(steps):
        for ball in range(balls):
            for share in (0.0, 0.25, 0.5, 0.75, 1.0):
                place = _between(seen, step, ball, share)
                for other in range(count if seen[step, ball] != UNSEEN else 0):
                    centre = _between(seen, step, other, share) if other < balls else things[other].centre
                    gap = surface(things[other], place - centre)[0] - things[ball].pad
                    close[step, ball, other] |= other != ball and gap < _MEETING_GAP
