"""Stable-Baselines3's PPO with memory: python ppo_with_memory.py [MINIGRID_ID] [STEPS]"""

import functools
import sys

import gymnasium as gym
from minigrid.wrappers import ImgObsWrapper
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

import setle

task = sys.argv[1] if sys.argv[1:] else "MiniGrid-SimpleCrossingS9N1-v0"
steps = int(sys.argv[2]) if sys.argv[2:] else 40_000

with setle.connect("example-memory", namespace=task) as memory:
    # As a `wrapper_class` it goes outside the Monitor, so the logged returns leave the guidance out.
    with_memory = functools.partial(setle.MemoryWrapper, memory=memory, guidance=0.03)
    envs = VecNormalize(make_vec_env(lambda: ImgObsWrapper(gym.make(task)), 8, wrapper_class=with_memory))
    model = PPO("MultiInputPolicy", envs, n_steps=128, learning_rate=2.5e-4, seed=0, device="cpu", verbose=1)
    model.learn(steps)
    print("episodes stored:", memory.stats().episodes)

    envs.training = False
    envs.env_method("set_wrapper_attr", "store", False)  # recall, but remember nothing new
    mean, spread = evaluate_policy(model, envs, n_eval_episodes=8, deterministic=False)
    print(f"return: {mean:.2f} ± {spread:.2f}")
    print("episodes stored:", memory.stats().episodes)
