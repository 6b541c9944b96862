"""Small tasks for the DQN agents, and an agent in its loop."""

import gymnasium as gym
import numpy as np
import torch

from setle import Window
from setle_agents.agent import Situation
from setle_agents.environments.catalogue import make_world
from setle_agents.registry import make_agent
from setle_agents.running.loop import EpisodeLoop

torch.set_num_threads(1)

CUE, AIM, TREADMILL = (f"{__name__}:{name}-v0" for name in ("Cue", "Aim", "Treadmill"))
PUSH, DOOR_KEY = "CreateLevelPush-v0", "MiniGrid-DoorKey-5x5-v0"
# Learns from the first steps on, in small batches.
EAGER = {"learning_starts": 4, "train_every": 2, "batch_size": 8, "epsilon_start": 0.5, "replay_size": 256}


class Cue(gym.Env):
    """A light shows which of three actions opens a door, and a step later the door pays."""

    action_space = gym.spaces.Discrete(3, start=-1)
    observation_space = gym.spaces.Box(0, 1, (4,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._shown = int(self.np_random.integers(2))
        return np.eye(4, dtype=np.float32)[self._shown], {}

    def step(self, action):
        if self._shown > 1:
            return np.zeros(4, np.float32), float(self._shown == 2), True, False, {}
        self._shown = 2 if action == 2 * self._shown - 1 else 3
        return np.eye(4, dtype=np.float32)[self._shown], 0.0, False, False, {}


class Aim(Cue):
    """The light shows which tool pays, and where."""

    action_space = gym.spaces.Tuple([gym.spaces.Discrete(2), gym.spaces.Box(0, 10, (2,))])
    spots = np.array([[2, 7], [8, 3]])

    def step(self, action):
        tool, position = action
        hit = tool == self._shown and np.abs(position - self.spots[self._shown]).max() < 2
        return np.zeros(4, np.float32), float(hit), True, False, {}


class Treadmill(gym.Env):
    """Every step pays 1 and ends the episode, in one way or the other."""

    action_space = gym.spaces.Discrete(1)
    observation_space = gym.spaces.Box(0, 1, (1,))

    def __init__(self, terminates):
        self._terminates = terminates

    def reset(self, *, seed=None, options=None):
        return np.ones(1, np.float32), {}

    def step(self, action):
        return np.ones(1, np.float32), 1.0, self._terminates, not self._terminates, {}


for task in (Cue, Aim, Treadmill):
    gym.register(f"{task.__name__}-v0", task)


class Rig:
    def __init__(self, memory, env_id, regime, env_options=None, **options):
        self.world = make_world(env_id, **env_options or {})
        self.agent = make_agent(regime, self.world, memory, np.random.default_rng(0), EAGER | options)
        self.loop = EpisodeLoop(self.world, self.agent, memory)
        first, _ = self.world.env.reset(seed=0)
        self.agent.begin(first, learning=False)
        self.agent.act(Situation(first, Window([self.world.perceiver.perceive(first)]), None))  # builds it
        self.network = self.agent.learner.online

    def play(self, episodes, steps=5, learning=True):
        return [self.loop.play(seed, learning=learning, most_steps=steps) for seed in range(episodes)]

    def batch(self, count=16):
        return self.agent.transitions(self.agent.replay.sample(np.random.default_rng(1), count))
