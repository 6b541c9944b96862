"""A posterior over which contexts share what, kept by beam search."""

import copy
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from setle import InvalidInput, checks
from setle_agents.structure.inference import grouping, weighing
from setle_agents.structure.inference.arrays import KINDS, Beams, Focus, Scratch, Search
from setle_agents.structure.inference.likelihood import IMPOSSIBLE, Likelihood
from setle_agents.structure.inference.model import Crp, Links, Model, independent_groups, seating_plan
from setle_agents.structure.inference.partitions import Hypotheses, merge
from setle_agents.structure.inference.seating import NEVER_SHARED, NO_SEAT, Seats, Tables, best_children
from setle_agents.structure.worlds.domain import Domain
from setle_agents.structure.worlds.grid import KEYS, NO_LABEL, OUTCOMES
from setle_encoder.compiling import Floats, Ints


class Part(NamedTuple):
    """One chain of one context."""

    context: int
    chain: str


class Posterior(NamedTuple):
    """Hypotheses about some of the chains. Two parts share a cluster where their `clusters` are equal."""

    probabilities: Floats
    clusters: dict[Part, Tables]


@dataclass
class _Ledger:
    """One beam's hypotheses, and what their seats stand for."""

    seats: list[tuple[int, int, bool]] = field(default_factory=list)
    last_seats: dict[Part, int] = field(default_factory=dict)
    hypotheses: Hypotheses = field(default_factory=Hypotheses.blank)


Saved = tuple[Beams, list[_Ledger]]


