"""What a policy reads: how it is kept in the replay, and the network that turns it into a vector."""

import math
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np
import torch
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
    """The baseline's input (5.1): one rendered frame, shrunk by a whole factor to at most `side`."""

    size = 128

    def __init__(self, first: AnyArray, side: int) -> None:
        self._factor = math.ceil(max(first.shape[:2]) / side)
        self._shape = self._shrunk(first).shape

    def encoder(self) -> nn.Module:
        convolutions = nn.Sequential(
            nn.Conv2d(3, 16, 4, stride=2, padding=1),
            nn.ReLU(),
            nn.Conv2d(16, 32, 4, stride=2, padding=1),
            nn.ReLU(),
        )
        flat = convolutions(torch.zeros(1, 3, *self._shape[:2])).numel()
        return nn.Sequential(*convolutions, nn.Flatten(), nn.Linear(flat, self.size), nn.ReLU())

    def record(self, situation: Situation) -> tuple[Columns, Columns]:
        return {"frame": self._shrunk(image_of(situation.observation))}, {}

    def batch(self, replay: Replay, rows: AnyArray) -> tuple[Tensor]:
        frames = replay.states.tensor("frame", rows).permute(0, 3, 1, 2).float()
        return ((frames - frames.mean((2, 3), keepdim=True)) / 64,)

    def _shrunk(self, frame: Any) -> AnyArray:
        return np.asarray(Image.fromarray(frame).reduce(self._factor))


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


def image_of(observation: Any) -> AnyArray | None:
    """An RGB picture that is the observation or its `image`."""
    image = observation.get("image") if isinstance(observation, Mapping) else observation
    if isinstance(image, np.ndarray) and image.dtype == np.uint8 and image.shape[2:] == (3,):
        return image if min(image.shape[:2]) >= 12 else None
    return None
