import csv
import json
from contextlib import nullcontext

import msgspec
import numpy as np
import pytest
import safetensors.numpy
from msgspec.structs import replace
from typer.testing import CliRunner

import setle
from setle import InvalidInput, SetleError, UnsupportedFormat
from setle_agents.dqn.metrics import Metrics
from setle_agents.running.checkpoints import read_checkpoint
from setle_agents.running.run import RunSettings, run
from setle_cli.main import build_app
from tests.support.dqn import AIM, CUE, EAGER

SHORT = RunSettings(CUE, "dqn", steps=10, eval_episodes=0, agent_options=EAGER)


@pytest.mark.parametrize(("task", "agent"), [(CUE, "dqn"), (AIM, "setle")])
def test_a_resumed_run_is_the_uninterrupted_one(task, agent, tmp_path):
    def train(name, *budgets):
        for steps in budgets:
            settings = RunSettings(task, agent, steps, seed=3, eval_episodes=2, agent_options=EAGER)
            with setle.connect(tmp_path / name) as memory:
                result = run(settings, memory, checkpoint=tmp_path / f"{name}.safetensors")
        return result, read_checkpoint(tmp_path / f"{name}.safetensors").arrays

    (whole, arrays), (resumed, resumed_arrays) = train("whole", 24), train("parts", 12, 24)
    assert (resumed.curve, resumed.metrics, resumed.eval_return) == (
        whole.curve,
        whole.metrics,
        whole.eval_return,
    )
    assert {"online", "target", "adam", "states"} <= {name.split(".")[2] for name in arrays}
    np.testing.assert_equal(resumed_arrays, arrays)


@pytest.mark.parametrize("agent", ["dqn", "recall"])
def test_the_command_carries_on_with_the_saved_seed(agent, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(steps):
        options = f"--agent {agent} --steps {steps} --eval-episodes 1 --checkpoint saved --metrics rows.csv"
        return json.loads(CliRunner().invoke(build_app(), f"run {CUE} {options} --memory m --json").stdout)

    first, second, tested = command(10), command(30), command(0)
    assert (second["seed"], second["env_steps"], tested["env_steps"]) == (first["seed"], 30, 30)
    with setle.connect("m") as memory:
        assert memory.stats().steps == 30
    rows = csv.DictReader((tmp_path / "rows.csv").read_text().splitlines())
    assert [row["env_steps"] for row in rows] == ["30"] * (agent == "dqn")


@pytest.mark.parametrize(
    "change",
    [{"agent": "setle"}, {"seed": 1}, {"agent_options": {}}, {"env_options": {"max_episode_steps": 1}}],
)
def test_another_runs_checkpoint_is_refused_and_kept(change, embedded, tmp_path):
    run(SHORT, embedded, checkpoint=(path := tmp_path / "saved"))
    saved = path.read_bytes()
    with pytest.raises(InvalidInput, match=f"is of a run with {next(iter(change))}"):
        run(replace(SHORT, steps=20, **change), embedded, checkpoint=path)
    tested = replace(SHORT, eval_episodes=1, env_options={"max_episode_steps": 1})
    assert run(tested, embedded, checkpoint=path).eval_return == 0
    assert path.read_bytes() == saved


@pytest.mark.parametrize(
    ("content", "error"),
    [
        (b"", InvalidInput),
        (b"my notes", InvalidInput),
        (safetensors.numpy.save({"weight": np.zeros(1)}), InvalidInput),
        (safetensors.numpy.save({}, {"setle-checkpoint": '{"format": 2}'}), UnsupportedFormat),
    ],
    ids=["empty", "text", "weights", "newer"],
)
def test_other_files_are_refused_and_kept(content, error, embedded, tmp_path):
    (path := tmp_path / "saved").write_bytes(content)
    with pytest.raises(error, match="saved"):
        run(SHORT, embedded, checkpoint=path)
    assert path.read_bytes() == content


@pytest.mark.parametrize(("agent", "recalls"), [("setle", True), ("recall", True), ("dqn", False)])
def test_an_agent_that_recalls_is_not_resumed_without_its_episodes(agent, recalls, embedded, tmp_path):
    settings = RunSettings(CUE, agent, steps=4, eval_episodes=0)
    run(settings, embedded, checkpoint=(path := tmp_path / "saved"))
    refusal = pytest.raises(InvalidInput, match="this memory has none") if recalls else nullcontext()
    with setle.connect(tmp_path / "other") as other, refusal:
        assert run(replace(settings, steps=8), other, checkpoint=path).env_steps == 8


def test_restored_metrics_print_as_they_did():
    metrics = Metrics([{"env_steps": 500, "epsilon": 1.0}])
    assert repr(msgspec.convert(msgspec.to_builtins(metrics), Metrics)) == repr(metrics)


def test_a_missing_checkpoint_is_not_evaluated(embedded, tmp_path):
    with pytest.raises(InvalidInput, match="no checkpoint"):
        run(replace(SHORT, steps=0), embedded, checkpoint=tmp_path / "typo")


def test_no_other_output_may_replace_the_checkpoint(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(build_app(), f"run {CUE} --checkpoint saved --metrics {tmp_path}/saved")
    assert (result.exit_code, "a file of their own" in result.output) == (2, True)


def test_a_run_that_diverges_stops_and_keeps_its_checkpoint(embedded, tmp_path):
    wild = RunSettings(CUE, "setle", steps=2, eval_episodes=0, agent_options=EAGER | {"learning_rate": 1e9})
    run(wild, embedded, checkpoint=(path := tmp_path / "saved"))
    saved = path.read_bytes()
    with pytest.raises(SetleError, match="diverged"):
        run(replace(wild, steps=40), embedded, checkpoint=path)
    assert path.read_bytes() == saved
