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
def progress_bar(label: str, total: int, unit: str) -> Iterator[Callable[[int, str], None]]:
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
        bar = bars.add_task(label, total=total)

        def show(done: int, text: str) -> None:
            nonlocal due
            bars.update(bar, completed=done, description=f"{label}: {text}")
            if not console.is_terminal and time.monotonic() >= due:
                due = time.monotonic() + _SECONDS_BETWEEN_LINES
                note(f"{label}: {text}, {unit} {done} of {total}")

        yield show


@contextlib.contextmanager
def run_progress(label: str, steps: int) -> Iterator[Callable[[Progress], None]]:
    with progress_bar(label, steps, "step") as show:
        yield lambda progress: show(
            progress.env_steps,
            f"episode {progress.episodes}, return {progress.mean_return:.2f}, success {progress.mean_success:.0%}",
        )
