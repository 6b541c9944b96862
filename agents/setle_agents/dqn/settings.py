"""One agent's settings, and the five regimes of SETLE 5.3 as values of them."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from setle import InvalidInput, checks, limits

Count = Annotated[int, Meta(ge=1)]
Share = Annotated[float, Meta(ge=0, le=1)]
Positive = Annotated[float, Meta(gt=0, le=1e9)]

SMALLEST_REPLAY = 256


class DqnSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The defaults are the baseline's. The paper gives the three of exploration, and no other number."""

    # What tells the regimes apart (5.3)
    graph: bool = False  # the policy reads the working graph, and not pixels
    optimise: bool = False  # gradients reach the attention and the SET encoder
    adapter: bool = False
    reuse_penalty: Annotated[float, Meta(ge=0, le=1e9)] = 0.0
    soft_update: bool = False

    # A control and an extension, which the paper has not
    enrich: bool = True  # false leaves the working graph as it was perceived
    evidence: bool = False  # the policy also reads what each action led to before

    # Enrichment (Algorithms 2 and 3)
    top_k: Annotated[int, Meta(ge=1, le=limits.MAX_K)] = 3
    candidates: Annotated[int, Meta(ge=1, le=256)] = 32
    top_n: Count = 4
    temperature: Annotated[float, Meta(ge=1e-6, le=1e9)] = 1.0

    # Exploration (eq. 16)
    epsilon_start: Share = 1.0
    epsilon_end: Share = 0.1
    epsilon_decay: Positive = 10_000

    # Learning (Algorithm 1). Periods are in environment steps.
    discount: Share = 0.95
    learning_rate: Positive = 1e-3
    batch_size: Annotated[int, Meta(ge=1, le=65_536)] = 64
    learning_starts: Count = 200
    train_every: Count = 8
    target_every: Count = 200
    replay_size: Annotated[int, Meta(ge=SMALLEST_REPLAY, le=10**7)] = 20_000
    frame_side: Annotated[int, Meta(ge=12, le=256)] = 28

    @property
    def enriches(self) -> bool:
        return self.graph and self.enrich

    @property
    def polyak(self) -> float:
        """How far a soft update moves the target, which then lags as long as a periodic copy lasts."""
        return min(1.0, self.train_every / self.target_every)

    def epsilon(self, step: int) -> float:
        """Eq. 16."""
        return self.epsilon_end + (self.epsilon_start - self.epsilon_end) * math.exp(
            -step / self.epsilon_decay
        )


DQN, SELECT, OPTIMISE, ADAPTER, SETLE = "dqn", "setle-select", "setle-optimise", "setle-adapter", "setle"

# Each adds to the one before.
REGIMES: dict[str, Mapping[str, Any]] = {DQN: {}, SELECT: {"graph": True}}
REGIMES[OPTIMISE] = {**REGIMES[SELECT], "optimise": True}
REGIMES[ADAPTER] = {**REGIMES[OPTIMISE], "adapter": True, "reuse_penalty": 0.05}
REGIMES[SETLE] = {**REGIMES[ADAPTER], "soft_update": True}


def settings_of(regime: str, options: Mapping[str, Any]) -> DqnSettings:
    """A regime's settings, with any of them replaced."""
    for name in options:
        if name not in DqnSettings.__struct_fields__:
            known = ", ".join(DqnSettings.__struct_fields__)
            raise InvalidInput(f"The {regime} agent has no option `{name}`. Its options are {known}")
    try:
        return msgspec.convert({**REGIMES[regime], **checks.json_object("options", options)}, DqnSettings)
    except msgspec.ValidationError as error:
        raise InvalidInput(f"An option of the {regime} agent is wrong: {error}") from None
