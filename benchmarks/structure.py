"""CPU time and memory of task-structure learning, each case in a process of its own, after compiling."""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from benchmarks.support import print_table
from setle_agents.structure import Domain, simulate
from setle_agents.structure.models import models_of
from setle_agents.structure.rules import RULES
from setle_agents.structure.worlds.castles import CASTLES
from setle_agents.structure.worlds.rooms import ROOMS

CASTLE_SEEDS = range(3)


def rooms(rule: str) -> list[str]:
    started = time.process_time()
    count = sum(
        len(simulate(name, agent, rule=rule, seeds=range(150)))
        for name in ROOMS
        for agent in models_of(Domain(name))
    )
    return [f"{count:,} room simulations", rule, f"{time.process_time() - started:.0f}", peak_megabytes()]


def castles(rule: str, diabolical: bool) -> list[str]:
    seconds = []
    for name in CASTLES:
        for seed in CASTLE_SEEDS:
            started = time.process_time()
            simulate(name, rule=rule, seeds=[seed], diabolical=diabolical)
            seconds.append(time.process_time() - started)
    label = f"One {'diabolical ' if diabolical else ''}castle, hierarchical, over {len(seconds)} runs"
    return [label, rule, f"{min(seconds):.1f}-{max(seconds):.1f}", peak_megabytes()]


def compile_all(rule: str) -> None:
    simulate("independent", rule=rule)
    for diabolical in (False, True):
        simulate(CASTLES[0], "flat", rule=rule, diabolical=diabolical)


def peak_megabytes() -> str:
    return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == 'darwin' else 2**10):.0f}"


def main() -> None:
    cases = [
        case for rule in RULES for case in ((rooms, rule), (castles, rule, False), (castles, rule, True))
    ]
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for rule in RULES:
            pool.submit(compile_all, rule).result()
        rows = (pool.submit(*case).result() for case in cases)
        print_table(("Work", "Rule", "CPU seconds", "Peak MB"), rows)


if __name__ == "__main__":
    main()
