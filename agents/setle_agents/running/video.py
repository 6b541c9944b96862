"""Record an episode as an animated picture."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import gymnasium as gym
from PIL import Image

from setle import InvalidInput, checks
from setle_agents.environments.world import World
from setle_agents.running.loop import EpisodeLoop

RENDER_MODE = "rgb_array_list"
_FORMATS = (".gif", ".webp")
_MOST_STEPS = 300
_LONGEST_SIDE = 480
_FINAL_PAUSE_MS = 1500


class Recorder:
    """`world` must have been made with `RENDER_MODE`. What could go wrong is tried here, before any training."""

    def __init__(self, path: Path, world: World) -> None:
        if path.suffix.lower() not in _FORMATS:
            raise checks.refuse("video", f"a file name that ends in {' or '.join(_FORMATS)}", str(path))
        if path.is_dir() or not path.parent.is_dir():
            raise checks.refuse("video", "a file in a folder that exists", str(path))
        self.world = world
        self._path = path
        try:
            world.env.reset(seed=0)
            Image.fromarray(self._frames()[0])
        except (gym.error.Error, NotImplementedError, TypeError, AttributeError) as error:
            raise InvalidInput(
                f"{world.task} cannot be recorded, since it draws no pictures: {error}"
            ) from None

    def record(self, loop: EpisodeLoop, seeds: Sequence[int]) -> None:
        """Keep the first of these episodes that succeeds, or else the last. None is stored."""
        for seed in seeds:
            if loop.play(seed, learning=False, most_steps=_MOST_STEPS).success:
                break
        pictures = [Image.fromarray(frame) for frame in self._frames()]
        for picture in pictures:
            picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
        # Viewers slow down frames shorter than 20 ms.
        each = max(20, round(1000 / self.world.env.metadata.get("render_fps", 10)))
        durations = [each] * (len(pictures) - 1) + [_FINAL_PAUSE_MS]
        pictures[0].save(self._path, save_all=True, append_images=pictures[1:], duration=durations, loop=0)

    def _frames(self) -> list[Any]:
        return cast(list[Any], self.world.env.render())
