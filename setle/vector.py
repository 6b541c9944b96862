"""Memory for a Gymnasium vector environment."""

import contextlib
import copy
from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv, VectorWrapper
from gymnasium.vector.utils import iterate

from setle import checks, limits
from setle.advice import Guide
from setle.answers import Recall
from setle.errors import SetleError
from setle.memory import Memory
from setle.outcome import task_name
from setle.perception import Perceiver, StepReader
from setle.queries import RecallOptions
from setle.recorder import Judge, Moment, Recorder
from setle.remembering import Remembering

AnyVectorEnv = VectorEnv[Any, Any, Any]
Infos = dict[str, Any]


class VectorMemoryWrapper(VectorWrapper, Remembering):
    """`MemoryWrapper` for all the environments at once: one recall a step, and one insert for those that end.

    It follows `metadata["autoreset_mode"]`. Each environment gets a deep copy of `perceiver` and `read_step`,
    and `last_recalls` holds its latest answer. The other arguments are those of `MemoryWrapper`.
    """

    def __init__(
        self,
        env: AnyVectorEnv,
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
        if not isinstance(env, VectorEnv):
            expected = (
                "a Gymnasium VectorEnv (with Stable-Baselines3, put MemoryWrapper round each environment)"
            )
            raise checks.refuse("env", expected, env)
        VectorWrapper.__init__(self, env)
        spaces = env.single_observation_space, env.single_action_space
        Remembering.__init__(self, memory, *spaces, options, store=store, guidance=guidance, raw=raw)
        self._mode = _autoreset_mode(env)
        self.single_observation_space = self._layout.space
        self.observation_space = self._layout.batched_space(env.observation_space, env.num_envs)
        self.last_recalls: list[Recall | None] = [None] * env.num_envs
        self._recorders = [
            Recorder(task, spec, *spaces, *copy.deepcopy((perceiver, read_step)), is_success)
            for task, spec in _tasks(env, name, judged=is_success is not None)
        ]
        self._guides = [Guide() for _ in self._recorders]
        self._vectors = np.zeros((env.num_envs, self._summarise.size), np.float32)
        self._observations: list[Any] = [None] * env.num_envs
        self._playing = np.zeros(env.num_envs, bool)
        self._restarting = np.zeros(env.num_envs, bool)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, Infos]:
        self._send()
        mask = (options or {}).get("reset_mask")  # now, because Gymnasium takes it out of `options`
        batch, infos = self.env.reset(seed=seed, options=options)
        before, self._observations = self._observations, self._split(batch)
        # Some native vector environments ignore the mask, and reset everything.
        begun = [
            index
            for index, (old, new) in enumerate(zip(before, self._observations, strict=True))
            if mask is None or mask[index] or not data_equivalence(old, new, exact=True)
        ]
        inner = self.env.unwrapped
        # Without shared memory, a worker whose episode has just ended resets once more on its next step.
        if not isinstance(inner, AsyncVectorEnv) or inner.shared_memory:
            self._restarting[begun] = False
        self._recall([(index, self._begin(index)) for index in begun])
        return self._layout(batch, self._vectors.copy()), infos

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Infos]:
        if len(idle := np.flatnonzero(~(self._playing | self._restarting))):
            raise SetleError(
                f"No episode is in progress in environments {idle.tolist()}; reset before stepping"
            )
        batch, rewards, terminated, truncated, infos = self.env.step(actions)
        self._observations = self._split(batch)
        scores = np.zeros(self.num_envs, np.float32)
        moments, finals = [], []
        self._playing[:] = False  # after an error below, the rest would miss a step
        for index, action in enumerate(iterate(self.env.action_space, actions)):
            if self._restarting[index]:
                self._restarting[index] = False
                moments.append((index, self._begin(index)))
                continue
            ended = terminated[index] or truncated[index]
            replaced = ended and self._mode is AutoresetMode.SAME_STEP
            observation = infos["final_obs"][index] if replaced else self._observations[index]
            info = _info_of(infos.get("final_info", {}) if replaced else infos, index)
            moment = self._recorders[index].advance(action, rewards[index], observation, info)
            if self.guidance:
                scores[index] = self._guides[index].score(moment.window.steps[-1].action)
            self._playing[index] = not ended
            if ended:
                self._restarting[index] = self._mode is AutoresetMode.NEXT_STEP
                self._finish(self._recorders[index], terminated[index], truncated[index], info)
            if replaced:
                finals.append((index, moment))
                moment = self._begin(index)
            moments.append((index, moment))
        vectors = self._recall(finals + moments)
        self._send()
        if finals:
            wrapped = np.full(self.num_envs, None)
            for (index, _), vector in zip(finals, vectors, strict=False):
                wrapped[index] = self._layout(infos["final_obs"][index], vector)
            infos = {**infos, "final_obs": wrapped}
        if self.guidance:
            rewards = rewards + self.guidance * scores
        return self._layout(batch, self._vectors.copy()), rewards, terminated, truncated, infos

    def close(self, **options: Any) -> None:
        try:
            self._send()
        finally:
            self.env.close(**options)

    def _split(self, batch: Any) -> list[Any]:
        """From a copy, since a vector environment may write its next observations into the same arrays."""
        return list(iterate(self.env.observation_space, copy.deepcopy(batch)))

    def _begin(self, index: int) -> Moment:
        self._playing[index] = True
        return self._recorders[index].begin(self._observations[index])

    def _recall(self, moments: list[tuple[int, Moment]]) -> list[Any]:
        """A vector for each moment. An environment that is named twice keeps the later one."""
        windows = [moment.window for _, moment in moments]
        recalls = []
        for start in range(0, len(windows), limits.MAX_RECALLS):
            recalls += self._ask(self.memory.recall_all, windows[start : start + limits.MAX_RECALLS])
        vectors = []
        for (index, moment), recall in zip(moments, recalls, strict=True):
            vector, self._guides[index].advised = self._summarise(recall, moment.trail)
            self._vectors[index], self.last_recalls[index] = vector, recall
            vectors.append(vector)
        return vectors


