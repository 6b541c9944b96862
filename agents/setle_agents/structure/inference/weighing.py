"""At each step: one change of likelihood for each distinct cluster, and what the clusters then predict."""

import math

from setle_agents.structure.inference.arrays import GOAL, MAPPING, Beams, Focus, Scratch
from setle_agents.structure.inference.likelihood import IMPOSSIBLE, call_estimate, call_gain
from setle_encoder.compiling import Floats, Ints, kernel

TIE_DIGITS = 9  # scores that agree this far differ by rounding alone
_TIE = 10.0**-TIE_DIGITS
_NEGLIGIBLE = 1e-12
_NEGLIGIBLE_SCORE = math.log(_NEGLIGIBLE) - 10


@kernel
def observe(
    beams: Beams, focus: Focus, scratch: Scratch, rows: tuple[int, int], columns: tuple[int, int]
) -> bool:
    """Counts one event of each kind; a negative row is no event. False where it refutes a whole beam.

    Such a beam is marked as emptied, and keeps the hypotheses that it had before.
    """
    intact = True
    for kind in range(len(rows)):
        if rows[kind] >= 0:
            beams.counts[kind][focus.slots[kind], rows[kind], columns[kind]] += 1
    for beam in range(len(beams.sizes)):
        if not focus.pair_counts[beam]:
            continue
        if len(beams.trust) > 1 and not focus.averaged and rows[GOAL] >= 0:
            beams.trust[beams.model_of[beam]] += _reward_foresight(focus, beam, rows[GOAL], columns[GOAL])
        for kind in range(len(rows)):
            _rescore(focus, beam, kind, rows[kind], columns[kind], scratch.numbers[kind])
        evidence = weigh(focus, beam)
        if evidence <= IMPOSSIBLE:
            focus.emptied[beam], intact = True, False
            for kind in range(len(rows)):
                for cluster in range(focus.cluster_counts[beam, kind]):
                    focus.gains[beam, kind, cluster] = scratch.numbers[kind, cluster]
        elif focus.averaged:
            beams.trust[beams.model_of[beam]] += evidence - focus.evidence[beam]
            focus.evidence[beam] = evidence
    return intact


@kernel
def _reward_foresight(focus: Focus, beam: int, label: int, reward: int) -> float:
    """The paper's meta-agent trusts a model by its best hypothesis's forecasts of reward, without the optimism."""
    for cluster in range(focus.cluster_counts[beam, GOAL]):
        if focus.weights[beam, GOAL, cluster]:
            counts, estimate = focus.counts[GOAL][beam, cluster], focus.estimates[GOAL]
            call_estimate(focus.functions[GOAL, 0], counts, estimate)
            forecast = max(0.999 * estimate[label, 1] if counts[label, 0] + counts[label, 1] else 0.0, 0.001)
            return math.log(forecast if reward else 1 - forecast)
    return 0.0


@kernel
def _rescore(focus: Focus, beam: int, kind: int, row: int, column: int, before: Floats) -> None:
    gains, estimate = focus.gains[beam, kind], focus.estimates[kind]
    for cluster in range(focus.cluster_counts[beam, kind]):
        before[cluster] = gains[cluster]
        if row < 0 or gains[cluster] <= IMPOSSIBLE:
            continue
        counts = focus.counts[kind][beam, cluster]
        if focus.functions[kind, 1]:
            gain = call_gain(focus.functions[kind, 1], counts, row, column)
        else:
            call_estimate(focus.functions[kind, 0], counts, estimate)
            gain = math.log(estimate[row, column]) if estimate[row, column] > 0 else IMPOSSIBLE
        gains[cluster] += gain
        counts[row, column] += 1


@kernel
def weigh(focus: Focus, beam: int) -> float:
    """Sets each cluster's weight. Gives the beam's total score, or its best where nothing is averaged."""
    gains, weights, scores = focus.gains[beam], focus.weights[beam], focus.pair_scores[beam]
    mappings, goals = focus.pairs[beam, MAPPING], focus.pairs[beam, GOAL]
    best, winner = IMPOSSIBLE, 0
    for pair in range(focus.pair_counts[beam]):
        score = scores[pair] + gains[MAPPING, mappings[pair]] + gains[GOAL, goals[pair]]
        if score > best + _TIE:
            best, winner = score, pair
    for kind in range(len(weights)):
        for cluster in range(focus.cluster_counts[beam, kind]):
            weights[kind, cluster] = 0.0
    if not focus.averaged or best <= IMPOSSIBLE:
        weights[MAPPING, mappings[winner]] = weights[GOAL, goals[winner]] = 1.0
        return best
    total = 0.0
    for pair in range(focus.pair_counts[beam]):
        score = scores[pair] + gains[MAPPING, mappings[pair]] + gains[GOAL, goals[pair]] - best
        if score > _NEGLIGIBLE_SCORE:
            weight = math.exp(score)
            weights[MAPPING, mappings[pair]] += weight
            weights[GOAL, goals[pair]] += weight
            total += weight
    for kind in range(len(weights)):
        for cluster in range(focus.cluster_counts[beam, kind]):
            weights[kind, cluster] /= total
    return best + math.log(total)


@kernel
def predict(model_of: Ints, focus: Focus, shares: Floats, kind: int, out: Floats) -> None:
    """The clusters' estimates, averaged by their weights and by each model's share."""
    mean, estimate = out.flat, focus.estimates[kind].flat
    for entry in range(len(mean)):
        mean[entry] = 0.0
    for beam in range(len(model_of)):
        for cluster in range(focus.cluster_counts[beam, kind]):
            weight = shares[model_of[beam]] * focus.weights[beam, kind, cluster]
            if weight > _NEGLIGIBLE:
                call_estimate(
                    focus.functions[kind, 0], focus.counts[kind][beam, cluster], focus.estimates[kind]
                )
                for entry in range(len(mean)):
                    mean[entry] += weight * estimate[entry]
