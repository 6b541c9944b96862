"""What an episode's record says about how it went."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec


def succeeded(
    env: gym.Env[Any, Any], rewards: Sequence[float], terminated: bool, info: Mapping[str, Any]
) -> bool:
    return succeeded_under(env.unwrapped.spec, rewards, terminated, info)


def succeeded_under(
    spec: EnvSpec | None, rewards: Sequence[float], terminated: bool, info: Mapping[str, Any]
) -> bool:
    """Whether a finished episode was a success.

    The environment's own word decides (`success` or `is_success` in `info`). Otherwise a success reaches
    the registered `reward_threshold`, or terminates on a positive reward above those before it, or ends a
    run of costs. So a fallen CartPole, whose last step pays like any other, is a failure, and a MountainCar
    that arrives is a success.
    """
    for key in ("success", "is_success"):
        if key in info:
            return bool(info[key])
    if _reaches_threshold(spec, rewards, terminated):
        return True
    best_before = max(rewards[:-1], default=0.0)
    return bool(terminated) and (rewards[-1] >= best_before if best_before < 0 else rewards[-1] > best_before)


def _reaches_threshold(spec: EnvSpec | None, rewards: Sequence[float], terminated: bool) -> bool:
    if spec is None or spec.reward_threshold is None or sum(rewards) < spec.reward_threshold:
        return False
    # Under a negative threshold, an episode that is cut off early has only had no time to pay its costs.
    full_length = gym.registry.get(spec.id, spec).max_episode_steps or math.inf
    return terminated or spec.reward_threshold > 0 or len(rewards) >= full_length


def task_name(env: gym.Env[Any, Any] | gym.vector.VectorEnv[Any, Any, Any]) -> str:
    spec = env.unwrapped.spec
    return type(env.unwrapped).__name__ if spec is None else spec.id
