"""The ConvLSTM that embeds a clip."""

from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from setle.checks import Array

Clips = NDArray[np.uint8]
"""(clips, frames, SIDE, SIDE, 3), on white."""

SIDE = 24
EMBEDDING_SIZE = 16

_STEM, _HIDDEN = (16, 24), (24, 32)
_BATCH = 256


class ConvLSTM(nn.Module):
    """One layer: an LSTM whose gates are convolutions, and whose state is a map."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.from_input = nn.Conv2d(inputs, 4 * hidden, 3, padding=1)
        self.from_state = nn.Conv2d(hidden, 4 * hidden, 3, padding=1, bias=False)

    def forward(self, maps: Tensor) -> Tensor:
        """(frames, clips, channels, rows, columns), in and out."""
        states: list[Tensor] = []
        cell = maps.new_zeros(())
        for drive in self.from_input(maps.flatten(0, 1)).chunk(len(maps)):
            gates = drive + self.from_state(states[-1]) if states else drive
            write, keep, show, content = gates.chunk(4, dim=1)
            cell = (keep + 1).sigmoid() * cell + write.sigmoid() * content.tanh()  # it starts by remembering
            states.append(show.sigmoid() * cell.tanh())
        return torch.stack(states)


class InteractionNetwork(nn.Module):
    """Two strided convolutions shrink each frame, two ConvLSTM layers read the clip, and the last map is projected."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, _STEM[0], 4, 2, 1),
            nn.ReLU(),
            nn.Conv2d(*_STEM, 4, 2, 1),
            nn.GroupNorm(1, _STEM[1]),
            nn.ReLU(),
        )
        self.layers = nn.Sequential(ConvLSTM(_STEM[1], _HIDDEN[0]), ConvLSTM(*_HIDDEN))
        self.head = nn.Linear(_HIDDEN[1] * (SIDE // 4) ** 2, EMBEDDING_SIZE)

    @classmethod
    def seeded(cls, seed: int) -> "InteractionNetwork":
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            return cls()

    @classmethod
    def of(cls, weights: Mapping[str, Array]) -> "InteractionNetwork":
        network = cls.seeded(0)
        network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
        return network

    def forward(self, clips: Tensor) -> Tensor:
        """Unit vectors, from a tensor of `Clips`."""
        ink = 1 - clips.transpose(0, 1).flatten(0, 1).permute(0, 3, 1, 2) / 255
        maps = self.stem(ink).unflatten(0, (clips.shape[1], len(clips)))
        return nn.functional.normalize(self.head(self.layers(maps)[-1].flatten(1)))

    @torch.inference_mode()
    def embed(self, clips: Clips) -> Array:
        batches = torch.split(torch.from_numpy(clips), _BATCH)
        embedded: Array = torch.cat([self(batch) for batch in batches]).numpy()
        return embedded
