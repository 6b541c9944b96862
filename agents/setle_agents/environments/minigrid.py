"""MiniGrid, seen as pixels."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
from minigrid.wrappers import RGBImgObsWrapper, RGBImgPartialObsWrapper

from setle.spaces import SpaceActions
from setle_agents.environments.scenes import SceneField
from setle_agents.environments.world import Goal, ImageField, World
from setle_encoder.perception.registry import make_perceiver


def minigrid_world(
    task: str, env: gym.Env[Any, Any], perceiver: str | None, options: Mapping[str, Any]
) -> World:
    grid: Any = env.unwrapped
    # MultiRoom allows so few steps that even the shortest path earns about 0.7.
    goal = Goal(0.5 if "MultiRoom" in task else 0.8)
    if perceiver is None or perceiver == "tiles":
        seen = ImageField(make_perceiver("tiles", **options))
        env = RGBImgPartialObsWrapper(
            env, **options
        )  # tiles are drawn at the `tile_size` that they are read at
    else:
        env, seen = FullRender(env), SceneField(perceiver, options)
    return World(task, env, seen, SpaceActions(env.action_space), goal, layout=grid.hash)


class FullRender(RGBImgObsWrapper):  # type: ignore[misc]
    """The whole grid from above. The agent's field of view is not lit, as that would tint what lies in it."""

    def observation(self, observation: dict[str, Any]) -> dict[str, Any]:
        return {**observation, "image": self.unwrapped.get_frame(highlight=False, tile_size=self.tile_size)}
