"""All that the agent knows. It is read from the memory and from nowhere else, so any process can rebuild it."""

import itertools
from collections.abc import Iterator

import numpy as np

from setle import Memory, NotFound
from setle_agents.recall.tools.affordances import AffordanceModel
from setle_agents.recall.tools.goals import Goals
from setle_agents.recall.tools.routes import Routes
from setle_agents.recall.tools.track import Track

_UPDATES_PER_STEP = 0.4
_UPDATES_AT_A_TIME = 40
_MOST_UPDATES_AT_ONCE = 30_000
_MOST_EPISODES_AT_ONCE = 30_000


class Knowledge:
    """What things do is learned from every task. Routes belong to one, and so do goals once it has a success."""

    def __init__(self, memory: Memory, task: str, rng: np.random.Generator) -> None:
        self.affordances = AffordanceModel(rng)
        self.goals = Goals(task)
        self.routes = Routes()
        self.steps = 0
        self._memory = memory
        self._task = task
        self._read: set[str] = set()
        self._owed = 0.0

    def catch_up(self) -> None:
        """Learn from the episodes stored since the last call, by this process or any other."""
        for episode_id in reversed(list(itertools.islice(self._unread(), _MOST_EPISODES_AT_ONCE))):
            self._learn(episode_id)
            self._read.add(episode_id)
        if self._owed >= _UPDATES_AT_A_TIME:
            self.affordances.study(min(int(self._owed), _MOST_UPDATES_AT_ONCE))
            self._owed = 0.0

    def _unread(self) -> Iterator[str]:
        cursor, limit = None, 2
        while True:
            page = self._memory.episodes(newest_first=True, limit=limit, cursor=cursor)
            for summary in page.episodes:
                if summary.id in self._read:
                    return
                yield summary.id
            if (cursor := page.next) is None:
                return
            limit = 100

    def _learn(self, episode_id: str) -> None:
        try:
            episode = self._memory.get(episode_id)
        except NotFound:  # deleted since it was listed
            return
        if episode.inventory is None:  # not an episode of tool use
            return
        track = Track.of(episode)
        self.affordances.add(track)
        self.goals.add(episode, track)
        if episode.task == self._task:
            self.routes.add(track)
        self.steps += len(episode.steps)
        self._owed += _UPDATES_PER_STEP * len(episode.steps)
