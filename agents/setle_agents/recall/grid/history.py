"""What stored episodes show once they are read as maps."""

import contextlib
import functools
from collections.abc import Iterator, Set

from setle import Episode, Memory, NotFound, Unavailable
from setle_agents.recall.grid.geometry import STILL
from setle_agents.recall.grid.motion import MotionModel
from setle_agents.recall.grid.survey import Fact, Survey, instruction_facts
from setle_agents.recall.grid.view import Kinds, View

_STEPS_FOR_MOTION = 400


class History:
    """Reads the few episodes that it needs, each once. It holds nothing that the memory does not."""

    def __init__(self, memory: Memory, task: str, kinds: Kinds) -> None:
        self._memory = memory
        self._task = task
        self._kinds = kinds
        self._motion = MotionModel()
        self._read: set[str] = set()
        self._own_steps = 0
        self._cached_facts = functools.lru_cache(maxsize=4096)(self._facts)

    def motion(self) -> MotionModel:
        """How actions moved the agent in stored episodes, as a copy that the next episode may add to."""
        if self._own_steps < _STEPS_FOR_MOTION:
            own = self._memory.episodes(task=self._task, limit=_STEPS_FOR_MOTION).episodes
            self._own_steps, steps = sum(summary.steps for summary in own), 0
            for summary in own or self._memory.episodes(limit=_STEPS_FOR_MOTION).episodes:
                if steps < _STEPS_FOR_MOTION and summary.id not in self._read:
                    with contextlib.suppress(NotFound):
                        for before, action, after in self._steps(self._memory.get(summary.id)):
                            self._motion.observe(before, action, after)
                    self._read.add(summary.id)
                steps += summary.steps
        return self._motion.copy()

    def facts(self, episode_id: str) -> Set[Fact] | None:
        """What the episode had shown just before its last step."""
        try:
            return self._cached_facts(episode_id)
        except (NotFound, Unavailable):  # one example fewer is no reason to stop playing
            return None

    def _facts(self, episode_id: str) -> Set[Fact] | None:
        episode = self._memory.get(episode_id)
        if len(steps := list(self._steps(episode))) < len(episode.steps):
            return None
        survey = Survey(steps[0][0], instruction_facts(episode.metadata))
        for before, action, after in steps[:-1]:
            survey.advance(self._motion.motions.get(action, STILL), before != after, after)
        return survey.facts

    def _steps(self, episode: Episode) -> Iterator[tuple[View, int, View]]:
        views = (View.of(state, self._kinds) for state in episode.states)
        before = next(views)
        for step, after in zip(episode.steps, views, strict=True):
            if before is None or after is None or step.action is None:
                return
            yield before, step.action, after
            before = after
