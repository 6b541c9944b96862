"""The deployed store: the change log and the full graph, in Neo4j."""

from setle_memory.stores.neo4j.store import Neo4jStore

__all__ = ["Neo4jStore"]
