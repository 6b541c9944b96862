"""An environment together with how an agent perceives it."""

from dataclasses import dataclass
from typing import Any

import gymnasium as gym

from setle.perception import Perceiver, StepReader


@dataclass(frozen=True)
class Goal:
    """A task is solved once the last `episodes` training episodes average `threshold`."""

    threshold: float
    by_success: bool = False
    episodes: int = 50


@dataclass(frozen=True)
class World:
    """`task` names the episodes in memory. Where an observation has an `inventory`, episodes store it."""

    task: str
    env: gym.Env[Any, Any]
    perceiver: Perceiver
    read_step: StepReader
    goal: Goal | None
