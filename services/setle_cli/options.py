"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_MEMORY = "setle-memory"

MemoryTarget = Annotated[
    str,
    typer.Option(
        "--memory",
        envvar="SETLE_MEMORY",
        metavar="TARGET",
        help="A folder, http://host:8000 or neo4j://host:7687.",
    ),
]
Namespace = Annotated[
    str, typer.Option("--namespace", envvar="SETLE_NAMESPACE", help="Which isolated memory to use.")
]
Seed = Annotated[int, typer.Option("--seed", min=0, help="One seed gives one run.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout.")]
Host = Annotated[str, typer.Option("--host", help="Any address but loopback needs an API key.")]
Port = Annotated[int, typer.Option("--port", min=0, max=65535, help="0 picks a free port.")]


def output_file(path: Path | None) -> Path | None:
    """An option's callback, so that a file that cannot be written is refused before the work and not after."""
    if path and (path.is_dir() or not path.parent.is_dir()):
        raise typer.BadParameter(f"{path} must be a file in a folder that exists")
    return path
