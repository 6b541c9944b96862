"""A real Neo4j for tests and benchmarks."""

import os
import secrets
import shutil
import socket
import subprocess
import uuid
from pathlib import Path

import pytest

import neo4j
from setle.secrets import secret

LAUNCHER = Path(__file__).parents[2] / "services" / "neo4j" / "run"
# A test run is too short for the optimising compiler to pay for itself.
QUICK_START = "-XX:TieredStopAtLevel=1"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def fresh_namespace():
    return f"test-{uuid.uuid4().hex[:12]}"


def open_driver(uri):
    """A driver of the test's own, signed in as the store is."""
    password = secret("SETLE_NEO4J_PASSWORD")
    auth = (os.environ.get("SETLE_NEO4J_USER", "neo4j"), password) if password else None
    return neo4j.GraphDatabase.driver(uri, auth=auth, notifications_min_severity="OFF")


def ask(driver, text, **parameters):
    return driver.execute_query(text, parameters, database_=os.environ.get("SETLE_NEO4J_DATABASE")).records


def missing(reason):
    """Skip for want of a tool. In CI that is a failure."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


class Neo4jServer:
    """A launched server that can be killed, and started again on the same port and data."""

    def __init__(self, folder, java_options=QUICK_START):
        self.folder = Path(folder)
        self.port = free_port()
        self.uri = f"neo4j://127.0.0.1:{self.port}"
        self.password = secrets.token_hex(16)
        self._java_options = java_options
        self._process = None

    @staticmethod
    def can_launch():
        return bool(shutil.which("java") and shutil.which("mvn"))

    def start(self):
        if self._process is not None:
            return
        environment = os.environ | {"SETLE_NEO4J_PASSWORD": self.password, "JAVA_OPTS": self._java_options}
        self._process = subprocess.Popen(
            [LAUNCHER, str(self.port), self.folder],
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        said = []
        for line in self._process.stdout:
            if line.startswith("Neo4j is ready"):
                return
            said.append(line)
        self.kill()
        raise RuntimeError("Neo4j did not start:\n" + "".join(said))

    def signal(self, number):
        self._process.send_signal(number)

    def kill(self):
        if self._process is not None:
            self._process.kill()
            self._process.wait()
            self._process.stdout.close()
            self._process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.kill()


_launched = pytest.StashKey[Neo4jServer]()


def _launch(config, tmp_path_factory):
    """The one server of this test run, however many modules import the fixtures."""
    if _launched not in config.stash:
        if not Neo4jServer.can_launch():
            missing("This test launches Neo4j, which needs Java 17 and Maven")
        server = config.stash[_launched] = Neo4jServer(tmp_path_factory.mktemp("neo4j"))
        config.add_cleanup(lambda: shutil.rmtree(server.folder, ignore_errors=True))
        config.add_cleanup(server.kill)
    config.stash[_launched].start()
    return config.stash[_launched]


@pytest.fixture(scope="session")
def neo4j_uri(pytestconfig, tmp_path_factory):
    """SETLE_TEST_NEO4J_URI, or a launched server whose password is put in SETLE_NEO4J_PASSWORD."""
    if given := os.environ.get("SETLE_TEST_NEO4J_URI"):
        yield given
        return
    if not Neo4jServer.can_launch():
        missing("The Neo4j tests need Java 17 and Maven, or SETLE_TEST_NEO4J_URI")
    server = _launch(pytestconfig, tmp_path_factory)
    with pytest.MonkeyPatch.context() as patch:
        _sign_in(patch, server)
        yield server.uri


@pytest.fixture
def neo4j_server(pytestconfig, tmp_path_factory, monkeypatch):
    """The launched server, for tests that kill it or change its password. It is running again afterwards."""
    server = _launch(pytestconfig, tmp_path_factory)
    _sign_in(monkeypatch, server)
    yield server
    server.start()


def _sign_in(patch, server):
    for name in ("SETLE_NEO4J_USER", "SETLE_NEO4J_PASSWORD_FILE", "SETLE_NEO4J_DATABASE"):
        patch.delenv(name, raising=False)
    patch.setenv("SETLE_NEO4J_PASSWORD", server.password)
