import subprocess
import sys
from pathlib import Path

import pytest

import setle
from setle_cli.commands.run import _option
from setle_cli.processes import result_of, setle_command
from tests.support.episodes import json_episode


def test_the_demo_learns_and_leaves_a_usable_memory(tmp_path):
    result = result_of(setle_command("demo", "--out", tmp_path, "--json"))
    assert result["solved_at"] <= 3000
    assert result["new_agent_return"] > 0.9 > 0.5 > result["random_agent_return"]
    assert Path(result["learning_curve"]).read_bytes().startswith(b"\x89PNG")
    with setle.connect(result["memory"]) as memory:  # so the server has let go of it
        assert memory.stats().steps == result["solved_at"]


def test_help_loads_nothing_slow():
    code = "import sys, setle_cli.main as m; m.build_app(); print({'numpy', 'setle'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_an_error_is_one_line(tmp_path):
    failed = subprocess.run(
        setle_command("run", "Nowhere-v0", "--memory", tmp_path), capture_output=True, text=True
    )
    assert (failed.returncode, failed.stdout) == (1, "")
    assert failed.stderr.startswith("Error: Cannot make the environment 'Nowhere-v0'")


def test_sigterm_stops_the_demos_server_too(tmp_path):
    with subprocess.Popen(
        setle_command("demo", "--out", tmp_path), stderr=subprocess.PIPE, text=True
    ) as demo:
        assert demo.stderr.readline().startswith("Serving")
        demo.terminate()
    (folder,) = tmp_path.iterdir()
    with setle.connect(folder / "memory") as memory:  # a server that was left would hold the lock
        assert memory.add(json_episode()).created


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("false", False), ("False", False), ("(1, 2)", (1, 2)), ("8x8", "8x8"), ("a/b.json", "a/b.json")],
)
def test_an_option_means_what_was_typed(typed, meant):
    assert _option("--env-option", f"key={typed}") == ("key", meant)
