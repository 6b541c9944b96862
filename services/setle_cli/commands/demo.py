from pathlib import Path
from typing import Annotated

import typer

from setle_cli.options import AsJson, Seed
from setle_cli.output import report


def command(
    out: Annotated[
        Path, typer.Option(metavar="FOLDER", help="For the memory and the learning curve.")
    ] = Path("setle-demo"),
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Watch an agent learn MiniGrid through the memory service, and a new one start where it stopped."""
    from setle_cli.demo import run_demo

    report(run_demo(out, seed), as_json)