def _autoreset_mode(env: AnyVectorEnv) -> AutoresetMode:
    mode = env.metadata.get("autoreset_mode")
    try:
        return AutoresetMode(mode)
    except ValueError:
        raise checks.refuse(
            'env.metadata["autoreset_mode"]', "a gymnasium.vector.AutoresetMode", mode
        ) from None


def _tasks(env: AnyVectorEnv, name: str | None, *, judged: bool) -> list[tuple[str, EnvSpec | None]]:
    """Each environment's name and spec, as `MemoryWrapper` would find them."""
    inner = env.unwrapped
    if isinstance(inner, SyncVectorEnv):
        found = [(task_name(part), part.unwrapped.spec) for part in inner.envs]
    elif isinstance(inner, AsyncVectorEnv) and inner.spec is None and (name is None or not judged):
        # Asking a worker for its spec would kill it if any wrapper holds a lambda, which cannot be pickled.
        found = []
        for make in inner.env_fns:
            with contextlib.closing(make()) as part:
                found.append((task_name(part), part.unwrapped.spec))
    else:
        found = [(task_name(env), inner.spec)] * env.num_envs
    return found if name is None else [(checks.text("name", name), spec) for _, spec in found]


def _info_of(infos: Mapping[str, Any], index: int) -> Infos:
    """Gymnasium pairs each key with a mask, `_key`, of the environments that have it."""
    info = {}
    for key, value in infos.items():
        mask = infos.get(f"_{key}")
        is_mask = mask is None and str(key).startswith("_") and key[1:] in infos
        if not is_mask and (mask is None or mask[index]):
            if isinstance(value, Mapping):
                info[key] = _info_of(value, index)
            else:
                info[key] = value[index] if getattr(value, "ndim", isinstance(value, list | tuple)) else value
    return info
