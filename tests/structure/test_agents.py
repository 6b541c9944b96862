import json
import math

import gymnasium as gym
import numpy as np
import pytest

from setle_agents.structure import Domain, StructureLearner, likelihoods, simulate
from setle_agents.structure.measures import summarise, visit_steps
from setle_agents.structure.simulation import agent_rng, live
from setle_agents.structure.worlds.castles import CASTLES

AGENTS = ("flat", "independent", "joint", "meta", "hierarchical")
REFERENCE_NAMES = {name: name for name in ("independent", "joint", "mixed")} | {
    "conditional": "conditionally_independent"
}


@pytest.mark.parametrize(
    ("domain", "agent", "rule"),
    [
        (Domain("joint"), "meta", "paper"),
        (Domain("independent"), "hierarchical", "exact"),
        (Domain("castle-joint"), "independent", "paper"),
        (Domain("castle-mixed", diabolical=True), "flat", "exact"),
    ],
    ids=str,
)
def test_the_compiled_loop_is_the_agent_in_the_gymnasium_environment(domain, agent, rule):
    compiled = live(StructureLearner(domain, agent, rule), 7, published=False, most_steps=1200)
    env, learner, rng = gym.make(domain.env_id, layout=7), StructureLearner(domain, agent, rule), agent_rng(7)
    visits, (seen, _) = [[0] for _ in range(domain.contexts)], env.reset(seed=7)
    learner.enter(seen["context"])
    for _ in range(compiled.steps):
        key = learner.choose(seen, rng)
        seen, reward, terminated, _, info = env.step(key)
        learner.observe(key, seen["outcome"], info["label"], int(reward))
        visits[seen["context"]][-1] += 1
        visits[seen["context"]] += [0] * info["success"]
        if terminated:
            seen, _ = env.reset()
        if reward or terminated:
            learner.enter(seen["context"], seen["stage"])
    assert compiled.visits == [[steps for steps in room[:4] if steps] for room in visits]


def test_one_seed_gives_one_simulation():
    first, second, again = simulate("joint", "meta", rule="paper", seeds=[1, 2, 1])
    assert first == again
    assert first.visits != second.visits


@pytest.mark.parametrize("rule", ["paper", "exact"])
def test_each_model_wins_where_it_is_true(rule):
    for name, rival in (("independent", "joint"), ("joint", "independent")):
        right, wrong = (
            visit_steps(simulate(name, agent, rule=rule, seeds=range(25))) for agent in (name, rival)
        )
        assert right.mean < 0.9 * wrong.mean


def test_the_hierarchical_agent_finds_the_true_clusters():
    learner = StructureLearner(domain := Domain("mixed"))
    live(learner, 0, published=False)
    layout, sharing = domain.layout(0, published=False), learner.sharing()
    for chain, truth in (("mapping", layout.outcomes[:, 0]), ("goal", layout.goals)):
        assert np.array_equal(sharing[chain] > 0.5, (truth[:, None] == truth).all(axis=2))


def test_in_a_castle_it_needs_under_half_the_flat_agents_steps():
    flat, hierarchical = (simulate("castle-joint", agent, rule="paper") for agent in ("flat", "hierarchical"))
    assert visit_steps(hierarchical).mean < 0.5 * visit_steps(flat).mean


def test_a_simulation_that_is_cut_off_is_censored_and_counted():
    domain = Domain("castle-joint", diabolical=True)
    whole, cut = (
        live(StructureLearner(domain, "flat"), 0, published=False, most_steps=most) for most in (10**6, 3000)
    )
    assert (whole.censored, cut.censored, cut.steps) == (False, True, 3000)
    summary = summarise([whole, cut])
    assert (summary.simulations, summary.censored, summary.total_steps) == (2, 1, (whole.steps + 3000) / 2)


def test_the_papers_estimates_of_a_target():
    two_failures = np.array([[1, 0], [1, 0], [0, 0], [0, 0]], np.int32)
    votes, remaining = likelihoods.voted_targets(), likelihoods.eliminated_targets()
    assert votes.estimate(two_failures)[:, 1] == pytest.approx((0.001 + np.array([1, 1, 2, 2]) / 3) / 2.004)
    assert remaining.estimate(two_failures)[:, 1] == pytest.approx([1e-7, 1e-7, 0.5, 0.5])


@pytest.mark.parametrize(("presses", "left"), [(9, 2), (10, 1)])
def test_the_papers_castle_agents_delete_what_was_all_but_certain_and_wrong(presses, left):
    learner = StructureLearner(Domain("castle-joint"), "independent", "paper")
    learner.enter(0)
    for _ in range(presses):
        learner.observe(0, 0, -1, 0)
    learner.enter(1)
    learner.observe(0, 1, -1, 0)
    assert len(learner.posteriors()[0].probabilities) == left


def z_score(runs, reference):
    ours = visit_steps(runs)
    return (ours.mean - reference["mean"]) / math.hypot(ours.pooled_sem, reference["sem_visits"])


@pytest.fixture
def reference(reference_data):
    return json.loads((reference_data / "task_structure" / "reference.json").read_bytes())


@pytest.mark.parametrize(
    ("name", "count"),
    [("independent", 20), *(pytest.param(name, 150, marks=pytest.mark.slow) for name in REFERENCE_NAMES)],
)
def test_first_visits_agree_with_the_reference(reference, name, count):
    published = reference["flat_rooms"][REFERENCE_NAMES[name]]
    for agent in AGENTS:
        runs = simulate(name, agent, rule="paper", seeds=range(count))
        assert abs(z_score(runs, published[agent]["replica"])) < 3, agent
    exact = reference["decision_rule_variants_replica"][REFERENCE_NAMES[name]]
    assert z_score(simulate(name, seeds=range(count)), exact["hierarchical_exact_greedy_averaged"]) < 3


@pytest.mark.parametrize("name", CASTLES)
def test_the_flat_agent_in_a_castle_agrees_with_the_reference(reference, name):
    (found,) = (
        {"mean": item["first_visit_mean"], "sem_visits": item["first_visit_sem_visits"]}
        for item in reference["castles_reference"]
        if (item["version"], f"castle-{item['environment']}", item["agent"])
        == ("non_diabolical", name, "flat")
    )
    assert abs(z_score(simulate(name, "flat", rule="paper", seeds=range(5)), found)) < 3


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["paper", "exact"])
def test_the_agents_rank_as_in_the_paper_in_a_diabolical_castle(rule):
    steps = [
        summarise(
            simulate("castle-mixed", agent, rule=rule, seeds=range(7), diabolical=True)
        ).median_total_steps
        for agent in ("hierarchical", "independent", "flat")
    ]
    assert steps == sorted(steps)
