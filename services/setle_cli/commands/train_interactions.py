from pathlib import Path
from typing import Annotated

import typer

from setle_cli.options import AsJson, Seed
from setle_cli.output import note, report


def command(
    out: Annotated[
        Path, typer.Option(metavar="FOLDER", help="Gets the network's file and its figure.")
    ] = Path("runs/interactions"),
    seed: Seed = 0,
    updates: Annotated[int, typer.Option(min=1, help="Batches to train on.")] = 1200,
    throws: Annotated[int, typer.Option(min=1, help="Clips filmed for each type of tool.")] = 500,
    as_json: AsJson = False,
) -> None:
    """Train the ConvLSTM on clips of CREATE's tools, and score it on tools that it never saw."""
    from setle_agents.interactions import evaluation, figure, learning
    from setle_encoder.interactions.network import InteractionNetwork

    def show(activity: str, done: int, total: int) -> None:
        if done * 10 % total < 10:
            note(f"{activity}: {done} of {total}")

    out.mkdir(parents=True, exist_ok=True)
    network = learning.trained_network(seed, updates, throws, show)
    interactions = learning.embed_catalogue(network, show)
    # Named by version, as a memory can only go on with the very file that filled it.
    file, picture = out / f"{interactions.version}.safetensors", out / f"{interactions.version}.png"
    interactions.save(file)
    networks = {"trained": network, "untrained": InteractionNetwork.seeded(seed)}
    trials = evaluation.embed_trials(networks, seed, show)
    figure.draw(trials, picture)
    scores = {
        f"{name}_{measure}": score
        for name, embedded in trials.items()
        for measure, score in evaluation.accuracy(embedded)._asdict().items()
    }
    held_out = int(evaluation.IS_HELD_OUT.sum())
    report({"file": str(file), "figure": str(picture), "held_out_tools": held_out, **scores}, as_json)
    note(f"To use it: setle run CreateLevelPush-v0 --perceiver-option interactions={file}")
