from typing import Annotated

import typer

from setle_cli.options import DEFAULT_MEMORY, AsJson, MemoryTarget, Namespace
from setle_cli.output import report


def command(
    activate: Annotated[str | None, typer.Option(metavar="ID", help="Switch to this version.")] = None,
    roll_back: Annotated[
        bool, typer.Option("--roll-back", help="Switch to the version that was active before.")
    ] = False,
    memory: MemoryTarget = DEFAULT_MEMORY,
    namespace: Namespace = "default",
    as_json: AsJson = False,
) -> None:
    """List a memory's encoder versions, activate one, or roll back."""
    import msgspec

    import setle

    if roll_back and activate is not None:
        raise typer.BadParameter("Give --activate or --roll-back, not both")
    with setle.connect(memory, namespace) as opened:
        if roll_back:
            activate = next((info.id for info in opened.encoders.list() if info.previous), None)
            if activate is None:
                raise setle.NotFound(f"Namespace {namespace!r} has never changed its encoder")
        if activate is not None:
            opened.encoders.activate(activate)
        versions = opened.encoders.list()
    if as_json:
        report({"encoders": [msgspec.structs.asdict(info) for info in versions]}, as_json)
        return
    for info in versions:
        print(f"{info.id:<28}  {'active' if info.active else 'previous' if info.previous else ''}".rstrip())
