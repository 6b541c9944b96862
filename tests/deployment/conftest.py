from tests.support.neo4j import neo4j_server, neo4j_uri  # noqa: F401
