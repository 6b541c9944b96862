import math

import numpy as np
import pytest

from setle import InvalidInput
from setle_agents.structure import Crp, Domain, Likelihood, Model, StructureLearner, likelihoods, simulate
from setle_agents.structure.inference.arrays import Search
from setle_agents.structure.inference.belief import Belief, Part
from setle_agents.structure.models import model_for
from tests.support import structure as brute

ROOMS = Domain("mixed")
EXACT, PLUG_IN = (brute.exact_mapping, brute.exact_goal), (brute.plug_in_mapping, brute.plug_in_goal)
WIDE = Search(10**5, 10**5, averaged=True)


def belief_of(agent, search=WIDE, rule="exact"):
    exact = likelihoods.one_to_one_mapping(), likelihoods.single_goal()
    plug_in = likelihoods.plug_in_mapping(castle=False), likelihoods.optimistic_rewards()
    return Belief(model_for(agent, ROOMS), ROOMS, exact if rule == "exact" else plug_in, search)


def feed(belief, contexts, seed):
    """A few steps in each context, and then in each again. Some share a mapping or a goal, and little is certain."""
    rng, data = np.random.default_rng(seed), [[] for _ in range(contexts)]
    mappings = [[(0, 1, 2, 3), (0, 1, 7, 6)][pick] for pick in rng.integers(2, size=contexts)]
    goals = rng.integers(2, size=contexts)
    for context in [*range(contexts), *rng.permutation(contexts)]:
        belief.enter(context)
        for key, cell in rng.integers((8, 6), size=(2, 2)).tolist():
            outcome = mappings[context].index(key) if key in mappings[context] else 4
            data[context].append((key, outcome, cell, int(cell == goals[context])))
            belief.observe(*data[context][-1])
    return data


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
@pytest.mark.parametrize(("rule", "formulas"), [("exact", EXACT), ("paper", PLUG_IN)])
@pytest.mark.parametrize(
    ("agent", "contexts"), [("independent", 4), ("joint", 4), ("hierarchical", 3), ("hierarchical", 4)]
)
def test_the_posterior_equals_brute_force(agent, contexts, rule, formulas, seed):
    belief = belief_of(agent, rule=rule)
    joint = brute.joint_probabilities(agent, feed(belief, contexts, seed), formulas)
    expected = {pair: value / sum(joint.values()) for pair, value in joint.items() if value}
    assert len(expected) > 1
    assert brute.posterior_of(belief) == pytest.approx(expected, rel=1e-8, abs=0)


def test_the_meta_agent_weighs_its_models_by_their_evidence():
    belief = belief_of("meta")
    data = feed(belief, 4, seed=0)
    evidence = [
        sum(brute.joint_probabilities(agent, data, EXACT).values()) for agent in ("joint", "independent")
    ]
    assert belief.beams.trust == pytest.approx(np.log(evidence))


def test_the_papers_meta_agent_weighs_its_models_by_their_forecasts_of_reward():
    learner = StructureLearner(ROOMS, "meta", "paper")
    learner.enter(0)
    learner.observe(0, 0, 5, 1)
    learner.enter(1)
    for _ in range(3):  # another mapping, so the joint model expects another goal
        learner.observe(0, 1, 9, 0)
    learner.observe(0, 1, 5, 1)
    joint, independent = learner.beams.trust
    assert independent - joint == pytest.approx(math.log(0.999 / 0.001))


@pytest.mark.parametrize(
    ("agent", "counts"),
    [("hierarchical", [1, 13, 316]), ("joint", [1, 2, 5, 15, 52, 203, 877]), ("flat", [1] * 16)],
)
def test_hypothesis_counts(agent, counts):
    belief = StructureLearner(ROOMS, agent, "paper") if agent != "joint" else belief_of(agent)
    for context, count in enumerate(counts):
        belief.enter(context)
        assert belief.hypotheses == [count]


def test_hypothesis_counts_in_a_castle():
    learner = StructureLearner(Domain("castle-joint"))
    for stage, count in enumerate([1, 4, 10, 355]):
        learner.enter(0, stage)
        assert learner.hypotheses == [count]
        assert np.exp(learner.beams.scores[0, : learner.beams.sizes[0]]).sum() == pytest.approx(1)


