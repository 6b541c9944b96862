import json
import os
import re
import runpy
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

import setle

ROOT = Path(__file__).parents[2]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """The lines that an example prints, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def lines(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
        return capsys.readouterr().out.splitlines()

    return lines


def test_an_own_agent_learns_and_still_knows_on_its_next_run(run):
    first, second = run("own_agent.py"), run("own_agent.py")
    assert "failed" in first[0]
    assert all("reached the goal" in line for line in first[-5:] + second)


def test_ppo_stores_while_it_trains_and_not_while_it_is_evaluated(run):
    before, result, after = run("ppo_with_memory.py", "MiniGrid-Empty-5x5-v0", "1000")[-3:]
    assert before == after != "episodes stored: 0"
    assert float(result.split()[1]) > 0


def test_an_own_perceiver_carries_evidence_to_another_room(run):
    assert run("own_perceiver.py") == [
        "facing the floor: forward moved 100% of the time (context)",
        "facing a wall: forward moved 0% of the time (context)",
    ]


def shows(shown, answer):
    """Whether the manual's answer is the real one, less some fields."""
    if isinstance(shown, dict):
        return all(key in answer and shows(value, answer[key]) for key, value in shown.items())
    if isinstance(shown, list):
        return len(shown) == len(answer) and all(map(shows, shown, answer))
    return answer == pytest.approx(shown)


def test_the_curl_walk_through_gets_the_answers_that_it_shows(server_url):
    page = (ROOT / "docs/curl.md").read_text()
    page = page.replace(
        "http://localhost:8000/v1/namespaces/doors", f"{server_url}/v1/namespaces/{uuid.uuid4().hex}"
    )
    _serve, *commands = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    script = "echo\n".join(commands)
    answers = subprocess.run(["sh", "-ec", script], capture_output=True, text=True, check=True).stdout
    for shown, answer in zip(
        re.findall(r"```json\n(.*?)```", page, re.DOTALL), answers.splitlines(), strict=True
    ):
        assert shows(json.loads(shown), json.loads(answer)), answer


@pytest.mark.slow
def test_the_integrations_page_runs_in_an_empty_folder(server_url, tmp_path, monkeypatch):
    def blocks(language):
        return "\n".join(re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL))

    page = (ROOT / "docs/integrations.md").read_text().replace("http://localhost:8000", server_url)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for command in ([sys.executable, "-c", blocks("python")], ["sh", "-ec", blocks("sh")]):
        subprocess.run(command, cwd=tmp_path, check=True)
    with setle.connect(tmp_path / "my-memory", "from-minari") as memory:
        assert memory.stats().episodes > 16
