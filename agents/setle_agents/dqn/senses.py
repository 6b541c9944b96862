"""What a policy reads: how it is kept in the replay, and the network that turns it into a vector."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np
from gymnasium import spaces
from PIL import Image
from torch import Tensor, nn

from setle_agents.agent import Situation
from setle_agents.dqn.replay import Columns, Replay
from setle_encoder.set_encoder.features import AnyArray, compressed


class Senses(Protocol):
    size: int
    """Of the encoder's output."""

    def encoder(self) -> nn.Module:
        """A new network, which takes what `batch` gives."""

    def record(self, situation: Situation) -> tuple[Columns, Columns]:
        """The newest state's row, and a row for each of its objects."""

    def batch(self, replay: Replay, rows: AnyArray) -> tuple[Any, ...]: ...


class Pixels:
    """The baseline's input (5.1): one rendered frame, averaged down to `side` x `side`."""

    size = 128

    def __init__(self, side: int) -> None:
        self._side = side

    def encoder(self) -> nn.Module:
        return nn.Sequential(
            nn.Conv2d(3, 16, 4, stride=4),
            nn.ReLU(),
            nn.Conv2d(16, 32, 3),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(32 * (self._side // 4 - 2) ** 2, self.size),
            nn.ReLU(),
        )

    def record(self, situation: Situation) -> tuple[Columns, Columns]:
        picture = Image.fromarray(_image(situation.observation))
        return {"frame": np.asarray(picture.resize((self._side, self._side), Image.Resampling.BOX))}, {}

    def batch(self, replay: Replay, rows: AnyArray) -> tuple[Tensor]:
        frames = replay.states.tensor("frame", rows).float()
        return (frames.sub_(frames.mean((1, 2, 3), keepdim=True)).div_(64).permute(0, 3, 1, 2),)


class Vectors:
    """The baseline's input where there is no picture: the state's vector, for a linear encoder (5.1)."""

    size = 128

    def __init__(self, state_size: int) -> None:
        self._state_size = state_size

    def encoder(self) -> nn.Module:
        return nn.Sequential(nn.Linear(self._state_size, self.size), nn.ReLU())

    def record(self, situation: Situation) -> tuple[Columns, Columns]:
        return {"state": compressed([situation.window.states[-1].features], self._state_size)[0]}, {}

    def batch(self, replay: Replay, rows: AnyArray) -> tuple[Tensor]:
        return (replay.states.tensor("state", rows),)


def shows_picture(space: spaces.Space[Any]) -> bool:
    """Whether an observation, or its `image`, is an RGB picture."""
    image = _image(space)
    return isinstance(image, spaces.Box) and image.dtype == np.uint8 and image.shape[2:] == (3,)


def _image(observation: Any) -> Any:
    return observation.get("image") if isinstance(observation, Mapping) else observation
