"""A tiny task for experiments, which workers reach as `tests.support.experiment_envs:Lever-v0`."""

import os
import signal
import time
from pathlib import Path

import gymnasium as gym
import numpy as np

LEVER = f"{__name__}:Lever-v0"


class Lever(gym.Env):
    """Episodes of one step, where one of four actions pays. `trouble` strikes at the fifth step of a run."""

    action_space = gym.spaces.Discrete(4)
    observation_space = gym.spaces.Box(0, 1, (2,))

    def __init__(self, trouble=None, gate=None):
        assert trouble in (None, "raise", "crash", "wait", "talk"), "no such trouble"
        self._trouble, self._gate, self._steps = trouble, gate, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.array([1, 0], np.float32), {}

    def step(self, action):
        self._steps += 1
        if self._steps == 5:
            self._make_trouble()
        return np.array([0, 1], np.float32), float(action == 2), True, False, {}

    def _make_trouble(self):
        match self._trouble:
            case "raise":
                raise RuntimeError("the lever broke")
            case "crash":
                os.kill(os.getpid(), signal.SIGKILL)
            case "talk":
                print("threads:", os.environ["OPENBLAS_NUM_THREADS"], "home:", Path.home())
            case "wait":
                Path(self._gate, f"waiting-{os.getpid()}").touch()
                while not Path(self._gate, "open").exists():
                    time.sleep(0.02)


gym.register("Lever-v0", Lever, reward_threshold=0.8)
