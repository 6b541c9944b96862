"""MiniGrid, seen as pixels."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from minigrid.wrappers import RGBImgObsWrapper, RGBImgPartialObsWrapper

from setle.spaces import SpaceActions
from setle_agents.environments.scenes import SceneField
from setle_agents.environments.world import Goal, ImageField, World
from setle_encoder.perception.registry import make_perceiver

_PLACE_VALUES = np.array([1 << 16, 1 << 8, 1])


def minigrid_world(
    task: str, env: gym.Env[Any, Any], perceiver: str | None, options: Mapping[str, Any]
) -> World:
    grid: Any = env.unwrapped
    # MultiRoom allows so few steps that even the shortest path earns about 0.7.
    goal = Goal(0.5 if "MultiRoom" in task else 0.8)
    if perceiver is None or perceiver == "tiles":
        seen = ImageField(make_perceiver("tiles", **options))
        env = EgocentricRender(env, **options)  # tiles are drawn at the `tile_size` that they are read at
    else:
        env, seen = FullRender(env), SceneField(perceiver, options)
    return World(task, env, seen, SpaceActions(env.action_space), goal, layout=grid.hash)


class EgocentricRender(RGBImgPartialObsWrapper):  # type: ignore[misc]
    """MiniGrid's own picture, pieced together from tiles that it has drawn before, which is much faster.

    As in MiniGrid's cache, a cell's code and whether the agent stands on it decide how it looks.
    """

    def __init__(self, env: gym.Env[Any, Any], **options: Any) -> None:
        super().__init__(env, **options)
        self._tiles: dict[int, bytes] = {}

    def observation(self, observation: dict[str, Any]) -> dict[str, Any]:
        side, size = len(observation["image"]), self.tile_size
        codes = (observation["image"] @ _PLACE_VALUES).ravel("F").tolist()
        codes[(side - 1) * side + side // 2] *= -1  # the agent's own cell
        if not all(map(self._tiles.__contains__, codes)):
            drawn = (
                super().observation(observation)["image"].reshape(side, size, side, size, 3).swapaxes(1, 2)
            )
            self._tiles.update(zip(codes, (tile.tobytes() for row in drawn for tile in row), strict=True))
        pixels = np.frombuffer(b"".join(map(self._tiles.__getitem__, codes)), np.uint8)
        image = pixels.reshape(side, side, size, size * 3).swapaxes(1, 2).reshape(side * size, side * size, 3)
        return {**observation, "image": image}


class FullRender(RGBImgObsWrapper):  # type: ignore[misc]
    """The whole grid from above. The agent's field of view is not lit, as that would tint what lies in it."""

    def observation(self, observation: dict[str, Any]) -> dict[str, Any]:
        return {**observation, "image": self.unwrapped.get_frame(highlight=False, tile_size=self.tile_size)}
