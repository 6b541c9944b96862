import contextlib
import os
import uuid
from pathlib import Path

import pytest
from hypothesis import settings

import setle
from setle_cli.processes import server_process, setle_command
from tests.support.neo4j import neo4j_uri  # noqa: F401

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker takes all that needs Neo4j, so that it is built and launched once. Other files stay whole."""
    for item in items:
        launches = {"neo4j_uri", "neo4j_server"} & set(item.fixturenames) or "neo4j" in item.name
        item.add_marker(pytest.mark.xdist_group("neo4j" if launches else item.path.stem))


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("SETLE_REFERENCE_DATA")
    if not folder:
        pytest.skip("SETLE_REFERENCE_DATA is not set")
    assert (Path(folder) / "create").is_dir(), (
        f"SETLE_REFERENCE_DATA={folder} does not hold the reference data"
    )
    return Path(folder)


@pytest.fixture(scope="session")
def server_url(tmp_path_factory):
    """One real `setle serve`, shared by tests that each keep to a namespace of their own."""
    folder = tmp_path_factory.mktemp("served")
    with server_process(setle_command("serve", "--memory", folder, "--port", 0, "--json")) as url:
        yield url


@pytest.fixture(params=["embedded", "http", "neo4j"])
def open_memory(request, tmp_path):
    """Opens namespaces that no other test uses, on each backend in turn."""
    fixture = {"http": "server_url", "neo4j": "neo4j_uri"}.get(request.param)
    target = request.getfixturevalue(fixture) if fixture else tmp_path / "memory"
    prefix = uuid.uuid4().hex[:12]
    with contextlib.ExitStack() as opened:
        yield lambda name="default": opened.enter_context(setle.connect(target, f"{prefix}-{name}"))


@pytest.fixture
def memory(open_memory):
    return open_memory()


@pytest.fixture
def embedded(tmp_path):
    with setle.connect(tmp_path / "memory") as memory:
        yield memory
