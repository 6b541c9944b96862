"""A belief that acts: one model under one decision rule."""

from typing import NamedTuple

import numpy as np

from setle_agents.structure.inference.arrays import GOAL, MAPPING, Beams, Focus
from setle_agents.structure.inference.belief import Belief
from setle_agents.structure.inference.model import Model
from setle_agents.structure.inference.weighing import predict
from setle_agents.structure.models import model_for
from setle_agents.structure.policy import Plan, Policy, choose_key, draw, softmax
from setle_agents.structure.rules import EXACT, rule_for
from setle_agents.structure.worlds.domain import Domain
from setle_agents.structure.worlds.env import Observation, surroundings
from setle_encoder.compiling import Floats, Ints, kernel

DRAWS = 3  # uniform numbers for each step


class Actor(NamedTuple):
    """The policy, with room for the models' shares and for the mapping and goal that they expect."""

    policy: Policy
    plan: Plan
    shares: Floats
    expected: tuple[Floats, Floats]


class StructureLearner(Belief):
    def __init__(self, domain: Domain, agent: str | Model = "hierarchical", rule: str = EXACT) -> None:
        model = model_for(agent, domain)
        likelihoods, search, policy = rule_for(rule, domain)
        super().__init__(model, domain, likelihoods, search)
        mapping, goal = map(np.zeros_like, self.focus.estimates)
        self.actor = Actor(policy, Plan.empty(), np.zeros_like(self.beams.trust), (mapping, goal))

    def choose(self, observation: Observation, rng: np.random.Generator) -> int:
        """A key, for an observation of the stage that was last entered."""
        self.require_stage()
        labels, cell = surroundings(self.domain, observation)
        return decide(self.beams, self.focus, self.actor, labels, cell, rng.random(DRAWS))


@kernel
def decide(beams: Beams, focus: Focus, actor: Actor, labels: Ints, cell: int, draws: Floats) -> int:
    """Models are averaged as hypotheses are. Where those are not, one model is drawn to act."""
    softmax(beams.trust, 1.0, actor.shares)
    if not focus.averaged:
        drawn = draw(actor.shares, draws[2])
        for model in range(len(actor.shares)):
            actor.shares[model] = model == drawn
    for kind in range(len(actor.expected)):
        predict(beams.model_of, focus, actor.shares, kind, actor.expected[kind])
    return choose_key(
        actor.policy, actor.plan, actor.expected[MAPPING], actor.expected[GOAL], labels, cell, draws
    )