def test_a_narrow_beam_keeps_the_best():
    wide, narrow = belief_of("hierarchical"), belief_of("hierarchical", Search(13, 50, averaged=True))
    for belief in wide, narrow:
        for context in range(3):
            belief.enter(context)
    assert narrow.hypotheses == [50]
    best = np.sort(wide.posteriors()[0].probabilities)[-50:]
    assert np.sort(narrow.posteriors()[0].probabilities) == pytest.approx(best / best.sum())


def test_a_tie_goes_to_the_existing_cluster():
    learner = StructureLearner(ROOMS, "independent", "paper")
    learner.enter(0)
    learner.observe(3, 2, 7, 0)
    learner.enter(1)
    assert learner.shares(0, np.array([1.0, 0.0])).tolist() == [1, 1]


def test_an_emptied_beam_falls_back_on_clusters_of_the_contexts_own():
    belief = belief_of("joint", Search(1, 1, averaged=True))
    for context, outcome in enumerate([0, 0]):
        belief.enter(context)
        belief.observe(0, outcome, 9, 0)
    belief.observe(1, 1, 9, 0)
    assert belief.clusters()[Part(1, "mapping")].context == 0
    belief.enter(0)
    belief.observe(1, 2, 9, 0)
    assert belief.hypotheses == [1]
    assert belief.shares(0, np.ones(2)).tolist() == [1, 0]


def test_a_model_that_cannot_be_right_still_finishes():
    everything_alike = Model({"mapping": [Crp(0)], "goal": [Crp(0)]})
    assert not any(run.censored for run in simulate("mixed", everything_alike, seeds=range(3)))


def test_a_likelihood_of_ones_own_is_used():
    def corners_only(counts, out):
        left = 0
        for cell in range(36):
            out[cell, 1] = cell % 6 % 5 == 0 and cell // 6 % 5 == 0 and counts[cell, 0] == 0
            left += out[cell, 1]
        for cell in range(36):
            out[cell, 1] /= left
            out[cell, 0] = 1 - out[cell, 1]

    belief = belief_of(Model({"mapping": [Crp(1)], "goal": [Crp(1)]}, goal=Likelihood(corners_only)))
    for context in range(2):
        belief.enter(context)
        belief.observe(0, 0, 0, 0)
    assert belief.sharing()["goal"][0, 1] == pytest.approx(1 / (1 + 3 / 4))


ONE, OTHER = Crp(1), Crp(1)


@pytest.mark.parametrize(
    ("chains", "message"),
    [
        ({"mapping": [ONE]}, r"no chain for \['goal'\]"),
        ({"mapping": [ONE], "goal": [OTHER], "tpye": [Crp(1)]}, "Nothing depends on"),
        ({"mapping": [ONE.per("goal")], "goal": [OTHER]}, "declared before"),
        ({"mapping": [ONE, OTHER], "goal": [ONE]}, "followed by a different one"),
        ({"mapping": [ONE, ONE], "goal": [OTHER]}, "followed by a different one"),
        ({"mapping": ONE, "goal": [OTHER]}, "a list of at least one Crp"),
        ({"mapping": [], "goal": [OTHER]}, "a list of at least one Crp"),
    ],
)
def test_a_bad_model_is_refused(chains, message):
    with pytest.raises(InvalidInput, match=message):
        StructureLearner(ROOMS, Model(chains))


@pytest.mark.parametrize("alpha", [-1, math.nan, "1", True])
def test_a_bad_alpha_is_refused(alpha):
    with pytest.raises(InvalidInput, match="alpha"):
        Crp(alpha)


def test_nothing_out_of_range_reaches_the_kernels():
    learner = StructureLearner(Domain("castle-mixed"), "flat")
    with pytest.raises(InvalidInput, match="Enter a context"):
        learner.observe(0, 0, 0, 0)
    with pytest.raises(InvalidInput, match="Enter a context"):
        learner.choose({"labels": np.zeros((6, 6)), "position": (0, 0)}, np.random.default_rng(0))
    for place, message in [((16, 0), "context"), ((0, 7), "stage"), ((0, 2), "before the earlier")]:
        with pytest.raises(InvalidInput, match=message):
            learner.enter(*place)
    learner.enter(0)
    for step, message in [
        ((8, 0, 0, 0), "key"),
        ((0, 5, 0, 0), "outcome"),
        ((0, 0, 4, 0), "label"),
        ((0, 0, 0, 2), "reward"),
    ]:
        with pytest.raises(InvalidInput, match=message):
            learner.observe(*step)
    with pytest.raises(InvalidInput, match="labels"):
        learner.choose({"labels": np.arange(36), "position": (0, 0)}, np.random.default_rng(0))
