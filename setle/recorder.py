"""One environment's transitions as episodes."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

from setle.outcome import succeeded_under
from setle.perception import Perceiver, StepReader
from setle.records import Episode, Window
from setle.spaces import SpaceActions, SpacePerceiver
from setle.trail import Trail
from setle.working_memory import WorkingMemory

Judge = Callable[[Sequence[float], bool, Mapping[str, Any]], bool]


class Moment(NamedTuple):
    window: Window
    trail: Trail


class Recorder:
    """Whatever is not given follows the spaces and the environment's spec."""

    def __init__(
        self,
        task: str,
        spec: EnvSpec | None,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        perceiver: Perceiver | None,
        read_step: StepReader | None,
        is_success: Judge | None,
    ) -> None:
        self.task = task
        self.working = WorkingMemory(
            perceiver or SpacePerceiver(observation_space), read_step or SpaceActions(action_space)
        )
        self._is_success = is_success or functools.partial(succeeded_under, spec)

    def begin(self, observation: Any) -> Moment:
        self.working.begin(observation)
        window = self.working.window
        self._trail = Trail(window.states[0])
        return Moment(window, self._trail)

    def advance(self, action: Any, reward: Any, observation: Any, info: Mapping[str, Any]) -> Moment:
        self.working.advance(action, reward, observation, info)
        window = self.working.window
        self._trail.extend(window.steps[-1].action, window.states[-1])
        return Moment(window, self._trail)

    def finish(self, terminated: Any, truncated: Any, info: Mapping[str, Any]) -> Episode:
        success = self._is_success(self.working.rewards, bool(terminated), info)
        return self.working.finish(
            task=self.task, success=success, terminated=bool(terminated), truncated=bool(truncated)
        )
