"""MiniGrid, seen as pixels."""

from typing import Any

import gymnasium as gym
from minigrid.wrappers import RGBImgPartialObsWrapper

from setle.spaces import SpaceActions
from setle_agents.environments.world import Goal, ImageField, World
from setle_encoder.perception.registry import make_perceiver


def minigrid_world(task: str, env: gym.Env[Any, Any], perceiver: str | None) -> World:
    grid: Any = env.unwrapped
    # MultiRoom allows so few steps that even the shortest path earns about 0.7.
    goal = Goal(0.5 if "MultiRoom" in task else 0.8)
    return World(
        task,
        RGBImgPartialObsWrapper(env),
        ImageField(make_perceiver(perceiver or "tiles")),
        SpaceActions(env.action_space),
        goal,
        layout=grid.hash,
    )
