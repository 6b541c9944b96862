from typing import Annotated, Literal

import typer

from setle_cli.options import DEFAULT_MEMORY, AsJson, MemoryTarget, Namespace
from setle_cli.output import report


def command(
    moments: Annotated[
        int | None, typer.Option(min=1, help="Keep at most this many. Episodes past it are deleted at once.")
    ] = None,
    evict: Annotated[
        Literal["oldest", "failures-first"] | None, typer.Option(help="Which episodes go first.")
    ] = None,
    unlimited: Annotated[bool, typer.Option("--unlimited", help="Never evict, as by default.")] = False,
    memory: MemoryTarget = DEFAULT_MEMORY,
    namespace: Namespace = "default",
    as_json: AsJson = False,
) -> None:
    """Show or set how much a namespace keeps."""
    import setle

    if unlimited and moments is not None:
        raise typer.BadParameter("Give --moments or --unlimited, not both")
    with setle.connect(memory, namespace) as opened:
        before = opened.stats()
        if unlimited or moments or evict:
            kept = None if unlimited else moments or before.capacity.moments
            opened.set_capacity(kept, evict=evict or before.capacity.evict)
        after = opened.stats()
    result = {"capacity": after.capacity.moments, "evict": after.capacity.evict}
    report(result | {"moments": after.moments, "episodes": after.episodes}, as_json)
