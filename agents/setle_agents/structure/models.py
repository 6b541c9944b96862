"""The paper's agents, as models (sections 2.2 and 3.2)."""

import math

from setle import checks
from setle_agents.structure.inference.model import Chains, Crp, Link, Model
from setle_agents.structure.worlds.domain import Domain

_DOORS, _SUBLEVELS = (1, 2, 3, 4), (1, 2, 3)

_INDEPENDENT: Chains = {"mapping": [Crp(1)], "goal": [Crp(1)]}
_JOINT: Chains = {"mapping": [Crp(1)], "goal": [Crp(0).per("mapping")]}
_HIERARCHICAL: Chains = {
    "type": [Crp(0.5)],
    "goal": [Crp(0.5).per("type"), Crp(1)],
    "mapping": [Crp(0.5).per("type"), Crp(1)],
}


def models_of(domain: Domain) -> dict[str, Model]:
    apart = Crp(math.inf)
    flat = Model({part: [apart] for stage in domain.stages for part in stage})
    if domain.is_castle:
        hierarchical = _hierarchical_castle(1.0 if domain.diabolical else 0.7)
        return {"flat": flat, "independent": _independent_castle(), "hierarchical": hierarchical}
    return {
        "flat": flat,
        "independent": Model(_INDEPENDENT),
        "joint": Model(_JOINT),
        "meta": Model(_JOINT, _INDEPENDENT),
        "hierarchical": Model(_HIERARCHICAL),
    }


def model_for(agent: str | Model, domain: Domain) -> Model:
    if isinstance(agent, Model):
        return agent
    models = models_of(domain)
    if not isinstance(agent, str) or agent not in models:
        raise checks.refuse("agent", f"one of {', '.join(models)} in {domain}", agent)
    return models[agent]


def _independent_castle() -> Model:
    mappings, exits = Crp(1), Crp(1)
    return Model(
        {"mapping": [mappings]}
        | {f"mapping {level}": [mappings] for level in _SUBLEVELS}
        | {f"exit {level}": [exits] for level in _SUBLEVELS}
        | {f"door {door}": [Crp(1)] for door in _DOORS}
    )


def _hierarchical_castle(alpha: float) -> Model:
    """`alpha` is for the restaurants that serve tables. Doors and exits share their goals, matched by label."""
    mappings, goals, sublevels, sublevels_of_type = (Crp(alpha) for _ in range(4))
    exits_of_sublevel, mappings_of_sublevel = Crp(1), Crp(1)
    chains: dict[str, list[Crp | Link]] = {
        "type": [Crp(alpha)],
        "doors": [Crp(1).per("type"), Crp(alpha)],
        "mapping": [Crp(1).per("type"), mappings],
    }
    for door in _DOORS:
        chains[f"door {door}"] = [Crp(1).per("doors"), goals]
    for level in _SUBLEVELS:
        sublevel = f"sublevel {level}"
        chains[sublevel] = [Crp(1).per("type"), sublevels_of_type.per("type"), sublevels]
        chains[f"exit {level}"] = [exits_of_sublevel.per(sublevel), goals]
        chains[f"mapping {level}"] = [mappings_of_sublevel.per(sublevel), mappings]
    return Model(chains)
