import json
import math
import re

import numpy as np
import pytest
from typer.testing import CliRunner

from setle_agents.experiments.experiment import Options, conduct
from setle_agents.experiments.registry import load_experiment
from setle_agents.experiments.structure.experiment import StructureExperiment
from setle_agents.experiments.structure.findings import Panel
from setle_agents.experiments.structure.report import steps_cell
from setle_agents.experiments.structure.significance import information_content, logistic_fit, welch
from setle_agents.structure import Simulation, simulate
from setle_agents.structure.measures import Sample, improvement, visit_steps
from setle_agents.structure.worlds.grid import Layout
from setle_cli.main import build_app


def structure(*arguments):
    return CliRunner().invoke(build_app(), ["structure", *map(str, arguments), "--json"])


def test_the_command_reports_first_visits_and_draws_the_clusters(tmp_path):
    picture = tmp_path / "clusters.svg"
    answer = structure("joint", "--agent", "joint", "--simulations", 3, "--seed", 5, "--picture", picture)
    figures, expected = json.loads(answer.stdout), visit_steps(simulate("joint", "joint", seeds=[5, 6, 7]))
    assert (figures["first_visit_steps"], figures["first_visit_sem"]) == (expected.mean, expected.sem)
    assert (figures["rule"], figures["simulations"], figures["censored"]) == ("exact", 3, 0)
    assert "mapping" in picture.read_text()


def test_the_command_carries_on_from_a_memory(tmp_path):
    half, whole, again = (
        json.loads(structure("independent", "--memory", tmp_path, *more).stdout)
        for more in (["--episodes", 3], [], [])
    )
    assert (half["censored"], whole["censored"], whole["first_visit_sem"]) == (1, 0, None)
    assert half["total_steps"] < whole["total_steps"]
    assert again == whole


def test_carrying_on_in_another_order_is_refused(tmp_path):
    assert structure("joint", "--memory", tmp_path, "--seed", 3, "--episodes", 6).exit_code == 0
    assert "order of seed 0" in str(structure("joint", "--memory", tmp_path).exception)
    assert json.loads(structure("joint", "--memory", tmp_path, "--seed", 3).stdout)["censored"] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "one of independent"),
        (["castle-joint", "--agent", "joint"], "one of flat, independent, hierarchical"),
        (["joint", "--rule", "map"], "exact or paper"),
        (["joint", "--diabolical"], "Only castles"),
        (["joint", "--simulations", 2], "holds one simulation"),
        (["joint", "--picture", "clusters.txt"], ".png"),
    ],
)
def test_the_command_refuses_before_it_creates_anything(tmp_path, arguments, message):
    answer = structure(*arguments, "--memory", tmp_path / "memory")
    assert message in f"{answer.exception} {answer.output}"
    assert (answer.exit_code > 0, list(tmp_path.iterdir())) == (True, [])


def test_the_examples_in_the_manual_run(pytestconfig, tmp_path, monkeypatch):
    blocks = re.findall(
        r"```python\n(.*?)```", (pytestconfig.rootpath / "docs/structure.md").read_text(), re.DOTALL
    )
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks), names := {})
    flat = visit_steps(simulate("joint", "flat", seeds=range(20))).mean
    assert visit_steps(names["runs"]).mean < 0.85 * flat


def test_improvement_is_against_the_baselines_mean_over_the_same_rooms():
    flat, other = (
        [Simulation(0, 0, False, [[steps] for steps in row])] for row in ([10, 30, 99], [5, 10, 1])
    )
    assert improvement(other, flat, slice(2)).pooled.tolist() == [0.75, 0.5]


def test_a_censored_total_is_shown_as_a_lower_bound():
    runs = [Simulation(0, 100, False, [[100]]), Simulation(1, 300, True, [[300]])]
    assert steps_cell(runs, total=True) == "> 200 ± 100 (1 censored)"


def test_welch_on_a_case_worked_by_hand():
    test = welch(np.array([4.0, 6, 8]), np.array([1.0, 2, 3]))
    assert (test.t, test.df) == pytest.approx((4 / math.sqrt(5 / 3), 50 / 17))
    assert test.p < 0.05
    samples = {"few": Sample([[1], [2], [3]]), "many": Sample([[4], [6], [8]])}
    (fewer_steps,) = Panel("11", "steps", samples, [("few", "many", None)], sign=-1).comparisons()
    assert fewer_steps.pooled == test


def test_information_content_on_a_case_worked_by_hand():
    mappings, doors = [0, 0, 0, 1, 1], [(0, 1, 2, 3), (0, 2, 1, 3), (1, 0, 2, 3), (3, 2, 1, 0), (3, 2, 1, 0)]
    goals = np.zeros((5, 7), int)
    goals[:, ::2] = doors
    content = information_content(Layout(np.reshape(mappings, (5, 1, 1)), None, goals))
    assert content[0] == pytest.approx([math.log(4 / 3) / math.log(4), 0.5, 1, 1])
    assert content[4] == pytest.approx([1] * 4)


def test_the_logistic_fit_on_a_case_worked_by_hand():
    fit = logistic_fit(np.repeat([0.0, 1.0], 4), np.array([1.0, 0, 0, 0, 1, 1, 1, 0]))
    statistic = 2 * (6 * math.log(0.75) + 2 * math.log(0.25) - 8 * math.log(0.5))
    assert (fit.intercept, fit.slope) == pytest.approx((0, math.log(3)), abs=1e-4)
    assert fit.p == pytest.approx(math.erfc(math.sqrt(statistic / 2)))
    assert logistic_fit(np.arange(3.0), np.zeros(3)) is None


def test_the_experiment_has_the_papers_sizes():
    batches = [batch for batch in load_experiment("structure").plan().values() if batch.cell.rule == "paper"]
    for is_castle, count in ((False, 20 * 150), (True, 18 * 50)):
        assert sum(len(batch.seeds) for batch in batches if batch.cell.domain.is_castle == is_castle) == count


@pytest.mark.slow
def test_a_small_experiment_writes_every_figure_and_resumes(tmp_path):
    experiment = StructureExperiment("small", rooms=3, castles=1, recall=1)
    report = conduct(experiment, Options(tmp_path, jobs=1), print)
    figures = {test["figure"].rstrip("abcdef") for test in report.summary["paper"]["tests"]}
    assert figures == {"4", "5", "6", "7", "11", "12", "14"}
    assert report.summary["paper"]["information"]["logistic"]["p"] <= 1
    assert len([picture for picture in tmp_path.glob("*.png") if picture.name in report.markdown]) == 5
    notes = []
    assert conduct(experiment, Options(tmp_path, jobs=1), notes.append).markdown == report.markdown
    assert not [note for note in notes if note.endswith("done")]
