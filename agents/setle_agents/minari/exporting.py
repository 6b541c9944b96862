"""Write a memory's episodes as a Minari dataset."""

import contextlib
import shutil
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol

import gymnasium as gym
import minari
import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import concatenate, create_empty_array
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_dataset import parse_dataset_id
from minari.storage import get_dataset_path

from setle import (
    Conflict,
    Episode,
    InvalidInput,
    Memory,
    NotFound,
    PerceiverSpec,
    State,
    Step,
    all_episodes,
    checks,
)
from setle.spaces import SpaceActions, SpacePerceiver
from setle_agents.minari.labels import label_of


def export_dataset(
    memory: Memory,
    dataset_id: str,
    *,
    task: str | None = None,
    success: bool | None = None,
    env: gym.Env[Any, Any] | None = None,
) -> Any:
    """Write the episodes, or those of one task or outcome, as a new local `MinariDataset`, and return it.

    With `env`, observations and actions are turned back into its spaces. Without, an observation is a
    state's vector, and an action is its id, its params or a Dict of both.
    """
    try:
        parse_dataset_id(dataset_id)
    except (ValueError, TypeError):
        raise checks.refuse("dataset_id", "like name-v0 or group/name-v0", dataset_id) from None
    if (folder := get_dataset_path(dataset_id)).exists():
        raise Conflict(
            f"The dataset {dataset_id} already exists, in {folder}. Give the new one another version"
        )
    ids = [summary.id for summary in all_episodes(memory, task=task, success=success)]
    if not ids:
        raise NotFound("No episodes to export. Check the memory, the namespace and any filter")
    form: _Form = (
        _Vectors(_episodes(memory, ids)) if env is None else _Restored(env, memory.stats().perceiver)
    )
    _buffer(memory.get(ids[0]), form)  # an environment that does not fit is refused before Minari meets it
    labels = []

    def buffers() -> Iterator[Any]:
        for episode in _episodes(memory, ids):
            labels.append(label_of(episode))
            yield _buffer(episode, form)

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", r"`?\w+`? is (set to )?None")  # an author, a link and so on
            dataset = minari.create_dataset_from_buffers(
                dataset_id,
                buffers(),
                env=env,
                observation_space=form.observation_space,
                action_space=form.action_space,
                data_format="hdf5",
                jpeg_encoding=False,
            )
        dataset.storage.update_episode_metadata(labels)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)  # half a dataset would pass for a whole one
        raise
    return dataset


def _episodes(memory: Memory, ids: Iterable[str]) -> Iterator[Episode]:
    for episode_id in ids:
        with contextlib.suppress(NotFound):  # deleted since it was listed
            yield memory.get(episode_id)


class _Form(Protocol):
    observation_space: spaces.Space[Any]
    action_space: spaces.Space[Any]

    def observation(self, state: State) -> Any: ...

    def action(self, step: Step) -> Any: ...


class _Vectors:
    """Spaces that just hold the actions that were taken."""

    def __init__(self, episodes: Iterable[Episode]) -> None:
        ids: set[int | None] = set()
        bounds: list[Any] = []
        for episode in episodes:
            size = len(episode.states[0].features)
            ids.update(step.action for step in episode.steps)
            if params := [step.params for step in episode.steps if step.params is not None]:
                params += bounds or [np.zeros_like(params[0])]  # which stands in where a step has none
                bounds = [np.min(params, axis=0), np.max(params, axis=0)]
        known = [action for action in ids if action is not None]
        if known and None in ids:
            raise InvalidInput("Some steps have an action id and some have none. Export one task at a time")
        self._parts: dict[str, spaces.Space[Any]] = {}
        if known:
            first = min(0, *known)
            count = checks.integer("the span of the action ids", max(known) - first + 1)
            self._parts["action"] = spaces.Discrete(count, start=first)
        if bounds:
            self._parts["params"] = spaces.Box(*bounds)
        self.observation_space: spaces.Space[Any] = spaces.Box(-np.inf, np.inf, (size,))
        self.action_space = self._joined(self._parts, spaces.Dict)

    def observation(self, state: State) -> Any:
        return state.features

    def action(self, step: Step) -> Any:
        parts = {
            key: np.zeros(space.shape or (), space.dtype) if (value := getattr(step, key)) is None else value
            for key, space in self._parts.items()
        }
        return self._joined(parts, dict)

    @staticmethod
    def _joined(parts: dict[str, Any], join: Any) -> Any:
        return join(parts) if len(parts) > 1 else next(iter(parts.values()))


class _Restored:
    """Undoes the default perception, where that lost nothing."""

    def __init__(self, env: gym.Env[Any, Any], perceiver: PerceiverSpec | None) -> None:
        # Another perceiver's vectors may have the right size, and would pass for observations.
        if perceiver and perceiver.id not in (PerceiverSpec().id, SpacePerceiver.spec.id):
            raise InvalidInput(
                f"The stored states were made by the perceiver {perceiver.id!r}, and cannot be turned back. "
                "Leave out the environment to export the vectors"
            )
        self.observation_space, self.action_space = env.observation_space, env.action_space
        self._actions = SpaceActions(env.action_space)
        self._perceiver = SpacePerceiver(env.observation_space)

    def observation(self, state: State) -> Any:
        with contextlib.suppress(ValueError, NotImplementedError, IndexError):
            observation = spaces.unflatten(self.observation_space, state.features)
            if self._perceiver.perceive(observation) == state:
                return observation
        raise InvalidInput(
            "The stored states are not flattened observations of this environment: text, large images and a "
            "perceiver's objects cannot be turned back. Leave out the environment to export the vectors"
        )

    def action(self, step: Step) -> Any:
        return self._actions.action_of(step)


def _buffer(episode: Episode, form: _Form) -> Any:
    last = np.arange(len(episode.steps)) == len(episode.steps) - 1
    return EpisodeBuffer(
        observations=_columns(form.observation_space, [form.observation(state) for state in episode.states]),
        actions=_columns(form.action_space, [form.action(step) for step in episode.steps]),
        rewards=np.array([step.reward for step in episode.steps]),
        terminations=last & episode.terminated,
        truncations=last & episode.truncated,
        infos={},
    )


def _columns(space: spaces.Space[Any], rows: Sequence[Any]) -> Any:
    empty: Any = create_empty_array(space, len(rows))
    return concatenate(space, rows, empty)
