"""Every Cypher text of setle, as files: `schema/`, the `store/` queries and the Neo4j `browser/` kit."""

import functools
from importlib.resources import files


@functools.cache
def query(name: str) -> str:
    """The text of a query, such as `store/lock`."""
    return files(__name__).joinpath(f"{name}.cypher").read_text(encoding="utf-8")


def names(folder: str) -> list[str]:
    found = (file.name for file in files(__name__).joinpath(folder).iterdir())
    return sorted(f"{folder}/{name.removesuffix('.cypher')}" for name in found if name.endswith(".cypher"))


def schema(after: int) -> list[str]:
    """The statements that bring a database from format version `after` to the latest. Each can be repeated."""
    texts = (query(name) for name in names("schema")[after:])
    return [statement for text in texts for statement in text.split(";") if statement.strip()]
