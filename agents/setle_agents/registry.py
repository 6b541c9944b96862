"""Agents by name."""

from collections.abc import Callable

import numpy as np
from gymnasium import spaces

from setle import Memory, checks
from setle_agents.agent import Agent
from setle_agents.environments.world import World
from setle_agents.random_agent import RandomAgent
from setle_agents.recall.agent import RecallAgent


def _recall_agent(world: World, memory: Memory, rng: np.random.Generator) -> Agent:
    if isinstance(world.env.action_space, spaces.Tuple):
        from setle_agents.recall.tools.agent import ToolAgent  # slow to import, and only CREATE needs it

        return ToolAgent(world, memory, rng)
    return RecallAgent(world, memory, rng)


AGENTS: dict[str, Callable[[World, Memory, np.random.Generator], Agent]] = {
    "recall": _recall_agent,
    "random": RandomAgent,
}


def make_agent(name: str, world: World, memory: Memory, rng: np.random.Generator) -> Agent:
    if name not in AGENTS:
        raise checks.refuse("agent", f"one of {', '.join(AGENTS)}", name)
    return AGENTS[name](world, memory, rng)
