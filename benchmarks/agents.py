"""The recall agent's whole loop, in-process: render, perceive, recall, plan, learn and store."""

import statistics
import tempfile
import time

import setle
from benchmarks.support import print_table
from setle_agents.collecting.suites import SUITES
from setle_agents.running.run import RunSettings, run

STEPS = dict.fromkeys(SUITES["minigrid"], 3_000) | dict.fromkeys(SUITES["create"], 6_000)
SEEDS = (10, 11)


def steps_a_second(env_id: str, steps: int, seed: int) -> float:
    with tempfile.TemporaryDirectory() as folder, setle.connect(folder) as memory:
        started = time.perf_counter()
        run(RunSettings(env_id, steps=steps, seed=seed, eval_episodes=0), memory)
        return steps / (time.perf_counter() - started)


def row(env_id: str, steps: int) -> list[str]:
    rates = [steps_a_second(env_id, steps, seed) for seed in SEEDS]
    return [env_id, f"{steps:,}", f"{statistics.mean(rates):,.0f}", f"{min(rates):,.0f}-{max(rates):,.0f}"]


def main() -> None:
    steps_a_second("CreateLevelPush-v0", 2_000, 0)  # compiles, with enough steps to have a success to recall
    header = ("Task", "Steps from an empty memory", "Steps a second", "Range")
    print_table(header, (row(*task) for task in STEPS.items()))


if __name__ == "__main__":
    main()