class Belief:
    """Call `enter` at the start of each stage, then `observe` after each step."""

    def __init__(
        self, model: Model, domain: Domain, likelihoods: Sequence[Likelihood], search: Search
    ) -> None:
        checks.integer("search.after", search.after, checks.integer("search.before", search.before, 1))
        self.domain = domain
        self._search = search
        self._likelihoods = [
            own or default for own, default in zip(model.likelihoods, likelihoods, strict=True)
        ]
        groups = [
            (index, group)
            for index, links in enumerate(model.alternatives)
            for group in independent_groups(links)
        ]
        plans = [seating_plan(links, domain.stages) for links in model.alternatives]
        self._links: list[Links] = [group for _, group in groups]
        self._plans = [
            [[name for name in due if name in group] for due in plans[index]] for index, group in groups
        ]
        self._crps: dict[Crp, int] = {}
        self._ledgers = [_Ledger() for _ in groups]
        self.slots = _slots(domain)

        depth = max(sum(map(len, group.values())) for group in self._links)
        shapes = ((KEYS, OUTCOMES), (domain.labels, 2))
        functions = np.array([likelihood.addresses for likelihood in self._likelihoods])
        self.beams = Beams.empty(np.array([index for index, _ in groups]), search, depth, self.slots, shapes)
        self.focus = Focus.empty(self.beams, search, functions, shapes)
        self.scratch = Scratch.empty(self.beams, 0)

    @property
    def hypotheses(self) -> list[int]:
        """How many each beam holds."""
        return [len(self._survivors(beam)[0]) for beam in range(len(self._ledgers))]

    def enter(self, context: int, stage: int = 0) -> None:
        context = checks.integer("context", context, 0, self.domain.contexts - 1)
        stage = checks.integer("stage", stage, 0, len(self.domain.stages) - 1)
        if not self.beams.entered[context, :stage].all():
            raise InvalidInput(
                f"Stage {stage} of context {context} cannot be entered before the earlier ones"
            )
        if not self.beams.entered[context, stage]:
            grouping.settle(self.beams, self.focus)
            for beam, plan in enumerate(self._plans):
                self._expand(beam, context, stage, plan[stage], apart=False)
            self.beams.entered[context, stage] = True
        grouping.attend(self.beams, self.focus, self.scratch, self.slots[context, stage])
        self._place = context, stage

    def observe(self, key: int, outcome: int, label: int, reward: int) -> None:
        """`label` is that of the cell where the step ended, or -1 if it has none."""
        self.require_stage()
        key = checks.integer("key", key, 0, KEYS - 1)  # the kernels check no bounds
        outcome = checks.integer("outcome", outcome, 0, OUTCOMES - 1)
        label = checks.integer("label", label, NO_LABEL, self.domain.labels - 1)
        reward = checks.integer("reward", reward, 0, 1)
        if not weighing.observe(self.beams, self.focus, self.scratch, (key, label), (outcome, reward)):
            self.rescue(*self._place)

    def require_stage(self) -> None:
        if not self.focus.pair_counts.any():
            raise InvalidInput("Enter a context first")

    def rescue(self, context: int, stage: int) -> None:
        """Where pruning has left nothing that fits the data, the stage gets clusters of its own."""
        grouping.settle(self.beams, self.focus)
        for beam in np.flatnonzero(self.focus.emptied).tolist():
            names = [name for name in self._links[beam] if name in self.domain.stages[stage]]
            self._expand(beam, context, stage, names, apart=True)
        self.focus.emptied[:] = False
        self.enter(context, stage)

    def posteriors(self) -> list[Posterior]:
        """One for each beam of the most trusted model. They are independent of each other."""
        found = []
        for beam in np.flatnonzero(self.beams.model_of == self.beams.trust.argmax()).tolist():
            (rows, scores), ledger = self._survivors(beam), self._ledgers[beam]
            columns = ledger.hypotheses.tables(rows).T[list(ledger.last_seats.values())]
            found.append(Posterior(softmax(scores), dict(zip(ledger.last_seats, columns, strict=True))))
        return found

    def clusters(self) -> dict[Part, Part]:
        """In the best hypothesis, the part that was first to join each part's cluster."""
        founders: dict[Part, Part] = {}
        for probabilities, clusters in self.posteriors():
            best, firsts = probabilities.argmax(), dict[int, Part]()
            founders |= {part: firsts.setdefault(tables[best], part) for part, tables in clusters.items()}
        return founders

    def sharing(self) -> dict[str, Floats]:
        """For each chain, the probability that two contexts are in one cluster. NaN where one was never met."""
        sharing: dict[str, Floats] = {}
        for probabilities, clusters in self.posteriors():
            for (one, tables), (other, others) in itertools.product(clusters.items(), repeat=2):
                if one.chain == other.chain:
                    matrix = sharing.setdefault(one.chain, np.full((self.domain.contexts,) * 2, np.nan))
                    matrix[one.context, other.context] = probabilities @ (tables == others)
        return sharing

    def shares(self, kind: int, episodes: Floats) -> Floats:
        """For each slot, what one of its `episodes` counts for in the present mapping or goal.

        Each cluster's probability is divided evenly among its episodes. What is left belongs to clusters with none.
        """
        self.require_stage()
        focus, trust = self.focus, softmax(self.beams.trust)
        shares = np.zeros(len(episodes))
        for beam, count in enumerate(focus.cluster_counts[:, kind]):
            members = focus.members[beam, kind, :count, : len(episodes)].astype(float)
            weights = trust[self.beams.model_of[beam]] * focus.weights[beam, kind, :count]
            shares += weights / np.maximum(members @ episodes, 1) @ members
        return shares

    def snapshot(self) -> Saved:
        """Ends the present stage."""
        grouping.settle(self.beams, self.focus)
        return _copied((self.beams, self._ledgers))

    def restore(self, snapshot: Saved) -> None:
        self.beams, self._ledgers = _copied(snapshot)
        self.focus.pair_counts[:] = 0

    def _survivors(self, beam: int) -> tuple[Ints, Floats]:
        """The hypotheses that nothing has refuted, and their scores."""
        size, focus, hypotheses = self.beams.sizes[beam], self.focus, self._ledgers[beam].hypotheses
        present, merged = self.beams.partitions[beam, :size], np.full(len(hypotheses.parents), IMPOSSIBLE)
        merged[present] = self.beams.scores[beam, :size]
        for kind in KINDS if focus.pair_counts[beam] else ():
            merged[present] += focus.gains[beam, kind, focus.pairs[beam, kind, focus.pair_of[beam, :size]]]
        scores = merged[hypotheses.partitions]
        rows = np.flatnonzero(scores > IMPOSSIBLE)
        return rows, scores[rows] + hypotheses.offsets[rows]

    def _expand(self, beam: int, context: int, stage: int, names: Sequence[str], *, apart: bool) -> None:
        ledger, search = self._ledgers[beam], self._search
        if not names and len(ledger.hypotheses.parents) <= search.before:
            return
        rows, scores = self._survivors(beam)
        best = _best_first(scores.round(weighing.TIE_DIGITS), search.before)
        older = ledger.hypotheses.tables(rows[best])
        alphas = np.minimum(self._add_seats(beam, context, names), NEVER_SHARED)
        if apart:
            alphas[:] = NEVER_SHARED
        seats = Seats(*np.array(ledger.seats, np.int64).reshape(-1, len(Seats._fields)).T.copy())
        parents, newest, scores = best_children(older, scores[best], seats, alphas, search.after)

        self._make_room(len(ledger.seats))
        beams = self.beams
        for kind, name in enumerate(self.domain.stages[stage]):
            seat = ledger.last_seats.get(Part(context, name), NO_SEAT)
            beams.seat_of[beam, kind, self.slots[context, stage, kind]] = seat
        ledger.hypotheses, firsts, merged = merge(
            older, parents, newest, scores, beams.seat_of[beam], self.scratch, averaged=search.averaged
        )
        size = len(firsts)
        beams.sizes[beam], beams.older_seats[beam] = size, older.shape[1]
        beams.older[beam, : len(older), : older.shape[1]] = older
        beams.partitions[beam, :size], beams.scores[beam, :size] = np.arange(size), merged
        beams.parents[beam, :size], beams.newest[beam, :size, : len(alphas)] = parents[firsts], newest[firsts]

    def _add_seats(self, beam: int, context: int, names: Iterable[str]) -> list[float]:
        """Gives each new seat's alpha."""
        ledger, alphas = self._ledgers[beam], []
        for name in names:
            for position, (crp, per) in enumerate(self._links[beam][name]):
                owner = NO_SEAT if per is None else ledger.last_seats[Part(context, per)]
                ledger.seats.append((self._crps.setdefault(crp, len(self._crps)), owner, position == 0))
                alphas.append(crp.alpha)
            ledger.last_seats[Part(context, name)] = len(ledger.seats) - 1
        return alphas

    def _make_room(self, seats: int) -> None:
        if seats > self.beams.older.shape[2]:
            self.beams = self.beams._replace(older=np.pad(self.beams.older, ((0, 0), (0, 0), (0, seats))))
        if seats > len(self.scratch.sums):
            self.scratch = self.scratch._replace(sums=np.empty(seats, np.uint64))


def _best_first(scores: Floats, most: int) -> Ints:
    """Ties keep their order."""
    most = min(most, len(scores))
    contenders = np.flatnonzero(scores >= np.partition(scores, -most)[-most])
    return contenders[np.argsort(-scores[contenders], kind="stable")[:most]]


def _copied(snapshot: Saved) -> Saved:
    beams, ledgers = snapshot
    return copy.deepcopy(beams), [
        _Ledger(list(item.seats), dict(item.last_seats), item.hypotheses) for item in ledgers
    ]


def _slots(domain: Domain) -> Ints:
    """[context, stage, kind]. A context's stages share a slot where they name the same part."""
    names = [list(dict.fromkeys(stage[kind] for stage in domain.stages)) for kind in KINDS]
    within = np.array([[names[kind].index(stage[kind]) for kind in KINDS] for stage in domain.stages])
    slots: Ints = np.arange(domain.contexts)[:, None, None] * np.array([len(each) for each in names]) + within
    return slots
