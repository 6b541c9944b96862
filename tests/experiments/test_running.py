"""Whole experiments, with real workers, a real server and a real Ray."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.util.tensor_util import make_ndarray

import setle
from setle_agents.experiments.execution.cluster import RayWorkers, private_cluster_environment
from setle_agents.experiments.experiment import Options, conduct
from setle_agents.experiments.memories import Memories
from setle_agents.experiments.registry import load_experiment
from setle_agents.running.run import RunSettings, run
from setle_cli.processes import result_of, server_process, setle_command, started
from tests.support.experiment_envs import LEVER

ODD_LABEL = "../_<b>|$x^$"


@pytest.fixture(autouse=True)
def _workers_find_the_lever(monkeypatch, pytestconfig):
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath), prepend=os.pathsep)


def write_grid(folder, agents, seeds=1):
    path = folder / "grid.toml"
    defaults = "defaults = { steps = 70, eval_episodes = 2, until_solved = true }"
    path.write_text(f"seeds = {seeds}\ntasks = ['{LEVER}']\n{defaults}\nagents = [{', '.join(agents)}]")
    return path


def troubled(trouble, gate=""):
    return f"{{ label = '{trouble}', env_options = {{ trouble = '{trouble}', gate = '{gate}' }} }}"


def conducted(path, **options):
    return conduct(load_experiment(str(path)), Options(path.parent / "out", **{"jobs": 1, **options}), print)


def written(folder):
    return {path.name: path.stat().st_mtime_ns for path in (folder / "out" / "results").iterdir()}


def until(condition):
    deadline = time.monotonic() + 90
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def solved_alone(seed):
    with Memories().fresh() as (memory, _):
        return run(
            RunSettings(LEVER, steps=70, seed=seed, eval_episodes=0, until_solved=True), memory
        ).solved_at


def test_a_grid_is_reported_logged_and_reused_until_it_changes(tmp_path):
    agents = [
        "'recall'",
        f"{{ label = '{ODD_LABEL}', agent = 'random' }}",
        f"{{ label = 'primed', pretrain = [{{ env_id = '{LEVER}', steps = 30 }}] }}",
    ]
    markdown, summary = conducted(write_grid(tmp_path, agents, seeds=2))
    out = tmp_path / "out"
    recall, random, primed = summary["cells"]
    assert json.loads((out / "summary.json").read_text()) == summary
    assert [item["solved_at"] for item in recall["runs"]] == [solved_alone(0), solved_alone(1)]
    assert (recall["solved"], recall["eval_success"]["mean"]) == (2, 1)
    assert random["steps_to_solve"]["median"] == {"value": 70, "censored": True}
    assert r"| ../\_\<b>\|\$x^\$ | 70 | 0 of 2 | > 70 | > 70 | > 70 | > 1.40 |" in markdown
    assert [(item["pretrain_steps"], item["env_steps"]) for item in primed["runs"]] == [(30, 50)] * 2
    assert primed["pretrain_steps"]["mean"] == 30
    assert random["final_return"]["mean"] < 0.5 < 0.8 <= recall["final_return"]["mean"]
    assert np.asarray(Image.open(out / summary["pictures"][0])).std() > 0

    def returns(board):
        events = EventAccumulator(str(board), {"tensors": 0}).Reload().Tensors("train/return")
        assert [event.step for event in events] == list(range(1, 51))
        return sum(make_ndarray(event.tensor_proto) for event in events)

    earned = {
        name: sum(map(returns, out.glob(f"tensorboard/*-{name}-seed-*"))) for name in ("recall", "primed")
    }
    assert earned["primed"] > earned["recall"] > 80

    before = written(tmp_path)
    _, renamed = conducted(write_grid(tmp_path, ["{ label = 'renamed' }"], seeds=2))
    assert written(tmp_path) == before
    assert renamed["cells"][0]["runs"] == recall["runs"]
    assert ["renamed" in board.name for board in (out / "tensorboard").iterdir()] == [True, True]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["grid.toml", "out"]

    conducted(write_grid(tmp_path, ["'recall'", "{ label = 'short', steps = 9 }"]), fresh=True)
    changed = {name for name, _ in written(tmp_path).items() - before.items()}
    assert (len(changed), len(changed & before.keys())) == (2, 1)


def test_failed_runs_are_reported_and_the_others_kept(tmp_path):
    path = write_grid(tmp_path, [troubled("raise"), troubled("crash"), troubled("talk")])
    ended = subprocess.run(
        setle_command("experiment", path, "--jobs", 1, "--json"),
        capture_output=True,
        text=True,
        cwd=tmp_path,
        env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"},
    )
    summary, out = json.loads(ended.stdout), tmp_path / "runs" / "grid"
    assert ended.returncode == 1
    assert [(cell["solved"], cell["failed"]) for cell in summary["cells"]] == [(0, 1), (0, 1), (1, 0)]
    raised, crashed = (Path(failure["log"]).read_text() for failure in summary["failures"])
    assert "_make_trouble" in raised
    assert "SIGKILL" in crashed
    assert "RuntimeError: the lever broke" in (out / "report.md").read_text()
    assert any("threads: 1" in log.read_text() for log in (out / "logs").iterdir())
    imported = {line.rpartition("|")[2].strip() for line in ended.stderr.splitlines()}
    assert "tensorboard" in imported
    assert "torch" not in imported


@pytest.mark.parametrize("served", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_after_kill_9_finished_runs_stay_and_the_interrupted_one_starts_empty(tmp_path, request, served):
    url = request.getfixturevalue("server") if served else None
    path = write_grid(tmp_path, ["'random'", troubled("wait", tmp_path)])
    command = setle_command("experiment", path, "--jobs", 1, "--out", tmp_path / "out")
    with started([*command, "--memory", url] if url else command) as driver:
        (waiting,) = until(lambda: list(tmp_path.glob("waiting-*")))
        worker = psutil.Process(int(waiting.name.removeprefix("waiting-")))
        driver.kill()
    until(lambda: has_ended(worker))
    before = written(tmp_path)
    assert len(before) == 1
    assert len(list(tmp_path.rglob("out/**/setle.sqlite"))) == (not served)

    (tmp_path / "open").touch()
    _, summary = conducted(path, memory=url)
    (resumed,) = summary["cells"][1]["runs"]
    assert before.items() < written(tmp_path).items()
    assert resumed["solved_at"] == solved_alone(0)
    assert not list(tmp_path.rglob("out/**/setle.sqlite"))
    if served:
        with setle.connect(url, resumed["namespace"]) as own, setle.connect(url) as other:
            assert (own.stats().episodes, other.stats().episodes) == (resumed["episodes"], 3)


@pytest.fixture
def server(tmp_path):
    """With three episodes of somebody else's."""
    with server_process(
        setle_command("serve", "--memory", tmp_path / "server", "--port", 0, "--json")
    ) as url:
        with setle.connect(url) as memory:
            run(RunSettings(LEVER, steps=3, eval_episodes=0), memory)
        yield url


