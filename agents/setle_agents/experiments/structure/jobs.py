"""What the workers run: a few seeds of one agent in one environment."""

import msgspec
import numpy as np

from setle_agents.experiments.memories import Memories
from setle_agents.running.ablations import ablate
from setle_agents.structure import Domain, Simulation, simulate
from setle_agents.structure.memory.living import live_in_memory, world_of
from setle_agents.structure.memory.recall import RoomRecallAgent
from setle_agents.structure.simulation import agent_rng

RECALL = "recall"
WEIGHTED, UNWEIGHTED = "structure-weighted", "unweighted"


class Cell(msgspec.Struct, frozen=True):
    """Where the `rule` is `RECALL`, the agent is the recall agent with or without its weights."""

    domain: Domain
    agent: str
    rule: str

    def __str__(self) -> str:
        return f"{self.domain}, {self.agent}, {self.rule}"


class Batch(msgspec.Struct, frozen=True):
    cell: Cell
    seeds: list[int]


def run_batch(memories: Memories, batch: Batch) -> list[Simulation]:
    domain, agent, rule = msgspec.structs.astuple(batch.cell)
    if rule == RECALL:
        return [_recall(memories, domain, agent, seed) for seed in batch.seeds]
    return simulate(domain.name, agent, rule=rule, seeds=batch.seeds, diabolical=domain.diabolical)


def _recall(memories: Memories, domain: Domain, weighting: str, seed: int) -> Simulation:
    with memories.fresh() as (memory, _):
        if weighting == UNWEIGHTED:
            memory = ablate(memory, UNWEIGHTED, np.random.default_rng(seed))
        world = world_of(domain, seed, published=False)
        return live_in_memory(world, RoomRecallAgent(world, memory, agent_rng(seed)), memory, seed)
