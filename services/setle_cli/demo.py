"""The main job, end to end: a real server, and three agent processes one after another."""

import tempfile
import time
from pathlib import Path
from typing import Any

from setle_agents.running.curves import plot_curves, read_curve
from setle_cli.output import note
from setle_cli.processes import result_of, server_process, setle_command

_TASK = "MiniGrid-DoorKey-5x5-v0"
_STEPS = 3000


def run_demo(out: Path, seed: int) -> dict[str, Any]:
    # A folder for each demo, so that it starts from nothing and never deletes an earlier one.
    out.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=out)).resolve()
    serve = setle_command("serve", "--memory", folder / "memory", "--port", 0, "--json", "--worker", "")

    def play(url: str, namespace: str, *options: object) -> dict[str, Any]:
        return result_of(
            setle_command("run", _TASK, "--memory", url, "--namespace", namespace, "--json", *options)
        )

    with server_process(serve) as url:
        note(f"Serving an empty memory at {url}\n\n1. The recall agent learns {_TASK} from pixels")
        options = ("--eval-episodes", 0, "--seed", seed, "--curve")
        learner = play(url, "default", "--steps", _STEPS, "--until-solved", *options, folder / "recall.csv")
        note("\n2. A new agent process plays 100 unseen seeds, with no training and only that memory")
        newcomer = play(url, "default", "--steps", 0, "--seed", seed + 1)
        note("\n3. A random agent, for comparison")
        play(url, "random", "--agent", "random", "--steps", _STEPS, *options, folder / "random.csv")
    note("\nThe server has stopped\n")

    curves = {name: read_curve(folder / f"{name}.csv") for name in ("recall", "random")}
    plot_curves(picture := folder / "learning-curve.png", _TASK, curves)
    by_chance = curves["random"]
    return {
        "task": _TASK,
        "solved_at": learner["solved_at"],
        "new_agent_success": newcomer["eval_success"],
        "new_agent_return": newcomer["eval_return"],
        "random_agent_success": sum(success for _, _, success in by_chance) / len(by_chance),
        "random_agent_return": sum(reward for _, reward, _ in by_chance) / len(by_chance),
        "recall_p50_ms": learner["recall_p50_ms"],
        "recall_p99_ms": learner["recall_p99_ms"],
        "learning_curve": str(picture),
        "memory": str(folder / "memory"),
    }
