"""Carry a run on from its checkpoint."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from setle import InvalidInput, Stats
from setle_agents.agent import Snapshot
from setle_agents.running.checkpoints import read_checkpoint, write_checkpoint
from setle_agents.running.loop import EpisodeLoop
from setle_agents.running.settings import RunSettings
from setle_agents.running.training import Training

STEPS_BETWEEN_CHECKPOINTS = 2_000

_FREE = ("steps", "eval_episodes", "until_solved")
# A trained agent may be tested on other tools or with a damaged memory.
_FREE_FOR_EVALUATION = (*_FREE, "env_options", "ablation")


def saved_seed(path: Path | None) -> int | None:
    return read_checkpoint(path, arrays=False).values["settings"]["seed"] if path and path.exists() else None


class Keeper:
    """Keeps the training record, the generators and a learner's own state in one file, if there is a `path`."""

    def __init__(
        self,
        path: Path | None,
        settings: RunSettings,
        record: Training,
        loop: EpisodeLoop,
        generators: Sequence[np.random.Generator],
    ) -> None:
        self._path = path
        self._settings: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(settings))
        self._record = record
        self._loop = loop
        self._learner = loop.learner
        self._generators = [generator.bit_generator for generator in generators]
        self._saved_at = 0

    def resume(self, memory: Stats) -> int:
        """The steps that were done before."""
        if self._path and self._path.exists():
            snapshot = read_checkpoint(self._path)
            self._record.restore(snapshot.values["training"])
            self._check(snapshot.values["settings"])
            if snapshot.values.get("recalls") and not memory.episodes:
                raise InvalidInput(
                    f"{self._path} is of an agent that recalls its episodes, but this memory has none. "
                    "Give the memory and the namespace of that run, or another checkpoint file"
                )
            if self._learner:
                self._learner.restore(snapshot.part("agent"))
            for generator, state in zip(self._generators, snapshot.values["generators"], strict=True):
                generator.state = state
            self._saved_at = self._record.steps
        elif self._path and not self._settings["steps"]:
            raise InvalidInput(f"There is no checkpoint {self._path} to evaluate")
        return self._saved_at

    def save(self, *, after: int) -> None:
        """If that many steps have passed since the last time."""
        if self._path and self._record.steps - self._saved_at >= after:
            snapshot = Snapshot.of(agent=self._learner.snapshot() if self._learner else Snapshot({}, {}))
            snapshot.values.update(
                settings=self._settings,
                recalls=bool(self._loop.recall_seconds),
                training=self._record.saved(),
                generators=[generator.state for generator in self._generators],
            )
            write_checkpoint(self._path, snapshot)
            self._saved_at = self._record.steps

    def _check(self, saved: dict[str, Any]) -> None:
        free = _FREE if self._settings["steps"] > self._record.steps else _FREE_FOR_EVALUATION
        for name, value in saved.items():
            if name not in free and self._settings[name] != value:
                raise InvalidInput(
                    f"{self._path} is of a run with {name} {value!r}, and this one has "
                    f"{self._settings[name]!r}. Give the same, or another checkpoint file"
                )
