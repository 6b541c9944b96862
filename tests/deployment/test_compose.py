"""docker-compose.yml, as Compose itself reads it. No container engine is needed."""

import contextlib
import graphlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import setle
from setle_cli.processes import setle_command
from tests.support.deployment import eventually
from tests.support.neo4j import ask, free_port, fresh_namespace, missing, open_driver

ROOT = Path(__file__).parents[2]
WORKDIR = re.findall(r"WORKDIR (.*)", (ROOT / "services/docker/Dockerfile").read_text())[-1]
CLEAN_ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("SETLE_")}


def services(*files, **variables):
    for compose in (["docker-compose"], ["docker", "compose"]):
        if (
            shutil.which(compose[0])
            and not subprocess.run([*compose, "version"], capture_output=True).returncode
        ):
            break
    else:
        missing("This test needs Docker Compose, though no Docker engine")
    options = [f"--file={name}" for name in ("docker-compose.yml", *files)]
    result = subprocess.run(
        [*compose, *options, "config", "--format=json"],
        cwd=ROOT,
        env=CLEAN_ENVIRONMENT | variables,
        capture_output=True,
    )
    assert (result.returncode, result.stderr) == (0, b"")
    return json.loads(result.stdout)["services"]


def test_the_defaults_are_safe():
    found = services()
    for name, service in found.items():
        assert service["user"] == "7474:7474", name
        assert {port["host_ip"] for port in service.get("ports", [])} <= {"127.0.0.1"}, name
        assert "build" in service or re.search(r":\d+\.\d+\.\d+", service["image"]), name
        assert {volume["type"] for volume in service["volumes"]} == {"volume"}, name
        mounted = tuple(f"{volume['target']}/" for volume in service["volumes"])
        for variable, value in service["environment"].items():
            if re.search("KEY|PASSWORD|AUTH", variable):
                assert (variable.endswith("_FILE"), value.startswith(mounted)) == (True, True), variable
        for other, wait in service.get("depends_on", {}).items():
            assert (wait["condition"] == "service_healthy") == ("healthcheck" in found[other]), name
    for name in ("agent", "create-agent"):
        assert not {"ports", "container_name"} & found[name].keys(), "these would stop --scale"
        assert "--seed" not in " ".join(found[name]["command"])
        mounts = {volume["target"]: volume.get("source") for volume in found[name]["volumes"]}
        assert mounts == {"/secrets/api": "api-secret", WORKDIR: None}, "copies would share a checkpoint"


def test_the_agents_enrich_unless_told_to_recall():
    for variables, agent in (({}, "setle"), ({"SETLE_AGENT": "recall"}, "recall")):
        found = services(**variables)
        for name in ("agent", "create-agent"):
            assert f"--agent={agent}" in found[name]["command"]
            assert found[name]["command"][-1].startswith(f"--checkpoint={agent}-")


