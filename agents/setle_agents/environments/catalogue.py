"""From an environment id to a world."""

import importlib
from collections.abc import Mapping
from typing import Any

import gymnasium as gym

from setle import InvalidInput
from setle.outcome import task_name
from setle.spaces import SpaceActions, SpacePerceiver
from setle_agents.environments.world import Goal, World
from setle_encoder.perception.registry import make_perceiver


def make_world(
    env_id: str,
    perceiver: str | None = None,
    perceiver_options: Mapping[str, Any] | None = None,
    **env_options: Any,
) -> World:
    """Any registered Gymnasium id, or `module:Id`. `perceiver` names an image perceiver."""
    options = perceiver_options or {}
    if env_id.startswith(("MiniGrid-", "BabyAI-")):
        importlib.import_module("minigrid")  # registers its ids
    try:
        env = gym.make(env_id, disable_env_checker=True, **env_options)
    except (gym.error.Error, ModuleNotFoundError, TypeError) as error:
        raise InvalidInput(f"Cannot make the environment {env_id!r}: {error}") from None
    task = task_name(env)
    lineage = {kind.__name__ for kind in type(env.unwrapped).__mro__}
    if "MiniGridEnv" in lineage:
        from setle_agents.environments.minigrid import minigrid_world

        return minigrid_world(task, env, perceiver, options)
    if "CreateEnv" in lineage:
        from setle_agents.environments.create import create_world

        return create_world(task, env, perceiver, options)
    if options and not perceiver:
        raise InvalidInput(f"{env_id} has no image perceiver to take the options {', '.join(options)}")
    threshold = env.spec.reward_threshold if env.spec else None
    return World(
        task,
        env,
        make_perceiver(perceiver, **options) if perceiver else SpacePerceiver(env.observation_space),
        SpaceActions(env.action_space),
        None if threshold is None else Goal(threshold),
    )
