"""Agents by name."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from setle import InvalidInput, Memory, checks
from setle_agents.agent import Agent
from setle_agents.dqn.settings import REGIMES, settings_of
from setle_agents.environments.world import World
from setle_agents.random_agent import RandomAgent
from setle_agents.recall.agent import RecallAgent


def _recall_agent(world: World, memory: Memory, rng: np.random.Generator) -> Agent:
    if isinstance(world.env.action_space, spaces.Tuple):
        from setle_agents.recall.tools.agent import ToolAgent  # slow to import, and only CREATE needs it

        return ToolAgent(world, memory, rng)
    if world.subtask:
        from setle_agents.structure.memory.recall import RoomRecallAgent  # slow to import as well

        return RoomRecallAgent(world, memory, rng)
    return RecallAgent(world, memory, rng)


def _structure_agent(name: str, world: World, memory: Memory, rng: np.random.Generator) -> Agent:
    from setle_agents.structure.memory.agent import StructureAgent

    return StructureAgent(world, memory, rng, name)


def _dqn_agent(
    regime: str, options: Mapping[str, Any], world: World, memory: Memory, rng: np.random.Generator
) -> Agent:
    settings = settings_of(regime, options)
    from setle_agents.dqn.agent import DqnAgent  # the only agent that needs torch

    return DqnAgent(world, memory, rng, settings)


AGENTS: dict[str, Callable[[World, Memory, np.random.Generator], Agent]] = {
    "recall": _recall_agent,
    "random": RandomAgent,
    **{regime: functools.partial(_dqn_agent, regime, {}) for regime in REGIMES},
    **{
        name: functools.partial(_structure_agent, name)
        for name in ("flat", "independent", "joint", "meta", "hierarchical")
    },
}


def make_agent(
    name: str,
    world: World,
    memory: Memory,
    rng: np.random.Generator,
    options: Mapping[str, Any] | None = None,
) -> Agent:
    if name not in AGENTS:
        raise checks.refuse("agent", f"one of {', '.join(AGENTS)}", name)
    if not options:
        return AGENTS[name](world, memory, rng)
    if name not in REGIMES:
        raise InvalidInput(f"The {name} agent has no options; got {', '.join(options)}")
    return _dqn_agent(name, options, world, memory, rng)
