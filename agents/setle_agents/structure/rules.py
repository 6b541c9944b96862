"""The two decision rules: how evidence is scored, how hypotheses are weighed, and how a key is chosen."""

from typing import NamedTuple

from setle import checks
from setle_agents.structure import likelihoods
from setle_agents.structure.inference.arrays import Search
from setle_agents.structure.inference.likelihood import Likelihood
from setle_agents.structure.policy import ALL_TARGETS, LIKELY_TARGETS, NO_CELLS, Policy, greedy
from setle_agents.structure.worlds.domain import Domain

EXACT, PAPER = RULES = ("exact", "paper")


class Rule(NamedTuple):
    likelihoods: tuple[Likelihood, Likelihood]
    search: Search
    policy: Policy


def rule_for(name: str, domain: Domain) -> Rule:
    if name not in RULES:
        raise checks.refuse("rule", " or ".join(RULES), name)
    search = Search(*((100, 20_000) if domain.is_castle else (300, 10_000)), averaged=name == EXACT)
    if name == EXACT:
        return Rule(
            (likelihoods.one_to_one_mapping(), likelihoods.single_goal()), search, _exact_policy(domain)
        )
    mapping = likelihoods.plug_in_mapping(castle=domain.is_castle)
    if not domain.is_castle:
        return Rule((mapping, likelihoods.optimistic_rewards()), search, Policy(0.75, 0.01, 2, NO_CELLS))
    goal = likelihoods.voted_targets() if domain.diabolical else likelihoods.eliminated_targets()
    return Rule((mapping, goal), search, Policy(0.8, 0.001, 1, ALL_TARGETS))


def _exact_policy(domain: Domain) -> Policy:
    if domain.diabolical:  # a mistake costs far more than any detour, so distance only breaks ties
        return greedy(0.99, ALL_TARGETS)
    return greedy(0.8, LIKELY_TARGETS) if domain.is_castle else greedy(0.75, NO_CELLS)
