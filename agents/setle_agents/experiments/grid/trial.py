"""One run of the grid, as a worker makes it."""

import msgspec

from setle_agents.experiments.memories import Memories
from setle_agents.running.run import RunResult, RunSettings, run


class Trial(msgspec.Struct, frozen=True):
    """The runs in `pretrain` fill the memory first.

    The last two fields only keep results apart: those made through a server, and those made before a file
    that `env_options` names (such as a level) was edited.
    """

    settings: RunSettings
    pretrain: tuple[RunSettings, ...] = ()
    served: bool = False
    file_digests: tuple[str, ...] = ()


class TrialResult(msgspec.Struct, frozen=True):
    run: RunResult
    pretrain_steps: int
    namespace: str | None


def run_trial(memories: Memories, trial: Trial) -> TrialResult:
    with memories.fresh() as (memory, namespace):
        pretrain_steps = sum(run(settings, memory).env_steps for settings in trial.pretrain)
        return TrialResult(run(trial.settings, memory), pretrain_steps, namespace)
