from pathlib import Path
from typing import Annotated, Literal

import typer

from setle_cli.options import DEFAULT_MEMORY, AsJson, MemoryTarget, Namespace, Seed, output_file
from setle_cli.output import note, report


def command(
    collect: Annotated[
        str | None,
        typer.Option(metavar="TASK", help="If the memory is empty, first run `setle collect TASK`."),
    ] = None,
    loss: Annotated[
        Literal["hybrid", "triplet"], typer.Option(help="The loss on whole episodes.")
    ] = "hybrid",
    margin: Annotated[float, typer.Option(help="Of the triplet loss: from 0.001 to 2.")] = 1.5,
    epochs: Annotated[int, typer.Option(min=1, help="The most epochs, of 10 updates each.")] = 200,
    most_steps: Annotated[
        int, typer.Option(min=1, help="Read episodes until they have this many steps.")
    ] = 200_000,
    activate: Annotated[
        Literal["if-better", "always", "never"], typer.Option(help="When the new encoder takes over.")
    ] = "if-better",
    device: Annotated[str, typer.Option(envvar="SETLE_DEVICE", help="auto, cpu, cuda or mps.")] = "auto",
    checkpoints: Annotated[Path, typer.Option(metavar="FOLDER", help="For resuming.")] = Path(
        "runs/train-encoder"
    ),
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", callback=output_file, help="Also write the weights here.")
    ] = None,
    seed: Seed = 0,
    memory: MemoryTarget = DEFAULT_MEMORY,
    namespace: Namespace = "default",
    as_json: AsJson = False,
) -> None:
    """Train the SET encoder on a memory's episodes, and publish it there. The same command resumes."""
    import msgspec

    import setle
    from setle_agents.collecting.filling import fill
    from setle_agents.collecting.playing import Collection
    from setle_agents.collecting.suites import tasks_of
    from setle_cli.progress import progress_bar
    from setle_encoder.training.settings import Settings
    from setle_encoder.worker.devices import choose_accelerator

    settings, chosen = Settings(seed, loss, margin, epochs), choose_accelerator(device) or "cpu"
    with setle.connect(memory, namespace) as opened:
        if collect and not opened.stats().episodes:
            note(f"The memory is empty, so collecting {collect} first")
            fill(opened, [Collection(task, seed=seed) for task in tasks_of([collect])], note=note)
        from setle_encoder.training.publishing import Workspace, train_and_publish  # torch takes seconds

        with progress_bar("training", epochs, "epoch") as show:
            result = train_and_publish(
                opened,
                settings,
                Workspace(checkpoints, memory, namespace, settings, most_steps),
                most_steps=most_steps,
                activation=activate,
                device=chosen,
                on_epoch=lambda epoch: show(
                    epoch.number, f"loss {epoch.training_loss:.3f}, validation {epoch.validation_loss:.3f}"
                ),
            )
        if out:
            out.write_bytes(opened.encoders.fetch(result.encoder))
    report(msgspec.to_builtins(result) if as_json else result.in_words(), as_json)
    if not result.activated:
        note(f"{result.incumbent} still serves. To switch anyway: setle encoders --activate {result.encoder}")
