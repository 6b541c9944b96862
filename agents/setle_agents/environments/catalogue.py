"""From an environment id to a world."""

import importlib
import traceback
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
from gymnasium import spaces

from setle import InvalidInput, Perceiver, SetleError
from setle.outcome import task_name
from setle.spaces import SpaceActions, SpacePerceiver
from setle_agents.environments.world import Goal, ImageField, World
from setle_encoder.perception.registry import make_perceiver


def make_world(
    env_id: str,
    perceiver: str | None = None,
    perceiver_options: Mapping[str, Any] | None = None,
    /,
    **env_options: Any,
) -> World:
    """Any registered Gymnasium id, or `module:Id`. `perceiver` names an image perceiver."""
    options = perceiver_options or {}
    env = make_env(env_id, env_options)
    task = task_name(env)
    lineage = {kind.__name__ for kind in type(env.unwrapped).__mro__}
    if "MiniGridEnv" in lineage:
        from setle_agents.environments.minigrid import minigrid_world

        return minigrid_world(task, env, perceiver, options)
    if "CreateEnv" in lineage:
        from setle_agents.environments.create import create_world

        return create_world(task, env, perceiver, options)
    if "StructureEnv" in lineage:
        from setle_agents.structure.memory.world import structure_world

        if perceiver or options:
            raise InvalidInput(f"{env_id} gives no images, so it takes no perceiver")
        return structure_world(task, env)
    if options and not perceiver:
        raise InvalidInput(f"{env_id} has no image perceiver to take the options {', '.join(options)}")
    threshold = env.spec.reward_threshold if env.spec else None
    return World(
        task,
        env,
        _perceiver_of(env.observation_space, perceiver, options),
        SpaceActions(env.action_space),
        None if threshold is None else Goal(threshold),
    )


def make_env(env_id: str, options: Mapping[str, Any]) -> gym.Env[Any, Any]:
    if env_id.startswith(("MiniGrid-", "BabyAI-")):
        importlib.import_module("minigrid")  # registers its ids
    try:
        return gym.make(env_id, **{"disable_env_checker": True, **options})
    except SetleError:
        raise
    except Exception as error:  # an environment may reject its options with any error, often a bare assert
        cause = str(error)
        if not isinstance(error, gym.error.Error | ModuleNotFoundError | TypeError):
            place = traceback.extract_tb(error.__traceback__)[-1]
            cause = f"{type(error).__name__}: {cause or place.line} ({place.filename}, line {place.lineno})"
        raise InvalidInput(f"Cannot make the environment {env_id!r}: {cause}") from error


def _perceiver_of(space: spaces.Space[Any], name: str | None, options: Mapping[str, Any]) -> Perceiver:
    if not name:
        return SpacePerceiver(space)
    perceiver = make_perceiver(name, **options)
    return ImageField(perceiver) if isinstance(space, spaces.Dict) and "image" in space.spaces else perceiver
