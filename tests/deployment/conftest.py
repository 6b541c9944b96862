from tests.support.neo4j import neo4j_server  # noqa: F401
