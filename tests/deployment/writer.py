"""One agent of the fleet: recalls, stores an episode, and prints every answer as JSON. It never gives up."""

import itertools
import json
import sys
import time

import numpy as np

from setle import Episode, Objects, State, Step, Window, wire
from tests.support.deployment import call

STEPS = 3


def episode(agent, number):
    """Every agent sees the same object in its episode of one number, each with noise of its own."""
    rng = np.random.default_rng([agent, number])
    things = [np.random.default_rng(seed).normal(size=32) for seed in (0, number + 1)]
    states = [
        State(rng.normal(size=8), Objects(things + rng.normal(0, 0.01, (2, 32)))) for _ in range(STEPS + 1)
    ]
    steps = [Step(action=0, reward=1, participants=(0, 1), interaction=things[1])] * STEPS
    return Episode(
        states, steps, id=f"{agent}-{number}", task="fleet", success=True, terminated=True, truncated=False
    )


def main(root, agent):
    for number in itertools.count():
        sent = episode(agent, number)
        for path, body in (("recall", Window(sent.states, sent.steps)), ("episodes", sent)):
            while True:
                status, answer = call(f"{root}/{path}", wire.encode(body, wire.JSON))
                event = {"path": path, "id": sent.id, "status": status, "detail": answer.get("detail")}
                print(json.dumps(event), flush=True)
                if status < 300:
                    break
                time.sleep(0.2)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
