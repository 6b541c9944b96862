"""Declaring a model: named chains of Chinese restaurant processes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from setle import InvalidInput, checks
from setle_agents.structure.inference.likelihood import Likelihood


@dataclass(frozen=True, eq=False)
class Crp:
    """A customer joins a table of n with weight n, or opens one with weight `alpha` (eq. 9).

    At 0 everyone shares the first table, and at infinity nobody shares. Chains that hold the same `Crp` share it.
    """

    alpha: float

    def __post_init__(self) -> None:
        if isinstance(self.alpha, bool) or not isinstance(self.alpha, int | float) or not self.alpha >= 0:
            raise checks.refuse("alpha", "a number from 0 to infinity", self.alpha)

    def per(self, chain: str) -> "Link":
        """A restaurant of its own for each cluster of an earlier chain."""
        return Link(self, chain)


class Link(NamedTuple):
    crp: Crp
    per: str | None


Chains = Mapping[str, Sequence[Crp | Link]]
Links = dict[str, tuple[Link, ...]]


class Model:
    """A context takes a seat in each chain's first restaurant, and a new table takes one in the next.

    The table reached in the last is its cluster. Chains named after a part of the environment explain that part's
    data, and the others are latent. Several sets of chains make a mixture, as in the meta-agent. `mapping` and `goal`
    replace the decision rule's likelihoods.
    """

    def __init__(
        self, *chains: Chains, mapping: Likelihood | None = None, goal: Likelihood | None = None
    ) -> None:
        if not chains:
            raise InvalidInput("A model needs chains, such as {'mapping': [Crp(1)], 'goal': [Crp(1)]}")
        for field, likelihood in (("mapping", mapping), ("goal", goal)):
            if not isinstance(likelihood, Likelihood | None):
                raise checks.refuse(field, "a Likelihood", likelihood)
        self.alternatives = [_checked(declared) for declared in chains]
        self.likelihoods = (mapping, goal)


def _checked(chains: Chains) -> Links:
    if not isinstance(chains, Mapping):
        raise checks.refuse("chains", "a mapping from names to lists of Crp", chains)
    checked: Links = {}
    parents: dict[Crp, Crp | None] = {}
    for name, chain in chains.items():
        if not (isinstance(chain, list) and chain and all(isinstance(item, Crp | Link) for item in chain)):
            raise checks.refuse(name, "a list of at least one Crp", chain)
        links = tuple(Link(item, None) if isinstance(item, Crp) else item for item in chain)
        for link, parent in zip(links, [*(link.crp for link in links[1:]), None], strict=True):
            if link.per is not None and link.per not in checked:
                raise InvalidInput(
                    f"The chain {name!r} is per {link.per!r}, which must be declared before it"
                )
            if parents.setdefault(link.crp, parent) is not parent:
                raise InvalidInput(f"A Crp in the chain {name!r} is followed by a different one elsewhere")
        checked[name] = links
    return checked


def independent_groups(links: Links) -> list[Links]:
    """Chains that share no restaurant and do not depend on each other are searched apart, which loses nothing."""
    groups: list[set[object]] = []
    for name, chain in links.items():
        ties: set[object] = {name, *(link.crp for link in chain), *(link.per or name for link in chain)}
        groups = [group for group in groups if not group & ties] + [
            ties.union(*(group for group in groups if group & ties))
        ]
    return [{name: chain for name, chain in links.items() if name in group} for group in groups]


def seating_plan(links: Links, stages: Sequence[tuple[str, str]]) -> list[list[str]]:
    """The chains to seat on first entering each stage: its own parts, and what they depend on."""
    parts = list(dict.fromkeys(part for stage in stages for part in stage))
    if missing := [part for part in parts if part not in links]:
        raise InvalidInput(f"The model has no chain for {missing}. This environment's parts are {parts}")
    plan: list[list[str]] = []
    waiting = list(links)
    for stage in stages:
        needed: set[str | None] = set(stage)
        for name in reversed(waiting):
            if name in needed:
                needed.update(link.per for link in links[name])
        plan.append([name for name in waiting if name in needed])
        if early := [name for name in plan[-1] if name in parts and name not in stage]:
            raise InvalidInput(f"{list(stage)} cannot depend on {early}, which the agent meets later")
        waiting = [name for name in waiting if name not in needed]
    if waiting:
        raise InvalidInput(f"Nothing depends on the chains {waiting}. This environment's parts are {parts}")
    return plan
