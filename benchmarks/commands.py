"""The `setle` command, from its start to its exit."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

import setle
from benchmarks.support import fill, print_table, standard_episodes
from setle_cli.processes import setle_command

REPEATS = 3
MOMENTS = 10_000


def seconds(arguments: str, folder: Path) -> float:
    started = time.perf_counter()
    subprocess.run(setle_command(*arguments.split()), cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - started


def main() -> None:
    commands = ("--help", "demo", "export all.jsonl", "import all.jsonl --memory copy")
    timings = []
    for _ in range(REPEATS):
        with tempfile.TemporaryDirectory() as folder:
            with setle.connect(Path(folder, "setle-memory")) as memory:
                fill(memory, standard_episodes(np.random.default_rng(0), MOMENTS // 20))
            timings.append([seconds(arguments, Path(folder)) for arguments in commands])
    print_table(
        ("Command", "Median seconds", "Range"),
        (
            (f"`setle {arguments}`", f"{statistics.median(each):.2f}", f"{min(each):.2f}-{max(each):.2f}")
            for arguments, each in zip(commands, zip(*timings, strict=True), strict=True)
        ),
    )


if __name__ == "__main__":
    main()
