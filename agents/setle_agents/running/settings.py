"""What decides a run."""

from typing import Annotated, Any

import msgspec

Count = Annotated[int, msgspec.Meta(ge=0)]


class RunSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    env_id: str
    agent: str = "recall"
    steps: Count = 10_000
    seed: Count = 0
    eval_episodes: Count = 100
    until_solved: bool = False
    ablation: str | None = None
    perceiver: str | None = None
    env_options: dict[str, Any] = msgspec.field(default_factory=dict)
    perceiver_options: dict[str, Any] = msgspec.field(default_factory=dict)
    agent_options: dict[str, Any] = msgspec.field(default_factory=dict)
