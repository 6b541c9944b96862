import sys
from pathlib import Path
from typing import Annotated

import typer

from setle_cli.options import DEFAULT_MEMORY, AsJson, MemoryTarget
from setle_cli.output import report


def command(
    file: Annotated[str, typer.Argument(metavar="FILE", help="Where to write JSON Lines; - for stdout.")],
    memory: MemoryTarget = DEFAULT_MEMORY,
    namespace: Annotated[
        str | None, typer.Option(envvar="SETLE_NAMESPACE", help="Only this namespace. Default: all of them.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a memory to a file: episodes, encoders and task clusters."""
    from setle_memory.transfer import export_memory, replacing

    if file == "-":
        if as_json:
            raise typer.BadParameter("--json needs stdout for itself, so name a file", param_hint="FILE")
        export_memory(memory, sys.stdout.buffer, namespace)
        sys.stdout.buffer.flush()
        return
    with replacing(Path(file)) as output:
        result = export_memory(memory, output, namespace)
    report(result, as_json)
