import pytest

import setle
from tests.support.neo4j import ask, fresh_namespace, neo4j_server, open_driver  # noqa: F401


@pytest.fixture
def namespace():
    return fresh_namespace()


@pytest.fixture
def memory(neo4j_uri, namespace):
    with setle.connect(neo4j_uri, namespace) as opened:
        yield opened


@pytest.fixture
def cypher(neo4j_uri, namespace):
    """Runs a query, with this test's `$namespace`."""
    with open_driver(neo4j_uri) as driver:
        yield lambda text, **parameters: ask(driver, text, **{"namespace": namespace} | parameters)
