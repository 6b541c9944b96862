"""SIGKILL during inserts, imports and encoder switches. `killing.py` holds the checks."""

import json
import subprocess
import sys

import pytest


def survive(target, kills, root):
    command = [sys.executable, "-m", "tests.faults.killing", str(target), str(kills), "0"]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["kills"] == kills


@pytest.mark.parametrize("kills", [6, pytest.param(100, marks=pytest.mark.slow)])
def test_kills_lose_nothing_in_a_folder(tmp_path, pytestconfig, kills):
    survive(tmp_path / "{}", kills, pytestconfig.rootpath)


@pytest.mark.parametrize("kills", [3, pytest.param(30, marks=pytest.mark.slow)])
def test_kills_lose_nothing_in_neo4j(neo4j_uri, pytestconfig, kills):
    survive(neo4j_uri, kills, pytestconfig.rootpath)
