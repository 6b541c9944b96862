"""What tells the five regimes apart, and what they share."""

import copy
from collections import Counter

import pytest
import torch

from setle import InvalidInput
from setle_agents.collecting.suites import SUITES, tasks_of
from setle_agents.dqn.settings import REGIMES, settings_of
from setle_agents.running.run import RunSettings, run
from setle_encoder.set_encoder import weights
from tests.support.dqn import AIM, CUE, DOOR_KEY, EAGER, PUSH, TREADMILL, Rig

QUICK_LEARNER = {
    "learning_starts": 30,
    "train_every": 2,
    "target_every": 20,
    "batch_size": 32,
    "epsilon_decay": 200,
}


def slow_unless(quick, *values):
    return pytest.param(*values, marks=() if quick else pytest.mark.slow)


@pytest.mark.parametrize(
    ("regime", "task"),
    [slow_unless(regime in ("dqn", "setle"), regime, task) for regime in REGIMES for task in (CUE, AIM)],
)
def test_each_regime_learns(regime, task, embedded):
    """At random, a third of Cue's episodes pay and a twelfth of Aim's. A position left at the centre never does."""
    settings = RunSettings(task, regime, steps=300, eval_episodes=10, agent_options=QUICK_LEARNER)
    assert run(settings, embedded).eval_return == 1


@pytest.mark.parametrize("task", [slow_unless(task in (PUSH, DOOR_KEY), task) for task in tasks_of(SUITES)])
def test_every_regime_runs_on_every_task(task, embedded):
    for regime in REGIMES:
        options = {"env_options": {"max_episode_steps": 5}, "agent_options": EAGER}
        result = run(RunSettings(task, regime, steps=12, eval_episodes=1, **options), embedded)
        (row,) = result.metrics
        assert (row["env_steps"], result.eval_return is None) == (12, False)
        assert {"success_rate", "reward_frequency", "q_mean", "q_variance", "discrete_loss"} < row.keys()
        assert ("position_loss" in row) == ("Create" in task)
        assert row["enrichment_frequency"] == ("match_diversity" in row) == (regime != "dqn")


@pytest.mark.parametrize("regime", list(REGIMES)[1:])
def test_gradients_reach_the_memory_pathway_where_the_paper_says(regime, embedded):
    rig = Rig(embedded, PUSH, regime)
    before = copy.deepcopy(rig.network.state_dict())
    rig.play(3)
    moved = [name for name, value in rig.network.state_dict().items() if not value.equal(before[name])]

    def trained(part):
        return any(part in name for name in moved)

    pathway = (
        "attention.query",
        "attention.keys",
        "source",
        "encoder.project",
        "encoder.layers",
        "encoder.schema",
    )
    assert {trained(part) for part in pathway} == {regime != "setle-select"}
    assert trained("adapter") == (regime in ("setle-adapter", "setle"))
    assert trained("heads.value")


@pytest.mark.parametrize("regime", ["setle-adapter", "setle"])
def test_the_target_is_copied_or_follows_softly(regime, embedded):
    rig = Rig(embedded, CUE, regime, target_every=8)
    learner = rig.agent.learner

    def encoders():
        return [
            torch.nn.utils.parameters_to_vector(net.encoder.parameters())
            for net in (learner.online, learner.target)
        ]

    first, _ = encoders()
    rig.play(2)  # one update
    online, target = encoders()
    assert not online.equal(first)
    torch.testing.assert_close(target, first.lerp(online, 0.25 * (regime == "setle")), atol=1e-6, rtol=0)
    rig.play(2)
    assert torch.equal(*encoders()) == (regime != "setle")


def test_the_penalty_widens_the_set_of_matched_episodes(embedded):
    """An untrained greedy agent keeps meeting the same few situations, which is when matches go stale."""
    Rig(embedded, DOOR_KEY, "dqn", learning_starts=1000, epsilon_start=1).play(30, steps=3)

    def diversity(regime):
        rig = Rig(embedded, DOOR_KEY, regime, learning_starts=1000, epsilon_start=0, epsilon_end=0)
        rig.play(1, steps=30)
        return rig.agent.metrics()[0]["match_diversity"]

    assert diversity("setle-adapter") > 1.4 * diversity("setle-optimise")


@pytest.mark.parametrize(("terminates", "value"), [(True, 1), (False, 2)])
def test_truncation_bootstraps_and_termination_does_not(terminates, value, embedded):
    options = {"discount": 0.5, "train_every": 1, "target_every": 5, "learning_rate": 0.003}
    rig = Rig(embedded, TREADMILL, "dqn", {"terminates": terminates}, **options)
    rig.play(120)
    assert rig.network(rig.batch(1).before).values.item() == pytest.approx(value, abs=0.1)


