"""Read a Minari dataset into a memory."""

import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import minari
import numpy as np
from msgspec.structs import replace

from setle import Episode, InvalidInput, Memory, NotFound, Perceiver, StepReader, checks
from setle.errors import naming
from setle.recorder import Judge, Recorder
from setle_agents.minari.labels import fields_in

_BATCH_STEPS = 1_000
_LONGEST_PREFIX = 96


def open_dataset(source: str | os.PathLike[str]) -> Any:
    """A local dataset, by its folder or its id. Nothing is downloaded."""
    try:
        for folder in (Path(source) / "data", Path(source)):
            if (folder / "metadata.json").is_file():
                return minari.MinariDataset(folder)
        return minari.load_dataset(os.fspath(source))
    except FileNotFoundError:
        raise NotFound(
            f"No local Minari dataset has the id or folder {os.fspath(source)!r}. "
            "`minari list local` shows them, and `minari download ID` fetches one"
        ) from None
    except (ValueError, KeyError, ImportError, NotImplementedError) as error:
        raise InvalidInput(f"Minari cannot open {os.fspath(source)}: {error}") from error


def import_dataset(
    dataset: Any,
    memory: Memory,
    *,
    name: str | None = None,
    perceiver: Perceiver | None = None,
    read_step: StepReader | None = None,
    is_success: Judge | None = None,
) -> dict[str, int]:
    """Store the episodes as `MemoryWrapper` would have, given the same arguments. Returns the counts.

    `dataset` is a `MinariDataset`, or the id or folder of a local one. It stops at a malformed episode,
    with those before it stored. Repeating it stores nothing twice.
    """
    if not isinstance(dataset, minari.MinariDataset):
        dataset = open_dataset(dataset)
    spec = dataset.env_spec
    task = (spec.id if spec else dataset.id) if name is None else checks.text("name", name)
    spaces = dataset.observation_space, dataset.action_space
    recorder = Recorder(task, spec, *spaces, perceiver, read_step, is_success)
    overruled = {field for field, given in (("task", name), ("success", is_success)) if given}
    counts = {"episodes": 0, "already_stored": 0}
    pending: list[Episode] = []

    def flush() -> None:
        batch = pending.copy()
        pending.clear()
        for receipt in memory.add_all(batch) if batch else ():
            counts["episodes" if receipt.created else "already_stored"] += 1

    described = dataset.storage.get_episode_metadata(dataset.episode_indices)
    try:
        for data, metadata in zip(dataset.iterate_episodes(), described, strict=True):
            with naming(f"Episode {data.id} of {dataset.id}"):
                fields = {key: value for key, value in fields_in(metadata).items() if key not in overruled}
                episode = _replayed(data, recorder)
                pending.append(replace(episode, **{"id": f"{_prefix(dataset.id)}:{data.id}", **fields}))
            if sum(len(episode.steps) for episode in pending) >= _BATCH_STEPS:
                flush()
    finally:
        flush()
    return counts


def _prefix(dataset_id: str) -> str:
    """A dataset's id may be longer than an episode's, and have other letters."""
    plain = dataset_id.replace("/", ".")
    if re.fullmatch(rf"\w[\w.-]{{0,{_LONGEST_PREFIX}}}", plain, re.ASCII):
        return plain
    return hashlib.sha256(dataset_id.encode()).hexdigest()[:24]


def _replayed(data: Any, recorder: Recorder) -> Episode:
    count = len(data.rewards)
    if not count:
        raise InvalidInput("It has no steps. Leave it out with the dataset's `filter_episodes`")
    try:
        recorder.begin(_row(data.observations, 0))
        for step in range(count):
            info = _info(data.infos or {}, step - count)
            recorder.advance(
                _row(data.actions, step), data.rewards[step], _row(data.observations, step + 1), info
            )
    except IndexError as error:
        raise InvalidInput(f"Its {count} rewards need as many actions, and one more observation") from error
    return recorder.finish(data.terminations[-1], data.truncations[-1], info)


def _row(columns: Any, index: int) -> Any:
    if isinstance(columns, Mapping):
        return {key: _row(column, index) for key, column in columns.items()}
    return tuple(_row(column, index) for column in columns) if isinstance(columns, tuple) else columns[index]


def _info(infos: Mapping[str, Any], index: int) -> dict[str, Any]:
    """Counted from the end, since some datasets have an info for the reset and some do not."""
    return {
        key: _info(column, index) if isinstance(column, Mapping) else column[index]
        for key, column in infos.items()
        if isinstance(column, Mapping) or (np.ndim(column) and len(column) >= -index)
    }