def test_the_gpu_override_changes_the_worker_alone():
    plain, with_gpu = services(), services("docker-compose.gpu.yml")
    assert [name for name in plain if plain[name] != with_gpu[name]] == ["worker"]
    assert with_gpu["worker"]["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == ["gpu"]


def test_neo4j_knows_every_setting_and_is_the_tested_version(neo4j_server):
    neo4j = services()["neo4j"]
    # The image's rule: `_` stands for a dot, and `__` for an underscore.
    settings = {
        name.removeprefix("NEO4J_").replace("_", ".").replace("..", "_")
        for name in neo4j["environment"].keys() - {"NEO4J_AUTH_FILE"}
    }
    with open_driver(neo4j_server.uri) as driver:
        assert settings <= {row["name"] for row in ask(driver, "SHOW SETTINGS YIELD name")}
        # The image advertises localhost, so `neo4j://neo4j` works only if routing repeats the caller's address.
        ((servers,),) = ask(
            driver, "CALL dbms.routing.getRoutingTable({address: 'neo4j:7687'}) YIELD servers"
        )
        assert {address for server in servers for address in server["addresses"]} == {"neo4j:7687"}
        ((version,),) = ask(driver, "CALL dbms.components() YIELD versions RETURN versions[0]")
    assert neo4j["image"] == f"neo4j:{version}-community"


def test_the_build_context_holds_every_package():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    kept = [line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")]
    for needed in (*project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"], "README.md"):
        assert any(Path(needed).is_relative_to(path) for path in kept), needed


class LocalCompose:
    """Runs the file's commands as processes: its hosts become loopback ports, and /secrets a folder."""

    def __init__(self, folder, neo4j_uri):
        self.api = f"http://127.0.0.1:{free_port()}"
        self._folder = folder
        self._running = {}
        api, worker = self.api.rpartition(":")[2], str(free_port())
        self._local = {
            "neo4j://neo4j:7687": neo4j_uri,
            "http://api:8000": self.api,
            "http://worker:8001": f"http://127.0.0.1:{worker}",
            "/secrets": str(folder),
            "0.0.0.0": "127.0.0.1",
            "8000": api,
            "8001": worker,
        }

    def _translated(self, text):
        return re.sub("|".join(map(re.escape, self._local)), lambda found: self._local[found[0]], text)

    def start(self, service, words, **options):
        program, *arguments = map(self._translated, words)
        command = {"setle": setle_command(*arguments), "python": [sys.executable, *arguments]}[program]
        own = {name: self._translated(value) for name, value in service["environment"].items()}
        return subprocess.Popen(command, env=CLEAN_ENVIRONMENT | own, cwd=self._folder, **options)

    def up(self, found):
        order = graphlib.TopologicalSorter({name: item.get("depends_on", {}) for name, item in found.items()})
        for name in order.static_order():
            if "build" in (service := found[name]):
                process = self._running[name] = self.start(service, service["command"])
                if "healthcheck" in service:
                    eventually(lambda: self._healthy(service, process))  # noqa: B023
                elif name == "secrets":
                    assert process.wait(60) == 0

    def _healthy(self, service, process):
        assert process.poll() is None
        return self.start(service, service["healthcheck"]["test"][1:], stderr=subprocess.DEVNULL).wait() == 0

    def has_failed(self):
        return any(process.poll() for process in self._running.values())

    def close(self):
        for process in self._running.values():
            process.kill()
            process.wait()


def test_the_services_start_from_the_file_and_the_agents_store_episodes(neo4j_server, tmp_path):
    found = services()
    found["agent"]["environment"]["SETLE_NAMESPACE"] = grid = fresh_namespace()
    # The launched Neo4j stands in for the image. It is running already, so its password is the one to keep.
    (tmp_path / "neo4j").mkdir()
    (tmp_path / "neo4j/password").write_text(neo4j_server.password)
    with contextlib.closing(LocalCompose(tmp_path, neo4j_server.uri)) as local:
        local.up(found)
        auth = Path(found["neo4j"]["environment"]["NEO4J_AUTH_FILE"]).relative_to("/secrets")
        assert (tmp_path / auth).read_text() == f"neo4j/{neo4j_server.password}"
        shown = local.start(found["secrets"], ["setle", "secrets", "--json"], stdout=subprocess.PIPE)
        key = json.loads(shown.communicate()[0])["api_key"]
        with pytest.raises(setle.Unauthorized), setle.connect(local.api, api_key="wrong") as memory:
            memory.stats()
        for namespace, task in ((grid, "MiniGrid-DoorKey-5x5-v0"), ("create", "CreateLevelPush-v0")):
            with setle.connect(local.api, namespace, api_key=key) as memory:
                eventually(lambda: local.has_failed() or memory.stats().episodes >= 2, 300)
                assert not local.has_failed()
                assert [info.task for info in memory.tasks.list()] == [task]


@pytest.mark.slow
def test_an_agent_that_is_killed_carries_on_when_it_restarts(tmp_path):
    agent = services(SETLE_STEPS="2300", SETLE_MINIGRID_ENV="MiniGrid-Empty-5x5-v0")["agent"]
    agent["environment"] = {"SETLE_MEMORY": str(tmp_path / "memory")}
    local, command = LocalCompose(tmp_path, ""), [*agent["command"], "--eval-episodes=0", "--json"]
    with local.start(agent, command) as first:
        eventually(lambda: first.poll() is not None or any(tmp_path.glob("*.safetensors")), 600)
        first.kill()
    assert first.returncode == -signal.SIGKILL
    result = json.loads(local.start(agent, command, stdout=subprocess.PIPE).communicate()[0])
    with setle.connect(tmp_path / "memory") as memory:
        assert result["env_steps"] == 2300 <= memory.stats().steps <= 2600
