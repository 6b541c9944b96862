"""An environment together with how an agent perceives it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import gymnasium as gym

from setle import Perceiver, PerceiverSpec, State, StepReader
from setle.perception import Pictures, pictures_of


@dataclass(frozen=True)
class Goal:
    """A task is solved once the last `episodes` training episodes average `threshold`."""

    threshold: float
    by_success: bool = False
    episodes: int = 50


@dataclass(frozen=True)
class World:
    """`task` names the episodes in memory. `layout` identifies how an episode starts, for reports only.

    Where one environment holds several tasks, `subtask` names an episode's from its first observation.
    """

    task: str
    env: gym.Env[Any, Any]
    perceiver: Perceiver
    read_step: StepReader
    goal: Goal | None
    layout: Callable[[], str] | None = None
    subtask: Callable[[Any], str] | None = None
    interaction_size: int | None = None  # for networks that are built before any step has shown one

    def task_of(self, observation: Any) -> str:
        return self.subtask(observation) if self.subtask else self.task


class ImageField:
    """Shows an image perceiver only the `image` of each observation."""

    def __init__(self, perceiver: Perceiver) -> None:
        self._perceiver = perceiver

    @property
    def spec(self) -> PerceiverSpec:
        return self._perceiver.spec

    def reset(self) -> None:
        self._perceiver.reset()

    def perceive(self, observation: Any) -> State:
        return self._perceiver.perceive(observation["image"])

    def thumbnails(self) -> Pictures | None:
        return pictures_of(self._perceiver)


def text_fields(observation: Any) -> dict[str, str]:
    """Instructions, such as MiniGrid's mission. An episode keeps those of its first observation as metadata."""
    if not isinstance(observation, Mapping):
        return {}
    return {name: value for name, value in observation.items() if isinstance(value, str)}
