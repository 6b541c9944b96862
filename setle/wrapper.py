"""Memory for any Gymnasium environment."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, SupportsFloat, Unpack

import gymnasium as gym
import numpy as np

from setle import checks
from setle.answers import Recall
from setle.errors import Conflict, InvalidInput
from setle.memory import Memory
from setle.outcome import succeeded, task_name
from setle.patience import patiently
from setle.perception import Perceiver, StepReader
from setle.queries import RecallOptions, RecallQuery, query_of
from setle.records import Episode, State
from setle.spaces import SpaceActions, SpacePerceiver
from setle.summary import RecallSummary
from setle.working_memory import WorkingMemory

Observation = dict[str, Any]
Judge = Callable[[Sequence[float], bool, Mapping[str, Any]], bool]


class MemoryWrapper(gym.Wrapper[Observation, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Recalls on every step, and stores each finished episode.

    Observations become `{"observation": ..., "memory": vector}`; `RecallSummary` describes the vector, and
    `last_recall` holds the whole answer. An episode that a reset cuts off is not stored.

    Args:
        name: The task that episodes are stored under. By default, the environment's id.
        perceiver: Makes states from observations. By default they are flattened.
        read_step: Makes steps from transitions. By default it follows the action space.
        is_success: Judges a finished episode by its rewards, `terminated` and last `info`.
        store: False recalls without storing, for evaluation. It is also an attribute.
        options: Passed to each `Memory.recall`.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        memory: Memory,
        *,
        name: str | None = None,
        perceiver: Perceiver | None = None,
        read_step: StepReader | None = None,
        is_success: Judge | None = None,
        store: bool = True,
        **options: Unpack[RecallOptions],
    ) -> None:
        given = {"name": name, "perceiver": perceiver, "read_step": read_step, "is_success": is_success}
        gym.utils.RecordConstructorArgs.__init__(
            self, _disable_deepcopy=True, memory=memory, store=store, **given, **options
        )
        gym.Wrapper.__init__(self, env)
        # A wrong option should not wait for the first reset.
        query_of(RecallQuery, [State(np.zeros(1, np.float32))], **options)
        self.memory = memory
        self.task = task_name(env) if name is None else checks.text("name", name)
        self.store = store
        self.last_recall: Recall | None = None
        self._is_success = is_success or functools.partial(succeeded, env)
        self._unsent: list[Episode] = []
        try:
            actions = SpaceActions(env.action_space)
        except InvalidInput:
            if read_step is None:
                raise
            actions = SpaceActions(gym.spaces.Dict())  # the summary then has no part for each action
        self._working = WorkingMemory(
            perceiver or SpacePerceiver(env.observation_space), read_step or actions
        )
        self._summarise = RecallSummary(actions.ids, actions.params_size)
        self._options: RecallOptions = {"max_nodes": 0, "next_steps": int(actions.params_size > 0), **options}
        largest = np.finfo(np.float32).max
        self.observation_space = gym.spaces.Dict(
            {
                "observation": env.observation_space,
                "memory": gym.spaces.Box(-largest, largest, (self._summarise.size,), np.float32),
            }
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        self._send()
        observation, info = self.env.reset(seed=seed, options=options)
        self._working.begin(observation)
        return self._with_memory(observation), info

    def step(self, action: Any) -> tuple[Observation, SupportsFloat, bool, bool, dict[str, Any]]:
        self._working.require_episode()
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._working.advance(action, reward, observation, info)
        try:
            # Before storing: the last observation should not see its own episode when no other step did.
            wrapped = self._with_memory(observation)
        finally:
            if terminated or truncated:
                self._finish(bool(terminated), bool(truncated), info)
        self._send()
        return wrapped, reward, terminated, truncated, info

    def _with_memory(self, observation: Any) -> Observation:
        recall = functools.partial(self.memory.recall, self._working.window, **self._options)
        # A memory that has never answered is more likely misnamed than restarting.
        self.last_recall = recall() if self.last_recall is None else patiently(recall)
        return {"observation": observation, "memory": self._summarise(self.last_recall)}

    def _finish(self, terminated: bool, truncated: bool, info: Mapping[str, Any]) -> None:
        success = self._is_success(self._working.rewards, terminated, info)
        episode = self._working.finish(
            task=self.task, success=success, terminated=terminated, truncated=truncated
        )
        if self.store:
            self._unsent.append(episode)

    def _send(self) -> None:
        """An episode that an outage held up stays here for the next call. One that is refused does not."""
        if self._unsent:
            try:
                patiently(self.memory.add_all, self._unsent)
            except (InvalidInput, Conflict):
                self._unsent.clear()
                raise
            self._unsent.clear()
