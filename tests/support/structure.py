"""Posteriors by brute force, written from the definitions and sharing nothing with the engine."""

import itertools
import math
from collections import Counter, defaultdict

MAPPINGS = list(itertools.permutations(range(8), 4))


def partition(labels):
    return tuple(labels.index(label) for label in labels)


def seatings(count, alpha):
    """Every partition of `count` customers, with its probability by Ewens's formula."""
    for labels in {partition(labels) for labels in itertools.product(range(count), repeat=count)}:
        sizes = Counter(labels).values()
        ways = math.prod(alpha * math.factorial(size - 1) for size in sizes)
        yield labels, ways / math.prod(alpha + seated for seated in range(count))


def franchise(types, child_alpha):
    """The prior over clusters, where each type has a restaurant whose tables are customers of one more."""
    groups = [[context for context, kind in enumerate(types) if kind == each] for each in set(types)]
    prior = defaultdict(float)
    for choice in itertools.product(*(list(seatings(len(group), child_alpha)) for group in groups)):
        table_of = {
            context: (group[0], table)
            for group, (tables, _) in zip(groups, choice, strict=True)
            for context, table in zip(group, tables, strict=True)
        }
        tables = list(set(table_of.values()))
        for dishes, chance in seatings(len(tables), 1):
            clusters = [dishes[tables.index(table_of[context])] for context in range(len(types))]
            prior[partition(clusters)] += chance * math.prod(each for _, each in choice)
    return prior


def prior_of(agent, contexts):
    """Over pairs of a mapping partition and a goal partition."""
    if agent == "joint":
        return {(labels, labels): chance for labels, chance in seatings(contexts, 1)}
    if agent == "independent":
        mixture = [(dict(seatings(contexts, 1)), 1)]
    else:
        mixture = [(franchise(types, 0.5), chance) for types, chance in seatings(contexts, 0.5)]
    prior = defaultdict(float)
    for clusters, chance in mixture:
        for mappings, goals in itertools.product(clusters, repeat=2):
            prior[mappings, goals] += chance * clusters[mappings] * clusters[goals]
    return prior


def exact_mapping(steps):
    presses = {(key, outcome) for key, outcome, _, _ in steps}
    fits = (
        all(outcome == (keys.index(key) if key in keys else 4) for key, outcome in presses)
        for keys in MAPPINGS
    )
    return sum(fits) / len(MAPPINGS)


def exact_goal(steps):
    return sum(all(reward == (cell == goal) for _, _, cell, reward in steps) for goal in range(36)) / 36


def plug_in_mapping(steps):
    counts, presses = Counter(step[:2] for step in steps), Counter(step[0] for step in steps)
    return math.prod(((count + 0.01) / (presses[key] + 0.04)) ** count for (key, _), count in counts.items())


def plug_in_goal(steps):
    visits, wins = Counter(step[2] for step in steps), Counter(step[2] for step in steps if step[3])
    rates = {cell: (wins[cell] + 0.01) / (visits[cell] + 0.01) for cell in visits}
    return math.prod(
        rate ** wins[cell] * (1 - rate) ** (visits[cell] - wins[cell]) for cell, rate in rates.items()
    )


def joint_probabilities(agent, data, likelihoods):
    """Prior times likelihood. `data` has each context's steps, as (key, outcome, cell, reward)."""
    prior, fits = prior_of(agent, len(data)), []
    for kind, likelihood in enumerate(likelihoods):
        fits.append({})
        for labels in {pair[kind] for pair in prior}:
            pools = (
                [step for at, steps in zip(labels, data, strict=True) if at == label for step in steps]
                for label in set(labels)
            )
            fits[kind][labels] = math.prod(map(likelihood, pools))
    return {pair: chance * fits[0][pair[0]] * fits[1][pair[1]] for pair, chance in prior.items()}


def posterior_of(belief):
    """The engine's, in the same form."""
    posterior = {(None, None): 1.0}
    for probabilities, clusters in belief.posteriors():
        columns = [
            [clusters[part].tolist() for part in sorted(clusters) if part.chain == chain]
            for chain in ("mapping", "goal")
        ]
        factor = defaultdict(float)
        for row, probability in enumerate(probabilities):
            factor[tuple(partition([tables[row] for tables in chain]) for chain in columns)] += probability
        posterior = {
            (one[0] or other[0], one[1] or other[1]): posterior[one] * factor[other]
            for one, other in itertools.product(posterior, factor)
        }
    return posterior
