"""Task-structure learning (Liu and Frank, 2022): which tasks share their dynamics, their goals, or both."""

from setle_agents.structure.inference.likelihood import Likelihood
from setle_agents.structure.inference.model import Crp, Model
from setle_agents.structure.learner import StructureLearner
from setle_agents.structure.simulation import Simulation, simulate
from setle_agents.structure.worlds.domain import Domain

__all__ = ["Crp", "Domain", "Likelihood", "Model", "Simulation", "StructureLearner", "simulate"]
