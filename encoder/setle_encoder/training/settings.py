"""What decides a training run."""

from typing import Annotated, Literal

import msgspec

Positive = Annotated[int, msgspec.Meta(ge=1)]
Loss = Literal["hybrid", "triplet"]


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The optimiser, the epochs and the margin are those of SETLE 4.1 and 4.3."""

    seed: Annotated[int, msgspec.Meta(ge=0)] = 0
    loss: Loss = "hybrid"
    margin: Annotated[float, msgspec.Meta(gt=0, le=2)] = 1.5  # unit vectors are at most 2 apart
    epochs: Positive = 200
    patience: Positive = 10
    updates_an_epoch: Positive = 10
    learning_rate: float = 1e-3
    weight_decay: float = 1e-4
    triplet_share: float = 0.7  # lambda of eq. 13
    temperature: float = 0.5  # tau of eq. 15
    batch_episodes: Positive = 36
    batch_unfinished: Positive = 24
    batch_moments: Positive = 144
    table_rows: Annotated[int, msgspec.Meta(ge=0, le=4_096)] = 64
