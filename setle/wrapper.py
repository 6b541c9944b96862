"""Memory for any Gymnasium environment."""

import contextlib
import copy
from typing import Any, SupportsFloat, Unpack

import gymnasium as gym

from setle import checks
from setle.advice import Guide
from setle.answers import Recall
from setle.memory import Memory
from setle.outcome import task_name
from setle.perception import Perceiver, StepReader
from setle.queries import RecallOptions
from setle.recorder import Judge, Moment, Recorder
from setle.remembering import Remembering


class MemoryWrapper(gym.Wrapper[dict[str, Any], Any, Any, Any], gym.utils.RecordConstructorArgs, Remembering):
    """Recalls on every step, and stores each finished episode.

    Observations become `{"observation": ..., "memory": vector}`; `RecallSummary` describes the vector, and
    `last_recall` holds the whole answer. An episode that a reset cuts off is not stored.

    Args:
        name: The task that episodes are stored under. By default, the environment's id.
        perceiver: Makes states from observations. By default they are flattened.
        read_step: Makes steps from transitions. By default it follows the action space.
        is_success: Judges a finished episode by its rewards, `terminated` and last `info`.
        store: False recalls without storing, for evaluation. It is also an attribute.
        guidance: How much reward to add for taking the advised action, and to take away for another.
            Stored episodes keep the environment's own reward. It is also an attribute.
        raw: True leaves the observation as it is. By default a Dict or Tuple is split into a key for each
            part, and text and tiny images become floats, so that a policy network can read them.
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
        guidance: float = 0.0,
        raw: bool = False,
        **options: Unpack[RecallOptions],
    ) -> None:
        if not isinstance(env, gym.Env):
            raise checks.refuse("env", "one Gymnasium environment (VectorMemoryWrapper takes a vector)", env)
        given = {"name": name, "perceiver": perceiver, "read_step": read_step, "is_success": is_success}
        gym.utils.RecordConstructorArgs.__init__(
            self,
            _disable_deepcopy=True,
            memory=memory,
            store=store,
            guidance=guidance,
            raw=raw,
            **given,
            **options,
        )
        gym.Wrapper.__init__(self, env)
        spaces = env.observation_space, env.action_space
        Remembering.__init__(self, memory, *spaces, options, store=store, guidance=guidance, raw=raw)
        self.observation_space = self._layout.space
        self.task = task_name(env) if name is None else checks.text("name", name)
        self.last_recall: Recall | None = None
        self._recorder = Recorder(self.task, env.unwrapped.spec, *spaces, perceiver, read_step, is_success)
        self._guide = Guide()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        self._send()
        observation, info = self.env.reset(seed=seed, options=options)
        # A copy, here and in `step`, since an environment may write every observation into the same arrays.
        return self._with_memory(observation, self._recorder.begin(copy.deepcopy(observation))), info

    def step(self, action: Any) -> tuple[dict[str, Any], SupportsFloat, bool, bool, dict[str, Any]]:
        self._recorder.working.require_episode()
        observation, reward, terminated, truncated, info = self.env.step(action)
        try:
            moment = self._recorder.advance(action, reward, copy.deepcopy(observation), info)
            if terminated or truncated:
                self._recorder.task = self.task
                self._finish(self._recorder, terminated, truncated, info)
        except BaseException:
            self._recorder.working.forget()  # or the episode would go on, without this step or past its end
            raise
        if self.guidance:
            step = moment.window.steps[-1]
            reward = step.reward + self.guidance * self._guide.score(step.action)
        wrapped = self._with_memory(observation, moment)
        self._send()
        return wrapped, reward, terminated, truncated, info

    def close(self) -> None:
        with contextlib.closing(self.env):
            self._send()

    def _with_memory(self, observation: Any, moment: Moment) -> dict[str, Any]:
        self.last_recall = recall = self._ask(self.memory.recall, moment.window)
        vector, self._guide.advised = self._summarise(recall, moment.trail)
        return self._layout(observation, vector)
