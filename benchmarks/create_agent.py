"""The recall agent on CREATE: steps per CPU-second of the whole loop, with learning, planning and storing."""

import tempfile
import time

import setle
from benchmarks.support import print_table
from setle_agents.running.run import RunSettings, run

LEVELS = ("Push", "Buckets", "Basket", "Belt", "Obstacle")
STEPS = 6_000


def steps_per_cpu_second(level: str, steps: int) -> float:
    settings = RunSettings(f"setle_agents:CreateLevel{level}-v0", steps=steps, eval_episodes=0)
    with tempfile.TemporaryDirectory() as folder, setle.connect(folder) as memory:
        started = time.process_time()
        run(settings, memory)
        return steps / (time.process_time() - started)


def main() -> None:
    steps_per_cpu_second("Push", 2_000)  # compiles, with enough steps to have a success to recall
    print_table(
        ["Level", f"Steps per CPU-second, over the first {STEPS:,}"],
        ([level, f"{steps_per_cpu_second(level, STEPS):,.0f}"] for level in LEVELS),
    )


if __name__ == "__main__":
    main()
