import numpy as np
import pytest
from scipy import stats

from setle import InvalidInput
from setle_agents.collecting.suites import SUITES, tasks_of
from setle_agents.dqn.settings import REGIMES
from setle_agents.experiments.experiment import Options, conduct
from setle_agents.experiments.regimes.claims import CLAIMS, judge_all, verdict
from setle_agents.experiments.regimes.experiment import RegimesExperiment
from setle_agents.experiments.regimes.measures import MEASURES, Runs, series, welch_difference
from setle_agents.experiments.registry import load_experiment
from setle_agents.running.run import RunResult
from tests.support.dqn import AIM, CUE


@pytest.mark.parametrize(
    ("higher", "lower", "expected"),
    [
        ([7, 8, 9], [1, 2, 3], "reproduced"),
        ([1, 2, 3], [7, 8, 9], "not reproduced"),
        ([3, 4, 5], [1, 2, 3], "inconclusive"),
        ([0, 0, 0], [0, 0, 0], "inconclusive"),
        ([8, 9], [1, 2], "inconclusive"),
        ([], [1, 2, 3], "inconclusive"),
        ([0.1, 0.2, 0.3], 1.0, "not reproduced"),
    ],
)
def test_a_verdict_follows_from_the_intervals(higher, lower, expected):
    assert verdict(welch_difference(higher, lower)) == expected


@pytest.mark.parametrize("seed", range(3))
def test_intervals_are_welchs_and_students(seed):
    rng = np.random.default_rng(seed)
    one, other = rng.normal(size=3).tolist(), rng.normal(1, 4, size=5).tolist()
    welch, student = stats.ttest_ind(one, other, equal_var=False), stats.ttest_1samp(one, 0)
    np.testing.assert_allclose(welch_difference(one, other).interval, welch.confidence_interval())
    np.testing.assert_allclose(welch_difference(one, 0.0).interval, student.confidence_interval())


@pytest.mark.parametrize(
    ("wins", "expected"),
    [((1, 5, 400), "not reproduced"), ((0, 0, 1), "not reproduced"), ((0, 0, 0), "reproduced")],
)
def test_one_success_refutes_never(wins, expected):
    runs = [result([(1, 1.0, True)] * count) for count in wins]
    judged = judge_all(Runs({("Push", "dqn"): runs, ("Empty-5x5", "dqn"): []}, ["Push"]))
    decided = {(item.claim.text, item.verdict) for item in judged if item.verdict != "inconclusive"}
    assert decided == {("The baseline never succeeds", expected)}


def result(curve=(), metrics=()):
    return RunResult(**dict.fromkeys(RunResult.__struct_fields__, 4) | {"curve": curve, "metrics": metrics})


@pytest.mark.parametrize(("capped", "under_the_cap"), [((), "inconclusive"), (["Push"], "reproduced")])
def test_only_the_papers_own_setting_gives_a_verdict(capped, under_the_cap):
    cells = {
        (task, agent): [result([(1, float(agent != "dqn"), agent != "dqn")])] * 3
        for task in ("Push", "DoorKey-5x5")
        for agent in REGIMES
    }
    found = {judged.claim.text: judged.verdict for judged in reversed(judge_all(Runs(cells, capped)))}
    assert found["Adapter and penalty beat the baseline"] == "reproduced"
    assert found["Enrichment speeds up early learning"] == "inconclusive"
    assert found["The baseline never succeeds"] == found["The full agent beats the baseline"] == under_the_cap


def test_q_that_rises_steadily_jitters_less_than_q_that_swings():
    rising, swinging = (result(metrics=[{"q_mean": q} for q in values]) for values in (range(9), [0, 2] * 4))
    assert [MEASURES["Jitter of Q"](run) for run in (rising, swinging)] == [1, 2]


def test_series_are_by_stretch():
    curve = [(200, 1.0, True), (500, 3.0, True), (1200, 5.0, True)]
    rows = [{"env_steps": end, "reward_per_step": 0.01} for end in (500, 1000, 1200)]
    run = result(curve, rows)
    np.testing.assert_equal(series(run, "return"), [2, np.nan, 5])
    np.testing.assert_allclose(series(run, "total_reward"), [5, 10, 12])


def test_a_task_of_the_same_domain_stands_in_for_the_papers():
    runs = Runs({(task, "dqn"): [] for task in ("DoorKey-5x5", "Push", "Basket")})
    assert [runs.nearest(task) for task in ("Basket", "Buckets", "Empty-5x5")] == [
        "Basket",
        "Push",
        "DoorKey-5x5",
    ]


def test_the_quick_grid_goes_seed_by_seed():
    plan = [trial.settings for trial in load_experiment("setle", quick=True).plan().values()]
    assert [settings.seed for settings in plan] == [0] * 14 + [1] * 14 + [2] * 14
    assert {settings.steps for settings in plan} == {30_000}
    with pytest.raises(InvalidInput, match="minigrid has no quick size"):
        load_experiment("minigrid", quick=True)


@pytest.mark.slow
def test_the_full_grid_is_the_papers():
    experiment = load_experiment("setle")
    runs = [
        (trial.settings.env_id, trial.settings.agent, trial.settings.seed)
        for trial in experiment.plan().values()
    ]
    assert sorted(runs) == sorted(
        (task, name, seed) for task in tasks_of(SUITES) for name in REGIMES for seed in range(3)
    )
    assert {claim.task for claim in CLAIMS} <= {name.partition(" / ")[0] for name in experiment.plan()}


@pytest.mark.slow
def test_the_claims_grid_has_what_each_claim_compares_on_the_full_grids_tasks():
    claims, full = (load_experiment(name).plan() for name in ("setle-claims", "setle"))
    agents = {(claim.task, side) for claim in CLAIMS for side in claim.sides if side in REGIMES}
    assert claims.keys() == {f"{task} / {agent} / seed {seed}" for task, agent in agents for seed in range(3)}
    for name, trial in claims.items():
        ours, papers = trial.settings, full[name].settings
        assert (ours.env_id, ours.env_options) == (papers.env_id, papers.env_options)


@pytest.mark.slow
@pytest.mark.parametrize("only_compared", [False, True])
def test_the_report_has_every_figure_and_claim(only_compared, tmp_path):
    (grid := tmp_path / "grid.toml").write_text(f"""
        seeds = 1
        agents = {list(REGIMES)}
        tasks = [{{ label = "Push", env_id = "{AIM}" }}, {{ label = "Basket", env_id = "{AIM}" }},
            {{ label = "Empty-5x5", env_id = "{CUE}" }}]
        defaults = {{ steps = 16, eval_episodes = 0, agent_options = {{ learning_starts = 8 }} }}
    """)
    experiment = RegimesExperiment("tiny", grid, only_compared=only_compared)
    markdown, summary = conduct(experiment, Options(tmp_path / "out", jobs=1), print)
    assert summary["failures"] == []
    for number in range(16, 33):
        assert f"](fig-{number}.png)" in markdown
        assert (tmp_path / "out" / f"fig-{number}.png").read_bytes().startswith(b"\x89PNG")
    assert [judged["verdict"] for judged in summary["claims"]] == ["inconclusive"] * len(CLAIMS)
