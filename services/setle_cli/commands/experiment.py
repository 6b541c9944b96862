import contextlib
import sys
from pathlib import Path
from typing import Annotated

import typer

from setle_cli.options import AsJson
from setle_cli.output import note, report


def command(
    name_or_toml: Annotated[
        str,
        typer.Argument(
            metavar="NAME_OR_TOML", help="A TOML file, or a built-in experiment such as minigrid."
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="For results and the report.", show_default="runs/NAME"),
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Runs at a time.", show_default="one a core")
    ] = None,
    ray: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Run on Ray: HOST:PORT, ray://HOST:PORT, auto or local."),
    ] = None,
    memory: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="Give each run a new namespace on this server.",
            show_default="temporary folders",
        ),
    ] = None,
    wandb: Annotated[
        str | None, typer.Option(metavar="PROJECT", help="Also log to Weights & Biases.")
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Run the small size of `setle`.")] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Run again what has already finished.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only check the file and list its runs.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Run an experiment and write its report. The same command resumes it."""
    import msgspec

    from setle import SetleError
    from setle_agents.experiments.experiment import Options, conduct
    from setle_agents.experiments.registry import load_experiment

    with contextlib.redirect_stdout(sys.stderr):  # environments and Ray print as they please
        experiment = load_experiment(name_or_toml, quick=quick)
        if dry_run:
            text = "\n".join(plan := experiment.plan())
            summary = {"experiment": experiment.name, "runs": msgspec.to_builtins(plan)}
        else:
            text, summary = conduct(experiment, Options(out, jobs, ray, memory, wandb, fresh), note)
            note(f"The report is {summary['report']}")
    if as_json:
        report(summary, as_json)
    else:
        print(text)
    if failures := summary.get("failures"):
        raise SetleError(
            f"{len(failures)} of the runs failed, as the report says. The same command retries them"
        )
