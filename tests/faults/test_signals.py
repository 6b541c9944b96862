"""Ctrl-C and SIGTERM end every long command with no traceback, no process left and nothing damaged."""

import contextlib
import http.client
import os
import signal
import subprocess
from urllib.parse import urlsplit

import pytest

import setle
from setle import wire
from setle_cli.processes import json_line, setle_command
from tests.support.deployment import eventually
from tests.support.episodes import random_episode
from tests.support.http import metrics

TASK = "MiniGrid-DoorKey-5x5-v0"
GRID = f'tasks = ["{TASK}"]\nseeds = 40\n[defaults]\nagent = "random"\nsteps = 200\neval_episodes = 1\n'


def ctrl_c(process):
    os.killpg(process.pid, signal.SIGINT)  # a terminal tells the children too


def sigterm(process):
    process.terminate()


either_signal = pytest.mark.parametrize("stop", [sigterm, pytest.param(ctrl_c, marks=pytest.mark.slow)])


@contextlib.contextmanager
def running(folder, *arguments, code=130):
    """The block has to stop it. Its pipes close only once every process that it started has ended."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        setle_command(*arguments),
        cwd=folder,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
        **pipes,
    ) as process:
        try:
            yield process
            said = process.communicate(timeout=120)[1].decode()
        except BaseException:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    assert (process.returncode, "Traceback" in said) == (code, False), said
    assert not list(folder.rglob("*.partial"))


def has_written(folder):
    return any(path.stat().st_size > 200_000 for path in folder.glob("setle-memory/*-wal"))


def whole_episodes(folder):
    with setle.connect(folder / "setle-memory") as memory:
        return [memory.get(summary.id) for summary in setle.all_episodes(memory)]


@either_signal
def test_a_server_finishes_the_request_under_way(tmp_path, stop):
    body = wire.encode(random_episode(1), wire.JSON).ljust(300_000)
    with running(tmp_path, "serve", "--port", 0, "--json", code=0) as server:
        url = json_line(server)["url"]
        with contextlib.closing(http.client.HTTPConnection(urlsplit(url).netloc)) as client:
            client.request(
                "POST", "/v1/namespaces/default/episodes", body[:-1], {"Content-Length": len(body)}
            )
            eventually(lambda: metrics(url)["setle_queue_depth", "body_bytes"])
            stop(server)
            client.send(body[-1:])
            assert client.getresponse().status == 201
    assert whole_episodes(tmp_path) == [random_episode(1)]


@either_signal
def test_an_import_keeps_what_it_stored_and_an_export_stops(tmp_path, stop):
    episodes = [random_episode(seed, steps=500) for seed in range(3)]
    with running(tmp_path, "import", "-") as importer:
        importer.stdin.write(b"".join(wire.encode(episode, wire.JSON) + b"\n" for episode in episodes))
        importer.stdin.flush()
        stop(importer)
        importer.wait(120)
    assert whole_episodes(tmp_path) == episodes[:2]
    with running(tmp_path, "export", "-") as exporter:
        exporter.stdout.readline()
        stop(exporter)


@pytest.mark.slow
@either_signal
@pytest.mark.parametrize(
    ("arguments", "is_busy"),
    [
        (["run", TASK, "--steps", 10**7], has_written),
        (
            ["collect", "MiniGrid-Empty-5x5-v0", "MiniGrid-DoorKey-16x16-v0", "--jobs", 2, "--episodes", 20],
            None,
        ),
        (["experiment", "grid.toml", "--jobs", 2], lambda folder: any(folder.rglob("results/*.json"))),
        (["train-encoder"], lambda folder: any(folder.rglob("*.safetensors"))),
        (["train-interactions", "--throws", 5], None),
        (["demo"], lambda folder: any(folder.rglob("*-wal"))),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_the_other_long_commands(tmp_path, stop, arguments, is_busy):
    (tmp_path / "grid.toml").write_text(GRID)
    before = [random_episode(seed, success=seed % 2 > 0, task=f"t{seed % 3}") for seed in range(60)]
    if arguments[0] == "train-encoder":
        with setle.connect(tmp_path / "setle-memory") as memory:
            memory.add_all(before)
    with running(tmp_path, *arguments) as process:
        eventually((lambda: is_busy(tmp_path)) if is_busy else process.stderr.readline, 300)
        stop(process)
    if arguments[0] == "train-encoder":
        assert whole_episodes(tmp_path) == before


@pytest.mark.slow
@either_signal
def test_the_worker(tmp_path, stop):
    with running(tmp_path, "worker", "--device", "cpu", "--port", 0, "--json", code=0) as worker:
        json_line(worker)  # and it is stopped the moment that it says it is ready
        stop(worker)
