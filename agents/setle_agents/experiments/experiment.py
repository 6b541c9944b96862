"""What every kind of experiment provides, and what it is given to run with."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import msgspec

from setle_agents.experiments.execution.cluster import RayWorkers
from setle_agents.experiments.execution.executor import Executor
from setle_agents.experiments.execution.folder import FORMAT_VERSION, Folder, open_folder
from setle_agents.experiments.execution.local import LocalWorkers
from setle_agents.experiments.memories import Memories
from setle_agents.experiments.text import table
from setle_agents.experiments.tracking import Tracker


class Lab(NamedTuple):
    folder: Folder
    executor: Executor
    memories: Memories
    tracker: Tracker


class Report(NamedTuple):
    """`summary` is anything that msgspec can write as JSON. Pictures are already in the folder."""

    markdown: str
    summary: dict[str, Any]


class Experiment(Protocol):
    @property
    def name(self) -> str:
        """Names the default folder."""

    def plan(self) -> dict[str, Any]:
        """What would run, by name."""

    def run(self, lab: Lab) -> Report: ...


@dataclass(frozen=True)
class Options:
    """The options of `setle experiment`."""

    out: Path | None = None
    jobs: int | None = None
    ray: str | None = None
    memory: str | None = None
    wandb: str | None = None
    fresh: bool = False


def conduct(experiment: Experiment, options: Options, note: Callable[[str], None]) -> Report:
    """Run what is missing, then write report.md and summary.json. Both list the runs that failed."""
    memories = Memories(options.memory)
    if memories.url:
        with memories.fresh():
            pass  # a wrong address or key should fail once, now
    cluster = None if options.ray is None else RayWorkers(options.ray, options.jobs)
    with open_folder(options.out or Path("runs", experiment.name)) as folder:
        tracker = Tracker(folder, options.wandb, note)
        workers = cluster or LocalWorkers(options.jobs, folder.scratch)
        executor = Executor(folder, workers, note, fresh=options.fresh)
        markdown, figures = experiment.run(Lab(folder, executor, memories, tracker))
        tracker.drop_stale()
        if executor.failures:
            rows = [(item.run, item.error, f"logs/{Path(item.log).name}") for item in executor.failures]
            markdown += f"\n## Failed runs\n\n{table(('Run', 'Error', 'Log'), rows)}\n"
        summary = {
            "format": FORMAT_VERSION,
            "experiment": experiment.name,
            "report": str(folder.write("report.md", markdown.encode())),
            **figures,
            "failures": executor.failures,
        }
        encoded = msgspec.json.encode(summary)
        folder.write("summary.json", msgspec.json.format(encoded) + b"\n")
    return Report(markdown, msgspec.json.decode(encoded))
