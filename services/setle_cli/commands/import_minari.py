from typing import Annotated

import typer

from setle_cli.options import DEFAULT_MEMORY, AsJson, MemoryTarget, Namespace
from setle_cli.output import report


def command(
    dataset: Annotated[str, typer.Argument(metavar="DATASET", help="The id or folder of a local dataset.")],
    memory: MemoryTarget = DEFAULT_MEMORY,
    namespace: Namespace = "default",
    task: Annotated[
        str | None, typer.Option(help="Store under this task. Default: the environment's id.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Add a Minari dataset to a memory. Repeating it stores nothing twice."""
    import setle
    from setle_agents.minari.importing import import_dataset, open_dataset

    opened = open_dataset(dataset)  # first, so that a wrong name creates no memory
    with setle.connect(memory, namespace) as target:
        report(import_dataset(opened, target, name=task), as_json)
