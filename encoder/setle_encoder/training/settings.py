"""What decides a training run."""

from typing import Literal, get_args

import msgspec

from setle import checks

Loss = Literal["hybrid", "triplet"]

_COUNTS = ("epochs", "patience", "updates_an_epoch", "batch_episodes", "batch_unfinished", "batch_moments")


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The optimiser, the epochs and the margin are those of SETLE 4.1 and 4.3."""

    seed: int = 0
    loss: Loss = "hybrid"
    margin: float = 1.5
    epochs: int = 200
    patience: int = 10
    updates_an_epoch: int = 10
    learning_rate: float = 1e-3
    weight_decay: float = 1e-4
    triplet_share: float = 0.7  # lambda of eq. 13
    temperature: float = 0.5  # tau of eq. 15
    batch_episodes: int = 36
    batch_unfinished: int = 24
    batch_moments: int = 144
    table_rows: int = 64

    def __post_init__(self) -> None:
        if self.loss not in get_args(Loss):
            raise checks.refuse("loss", " or ".join(get_args(Loss)), self.loss)
        checks.integer("seed", self.seed, 0, 2**32 - 1)
        checks.integer("table_rows", self.table_rows, 0, 4_096)
        for name in _COUNTS:
            checks.integer(name, getattr(self, name), 1)
        checks.number("margin", self.margin, 0.001, 2)  # unit vectors are at most 2 apart
        checks.number("temperature", self.temperature, 0.001)
        for name in "learning_rate", "weight_decay", "triplet_share":
            checks.number(name, getattr(self, name), 0, 1)