def test_the_target_values_the_online_networks_choice_among_the_inventory(embedded):
    rig = Rig(embedded, PUSH, "dqn", {"inventory": 3}, learning_starts=1000, epsilon_start=0, epsilon_end=0)
    learner, heads = rig.agent.learner, rig.network.heads
    torch.nn.init.normal_(learner.target.heads.value.weight)
    rig.play(2)
    batch = rig.batch()
    everything = batch.after._replace(inventory=torch.arange(len(heads.descriptions)).expand(16, -1))
    online, target = (network(everything).values for network in (learner.online, learner.target))
    at_hand = torch.zeros_like(online, dtype=torch.bool).scatter(1, batch.after.inventory.long(), True)
    chosen = online.masked_fill(~at_hand, -torch.inf).argmax(1, keepdim=True)
    assert (chosen[:, 0] != online.argmax(1)).all()
    assert (chosen[:, 0] != target.masked_fill(~at_hand, -torch.inf).argmax(1)).any()
    future = target.gather(1, chosen)[:, 0] * ~batch.terminated
    torch.testing.assert_close(learner.returns(batch), batch.rewards + 0.95 * future)
    assert batch.slots.equal(rig.network(batch.before).values.argmax(1))


class Counting:
    def __init__(self, memory):
        self.calls = Counter()
        self.answers = []
        self._memory = memory

    def __getattr__(self, name):
        self.calls[name] += 1
        return getattr(self._memory, name)

    def recall(self, window, **options):
        self.answers.append((window, options, self.__getattr__("recall")(window, **options)))
        return self.answers[-1][-1]


def test_there_is_one_recall_a_state_and_learning_makes_no_call(embedded):
    memory = Counting(embedded)
    rig = Rig(memory, DOOR_KEY, "setle", evidence=True)
    memory.calls.clear()
    rig.play(3, steps=6)
    assert memory.calls == {"recall": 3 * 7, "add": 3}
    assert [len(window.states) for window, _, _ in memory.answers[:7]] == [1, 2, 3, 4, 4, 4, 4]
    assert {options["level"] for _, options, _ in memory.answers} == {"episode"}
    embedded.close()
    assert rig.agent.learner.update(rig.batch()).discrete_loss > 0


@pytest.mark.parametrize(("regime", "options"), [("dqn", {}), ("setle", {"enrich": False})])
def test_the_baseline_and_the_control_never_recall(regime, options, embedded):
    memory = Counting(embedded)
    rig = Rig(memory, DOOR_KEY, regime, **options)
    rig.play(2)
    assert (memory.calls["recall"], "discrete_loss" in rig.agent.metrics()[0]) == (0, True)


def test_a_run_starts_from_the_active_encoder_and_stays_with_it(embedded):
    Rig(embedded, CUE, "dqn").play(1)
    first, second = (
        embedded.encoders.publish(weights.untrained(embedded.stats().sizes, seed)).id for seed in (1, 2)
    )
    embedded.encoders.activate(first)
    memory = Counting(embedded)
    rig = Rig(memory, CUE, "setle-select")
    assert rig.network.encoder.pathway.encoder.save({"trained": False, "seed": 1}) == embedded.encoders.fetch(
        first
    )
    embedded.encoders.activate(second)
    rig.play(2)
    resumed = Rig(memory, CUE, "setle-select")
    resumed.agent.restore(rig.agent.snapshot())
    resumed.play(1)
    assert {answer.encoder for _, _, answer in memory.answers} == {first}


def test_evidence_starts_with_no_say_and_learns_to_follow_a_remembered_route(embedded):
    Rig(embedded, CUE, "dqn", epsilon_start=1).play(20)
    rig = Rig(embedded, CUE, "setle", evidence=True, epsilon_start=1)
    assert not rig.network.evidence(torch.ones(len(rig.network.evidence.weights)))
    rig.play(20)
    torch.nn.init.zeros_(rig.network.heads.values[-1].weight)
    torch.nn.init.zeros_(rig.network.heads.values[-1].bias)
    assert [played.total_reward for played in rig.play(6, learning=False)] == [1] * 6


def test_it_runs_in_the_rooms_and_meets_them_in_the_seeds_order(embedded):
    for agent in ("setle", "random"):
        run(RunSettings("RoomsMixed-v0", agent, steps=1, seed=5, eval_episodes=0), embedded)
    one, other = (embedded.get(item.id) for item in embedded.episodes().episodes)
    assert (one.task, one.states[0]) == (other.task, other.states[0])


def test_evaluation_leaves_the_agent_as_it_was(embedded):
    rig = Rig(embedded, AIM, "setle")
    rig.play(6)
    before = copy.deepcopy(rig.agent.snapshot())
    rig.play(3, learning=False)
    after = rig.agent.snapshot()
    assert after.values == before.values
    assert all((after.arrays[name] == array).all() for name, array in before.arrays.items())


def test_exploration_follows_equation_16():
    assert [settings_of("dqn", {}).epsilon(step) for step in (0, 10_000, 10**6)] == pytest.approx(
        [1, 0.4311, 0.1], abs=1e-4
    )


@pytest.mark.parametrize(
    ("task", "agent", "options", "message"),
    [
        (CUE, "setle", {"top_m": 2}, "no option `top_m`"),
        (CUE, "setle", {"top_n": 0}, "top_n"),
        (CUE, "setle", {"discount": float("nan")}, "options"),
        (CUE, "dqn", {"frame_side": 100_000}, "frame_side"),
        (CUE, "recall", {"evidence": True}, "has no options"),
        ("Pendulum-v1", "dqn", {}, "needs Discrete actions"),
    ],
)
def test_what_cannot_run_is_refused(task, agent, options, message, embedded):
    with pytest.raises(InvalidInput, match=message):
        run(RunSettings(task, agent, agent_options=options), embedded)
