import ast
import contextlib
import json
import os
import secrets
from pathlib import Path
from typing import Annotated, Any

import typer

from setle_cli.options import DEFAULT_MEMORY, AsJson, MemoryTarget, Namespace, output_file
from setle_cli.output import report


def command(
    env_id: Annotated[str, typer.Argument(metavar="ENV_ID", help="A Gymnasium id: MiniGrid-DoorKey-5x5-v0.")],
    agent: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="recall, random, dqn, setle-select, setle-optimise, setle-adapter or setle. "
            "In rooms and castles, also the agents of `setle structure`.",
        ),
    ] = "recall",
    agent_option: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="For dqn and setle*: evidence=true. Repeatable."),
    ] = None,
    steps: Annotated[int, typer.Option(min=0, help="Training steps; 0 only evaluates.")] = 10_000,
    seed: Annotated[
        int | None, typer.Option(min=0, help="One seed gives one run.", show_default="random")
    ] = None,
    memory: MemoryTarget = DEFAULT_MEMORY,
    namespace: Namespace = "default",
    eval_episodes: Annotated[int, typer.Option(min=0, help="Played on unseen seeds, and not stored.")] = 100,
    until_solved: Annotated[bool, typer.Option("--until-solved", help="Stop training once solved.")] = False,
    perceiver: Annotated[str | None, typer.Option(metavar="NAME", help="tiles, components or sam.")] = None,
    perceiver_option: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Such as once_per_episode=true. Repeatable.")
    ] = None,
    env_option: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="For gym.make: split=test. Repeatable.")
    ] = None,
    ablation: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Damage recall: emptied, shuffled, no-evidence, no-matches, no-affordances, no-routes, "
            "unweighted.",
        ),
    ] = None,
    curve: Annotated[
        Path | None,
        typer.Option(metavar="FILE", callback=output_file, help="Write each episode's return as CSV."),
    ] = None,
    metrics: Annotated[
        Path | None,
        typer.Option(metavar="FILE", callback=output_file, help="Write a DQN's losses and Q-values as CSV."),
    ] = None,
    checkpoint: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            callback=output_file,
            help="Save training here, and carry on from it up to --steps.",
        ),
    ] = None,
    video: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Record the first success in 5 more episodes, as .gif or .webp."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Train one agent through a memory, then evaluate it."""
    files = [path.resolve() for path in (curve, metrics, checkpoint, video) if path]
    if len(set(files)) < len(files):
        raise typer.BadParameter("--curve, --metrics, --checkpoint and --video each need a file of their own")
    if not perceiver:  # only a vision model is large enough to gain from threads
        os.environ.setdefault("OMP_NUM_THREADS", "1")

    import setle
    from setle_agents.running.curves import write_curve, write_metrics
    from setle_agents.running.resuming import saved_seed
    from setle_agents.running.run import RunSettings, run
    from setle_cli.progress import run_progress

    seed = saved_seed(checkpoint) if seed is None else seed
    settings = RunSettings(
        env_id,
        agent,
        steps,
        secrets.randbits(31) if seed is None else seed,
        eval_episodes,
        until_solved,
        ablation,
        perceiver,
        env_options=dict(_option("--env-option", text) for text in env_option or ()),
        perceiver_options=dict(_option("--perceiver-option", text) for text in perceiver_option or ()),
        agent_options=dict(_option("--agent-option", text) for text in agent_option or ()),
    )
    with setle.connect(memory, namespace) as opened, run_progress(agent, steps) as show:
        result = run(settings, opened, show, video, checkpoint)
    report({"env_id": env_id, "agent": agent, "seed": settings.seed, **result.figures()}, as_json)
    if curve:
        write_curve(curve, result.curve)
    if metrics:
        write_metrics(metrics, result.metrics)


def _option(flag: str, text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise typer.BadParameter(f"expected KEY=VALUE, got {text!r}", param_hint=flag)
    for parse in (json.loads, ast.literal_eval):  # people type both false and False
        with contextlib.suppress(ValueError, SyntaxError, TypeError):
            return name, parse(value)
    return name, value
