"""The recall agent's steps to solve a task, in an empty memory that serves a given encoder."""

from pathlib import Path

import msgspec

from setle_agents.experiments.memories import Memories
from setle_agents.running.run import RunSettings, run


class Solving(msgspec.Struct, frozen=True):
    """`weights` is a file that is named after its content, or None for the untrained encoder."""

    settings: RunSettings
    weights: str | None


class Solved(msgspec.Struct, frozen=True):
    solved_at: int | None
    steps: int


def solve(memories: Memories, job: Solving) -> Solved:
    with memories.fresh() as (memory, _):
        if job.weights:
            memory.encoders.activate(memory.encoders.publish(Path(job.weights).read_bytes()).id)
        result = run(job.settings, memory)
    return Solved(result.solved_at, result.env_steps)
