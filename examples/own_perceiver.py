"""Your own perceiver. Once memory knows objects, what it learnt in one room holds in one it has never seen."""

import gymnasium as gym
import numpy as np
from minigrid.core.actions import Actions
from minigrid.core.constants import OBJECT_TO_IDX

import setle

AHEAD = 3 * 7 + 5  # in MiniGrid's 7 x 7 view, the agent stands at (3, 6) and looks up


class CellPerceiver:
    """Each cell of the view is an object: its kind, one-hot, and its place."""

    spec = setle.PerceiverSpec("cells-1")  # give it a new id whenever its vectors change

    def reset(self) -> None:
        """A perceiver that tracks things from frame to frame would forget them here."""

    def perceive(self, observation: dict) -> setle.State:
        kinds = observation["image"][:, :, 0].ravel()
        objects = setle.Objects(np.eye(len(OBJECT_TO_IDX))[kinds], list(np.ndindex(7, 7)))
        # `local` names the objects that decide what an action does. Evidence is shared wherever they recur.
        return setle.State(kinds / len(OBJECT_TO_IDX), objects, local=(AHEAD,))


with setle.connect("example-memory", namespace="cells") as memory:
    small = setle.MemoryWrapper(gym.make("MiniGrid-Empty-5x5-v0"), memory, perceiver=CellPerceiver())
    small.action_space.seed(0)
    for seed in range(2):
        small.reset(seed=seed)
        while not any(small.step(small.action_space.sample())[2:4]):
            pass

    large = setle.MemoryWrapper(gym.make("MiniGrid-Empty-16x16-v0"), memory, perceiver=CellPerceiver())
    large.reset(seed=0)
    for facing in ("the floor", "a wall"):
        forward = next(item for item in large.last_recall.evidence if item.action == Actions.forward)
        print(
            f"facing {facing}: forward moved {forward.changed / forward.tried:.0%} of the time ({forward.basis})"
        )
        large.step(Actions.forward)
        large.step(Actions.left)
