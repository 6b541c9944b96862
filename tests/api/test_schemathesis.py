"""Requests generated from the OpenAPI description, valid and not, never get a server error."""

import subprocess
import sys
from pathlib import Path

import pytest

import setle
from setle_memory.api.app import create_app
from tests.support.episodes import json_episode
from tests.support.http import metrics, served


@pytest.mark.parametrize(
    ("phases", "examples"),
    [("examples,fuzzing", 5), pytest.param("examples,coverage,fuzzing", 50, marks=pytest.mark.slow)],
)
def test_no_server_error(engine, tmp_path_factory, phases, examples):
    with served(create_app(engine)) as url:
        with setle.connect(url) as memory:
            memory.add(json_episode())
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{url}/openapi.json", "--seed=0"]
        command += ["--checks=not_a_server_error", f"--phases={phases}", f"--max-examples={examples}"]
        command += ["--suppress-health-check=all", "--generation-database=none", "--request-timeout=600"]
        done = subprocess.run(command, cwd=tmp_path_factory.mktemp("run"), capture_output=True, text=True)
        answered = {key[1:] for key in metrics(url) if key[0] == "setle_request_seconds_count"}
    assert done.returncode == 0, done.stdout[-5_000:]
    assert {("recall", "200"), ("recall", "422"), ("add_episode", "422")} <= answered
    assert max(status for _, status in answered) < "500"
