"""Live progress of a run, on stderr."""

import contextlib
import time
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bars

from setle_agents.running.run import Progress
from setle_cli.output import note

_SECONDS_BETWEEN_LINES = 2.0


@contextlib.contextmanager
def run_progress(label: str, steps: int) -> Iterator[Callable[[Progress], None]]:
    """A bar on a terminal; elsewhere, a line every few seconds."""
    console = Console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
    )
    due = 0.0
    with Bars(*columns, console=console, disable=not console.is_terminal) as bars:
        bar = bars.add_task(label, total=steps)

        def show(progress: Progress) -> None:
            nonlocal due
            text = (
                f"{label}: episode {progress.episodes}, return {progress.mean_return:.2f}, "
                f"success {progress.mean_success:.0%}"
            )
            bars.update(bar, completed=progress.env_steps, description=text)
            if not console.is_terminal and time.monotonic() >= due:
                due = time.monotonic() + _SECONDS_BETWEEN_LINES
                note(f"{text}, step {progress.env_steps} of {steps}")

        yield show
