"""Cross a grid's tasks with its agents, and try each pair before anything runs."""

import contextlib
import hashlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from setle import InvalidInput, Memory, PerceiverSpec, SetleError
from setle_agents.environments.catalogue import make_world
from setle_agents.environments.world import Goal
from setle_agents.experiments.grid.file import Entry, Grid
from setle_agents.experiments.grid.trial import Trial
from setle_agents.experiments.memories import Memories
from setle_agents.running.run import RunSettings, run


class Cell(NamedTuple):
    """One agent on one task. `trials` has one for each seed, under the run's name."""

    task: str
    agent: str
    goal: Goal | None
    trials: dict[str, Trial]


class _Traits(NamedTuple):
    """Tasks can share a namespace only where `perception`, the perceiver and its state size, is equal."""

    goal: Goal | None
    perception: tuple[PerceiverSpec, int]


def checked_cells(grid: Grid) -> list[Cell]:
    with Memories().fresh() as (memory, _):
        rehearsal = _Rehearsal(memory)
        cells = [_cell(grid, task, agent, rehearsal) for task in grid.tasks for agent in grid.agents]
    if len({name for cell in cells for name in cell.trials}) < len(cells) * len(grid.seeds):
        raise InvalidInput("two pairs of a task and an agent have the same name. Take ` / ` out of a `label`")
    return cells


def _cell(grid: Grid, task: Entry, agent: Entry, rehearsal: "_Rehearsal") -> Cell:
    target = _merged(grid.defaults, agent.settings, task.settings)
    traits = rehearsal.check(target, task, agent)
    stages = []
    for stage in agent.pretrain:
        stages.append(replace(_merged(grid.defaults, agent.settings, stage.settings), eval_episodes=0))
        if rehearsal.check(stages[-1], stage, agent).perception != traits.perception:
            raise InvalidInput(
                f"`{stage.key}` cannot share a memory with `{task.key}`: "
                f"{stage.label} and {task.label} are perceived differently"
            )
    digests = tuple(digest for settings in (*stages, target) for digest in _file_digests(settings))
    trials = {
        f"{task.label} / {agent.label} / seed {seed}": Trial(
            replace(target, seed=seed), _seeded(stages, seed), file_digests=digests
        )
        for seed in grid.seeds
    }
    return Cell(task.label, agent.label, traits.goal, trials)


def _merged(*layers: Mapping[str, Any]) -> RunSettings:
    """A later layer wins. Options are merged key by key."""
    fields = {name: value for layer in layers for name, value in layer.items()}
    for options in ("env_options", "perceiver_options", "agent_options"):
        fields[options] = {name: value for layer in layers for name, value in layer.get(options, {}).items()}
    return RunSettings(**fields)


def _seeded(stages: list[RunSettings], seed: int) -> tuple[RunSettings, ...]:
    """Seeds of their own, or pretraining would rehearse the very episodes that are then counted."""
    seeds = np.random.SeedSequence(seed).generate_state(len(stages)).tolist()
    return tuple(replace(stage, seed=own) for stage, own in zip(stages, seeds, strict=True))


def _file_digests(settings: RunSettings) -> Iterator[str]:
    for value in (*settings.env_options.values(), *settings.perceiver_options.values()):
        if isinstance(value, str) and os.path.isfile(value):  # noqa: PTH113  Path.is_file raises on long text
            with Path(value).open("rb") as file:
                yield hashlib.file_digest(file, "sha256").hexdigest()


class _Rehearsal:
    """A run of no steps finds whatever a real one would refuse, with no second list of rules."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._checked: dict[bytes, _Traits] = {}

    def check(self, settings: RunSettings, task: Entry, agent: Entry) -> _Traits:
        idle = replace(settings, steps=0, eval_episodes=0)
        if (identity := msgspec.json.encode(idle)) not in self._checked:
            options = f" with `env_options` {idle.env_options}" if idle.env_options else ""
            with _blaming(f"`{task.key}.env_id`{options}"):
                world = make_world(idle.env_id, idle.perceiver, idle.perceiver_options, **idle.env_options)
                with contextlib.closing(world.env):
                    state = world.perceiver.perceive(world.env.reset(seed=0)[0])
            with _blaming(f"`{agent.key}` on `{task.key}`"):
                run(idle, self._memory)
            self._checked[identity] = _Traits(world.goal, (world.perceiver.spec, state.features.size))
        return self._checked[identity]


@contextlib.contextmanager
def _blaming(place: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # an environment may reject its options with any error, often an assert
        raise InvalidInput(f"{place}: {error if isinstance(error, SetleError) else repr(error)}") from error