@pytest.mark.slow
def test_ray_brings_results_and_logs_back_and_listens_on_loopback_only(tmp_path):
    path = write_grid(tmp_path, [troubled("talk"), troubled("raise"), troubled("wait", tmp_path)])
    command = setle_command(
        "experiment", path, "--ray", "local", "--jobs", 1, "--out", tmp_path / "out", "--json"
    )
    with started(command) as driver:
        until(lambda: list(tmp_path.glob("waiting-*")) or driver.poll() is not None)
        assert len(written(tmp_path)) == 1  # kept while another run is still going
        cluster = psutil.Process(driver.pid).children(recursive=True)
        hosts = {item.laddr.ip for process in cluster for item in process.net_connections("tcp")}
        assert "raylet" in {process.name() for process in cluster}
        (tmp_path / "open").touch()
        summary = json.loads(driver.communicate()[0])
    assert hosts <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert [cell["solved"] for cell in summary["cells"]] == [1, 0, 1]
    logs = "".join(log.read_text() for log in (tmp_path / "out" / "logs").iterdir())
    assert f"threads: 1 home: {Path.home()}\n" in logs
    assert "the lever broke" in logs
    until(lambda: all(map(has_ended, cluster)))


DRIVER = """
import os
from setle_agents.experiments.execution.cluster import RayWorkers
for _ in RayWorkers("local", 1).attempt_all([os.getpid]):
    print(os.environ["HOME"])
"""


@pytest.mark.slow
def test_the_driver_keeps_its_home_folder_while_a_local_ray_runs():
    assert subprocess.check_output([sys.executable, "-c", DRIVER], text=True).strip() == str(Path.home())


@pytest.mark.slow
def test_a_running_cluster_is_joined_by_address_and_left_running(tmp_path):
    with private_cluster_environment():
        import ray

        try:
            address = ray.init("local", num_cpus=1, include_dashboard=False).address_info["gcs_address"]
            path = write_grid(tmp_path, ["'recall'"], seeds=2)
            summary = result_of(
                setle_command("experiment", path, "--ray", address, "--out", tmp_path / "out", "--json")
            )
            assert ray.get(ray.remote(lambda: "alive").remote()) == "alive"
        finally:
            ray.shutdown()
    assert [item["solved_at"] for item in summary["cells"][0]["runs"]] == [solved_alone(0), solved_alone(1)]


def test_a_wrong_address_fails_before_anything_runs(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        for option in ({"ray": address}, {"memory": f"http://{address}"}):
            with pytest.raises(setle.Unavailable):
                conducted(write_grid(tmp_path, ["'random'"]), **option)
    with pytest.raises(setle.InvalidInput, match="HOST:PORT"):
        RayWorkers("no-port", None)
    assert not (tmp_path / "out").exists()


def test_wandb_gets_each_run_once(tmp_path, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    for name in ("CONFIG", "CACHE", "DATA"):
        monkeypatch.setenv(f"WANDB_{name}_DIR", str(tmp_path / "wandb-home"))
    import wandb

    path = write_grid(tmp_path, ["{ label = 'sent-label', steps = 9 }"])
    try:
        for project in (None, "tests", "tests"):
            conducted(path, wandb=project)
    finally:
        wandb.teardown()
    (record,) = tmp_path.glob("out/wandb/offline-run-*/*.wandb")
    content = record.read_bytes()
    assert content.count(b"train/return") >= 9
    assert b"sent-label" in content
    assert b"final/eval_success" in content
