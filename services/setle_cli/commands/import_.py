from typing import Annotated

import typer

from setle_cli.options import DEFAULT_MEMORY, AsJson, MemoryTarget
from setle_cli.output import report


def command(
    file: Annotated[
        typer.FileBinaryRead,
        typer.Argument(metavar="FILE", help="An export, or one JSON episode a line; - for stdin."),
    ],
    memory: MemoryTarget = DEFAULT_MEMORY,
    namespace: Annotated[
        str | None,
        typer.Option(
            envvar="SETLE_NAMESPACE", help="Store it under this name. Default: the names in the export."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Add the contents of a file to a memory. Repeating it stores nothing twice."""
    from setle_memory.transfer import import_memory

    report(import_memory(file, memory, namespace), as_json)
