"""Small environments, and playing them."""

import gymnasium as gym
import numpy as np
from msgspec.structs import replace

import setle


class Sampled(gym.Env):
    """Three steps of anything; then it terminates, and the next time it is truncated."""

    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space, self.episodes = observation_space, action_space, 0

    def reset(self, *, seed=None, options=None):
        self.steps, self.episodes = 0, self.episodes + 1
        return self.observation_space.sample(), {}

    def step(self, action):
        self.steps += 1
        over, odd = np.bool_(self.steps == 3), np.bool_(self.episodes % 2)
        return self.observation_space.sample(), np.float32(over), over & odd, over & ~odd, {}


def play(env, seed=0):
    observation, _ = env.reset(seed=seed)
    env.action_space.seed(seed)
    seen, over = [observation], False
    while not over:
        observation, _, terminated, truncated, _ = env.step(env.action_space.sample())
        seen.append(observation)
        over = terminated or truncated
    return seen


def stored(memory):
    return [memory.get(summary.id) for summary in setle.all_episodes(memory)]


def unnamed(episodes):
    """Without their random ids, so that they can be compared."""
    return [replace(episode, id="_") for episode in episodes]
