import contextlib
from typing import Annotated

import typer

from setle_cli.options import DEFAULT_MEMORY, AsJson, MemoryTarget, Namespace
from setle_cli.output import report


def command(
    dataset: Annotated[str, typer.Argument(metavar="DATASET_ID", help="A new id, such as cartpole/mine-v0.")],
    memory: MemoryTarget = DEFAULT_MEMORY,
    namespace: Namespace = "default",
    task: Annotated[str | None, typer.Option(help="Only this task's episodes.")] = None,
    success: Annotated[
        bool | None, typer.Option("--successes/--failures", help="Only episodes that ended so.")
    ] = None,
    env: Annotated[
        str | None,
        typer.Option(metavar="ENV_ID", help="Restore this environment's spaces. Default: vectors."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a memory's episodes as a local Minari dataset."""
    import setle
    from setle_agents.environments.catalogue import make_env
    from setle_agents.minari import export_dataset
    from setle_memory.transfer.exporting import require_namespace

    require_namespace(memory, namespace)
    with contextlib.ExitStack() as opened:
        source = opened.enter_context(setle.connect(memory, namespace))
        made = None if env is None else opened.enter_context(make_env(env, {}))
        written = export_dataset(source, dataset, task=task, success=success, env=made)
    counts = {"episodes": written.total_episodes, "steps": written.total_steps}
    report({"dataset": dataset, "folder": str(written.storage.data_path.parent), **counts}, as_json)
