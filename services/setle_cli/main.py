"""The `setle` command: finds its subcommands, and turns their errors into one line on stderr."""

import importlib
import os
import pkgutil
import signal
import sys
from typing import Annotated

import typer

from setle_cli import commands


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("setle"))
        raise typer.Exit


def _options(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    pass


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Long-term graph memory for reinforcement-learning agents.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_options)
    for module in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{module.name}").command
        app.command(module.name.rstrip("_").replace("_", "-"))(command)
    return app


def main() -> None:
    # Matrices here are small, and idle BLAS threads spin on cores that Neo4j and other agents need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that child processes are stopped too
    try:
        build_app()()
    except Exception as error:
        from setle.errors import SetleError  # not at the top: `setle --help` should not load numpy

        if not isinstance(error, SetleError | OSError):
            raise
        sys.exit(f"Error: {error}")
