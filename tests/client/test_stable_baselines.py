import contextlib
import functools
import uuid

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from minigrid.wrappers import ImgObsWrapper
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import SubprocVecEnv

import setle
from tests.support.environments import Sampled

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning", "ignore::UserWarning")
NESTED = spaces.Dict(
    {"memory": spaces.Discrete(2), "arm": spaces.Tuple([spaces.Box(0, 1, (2,)), spaces.Text(4)])}
)
ENVIRONMENTS = {
    "Box": lambda: gym.make("CartPole-v1", max_episode_steps=3),
    "Discrete": lambda: gym.make("CliffWalking-v1", max_episode_steps=3),
    "image": lambda: sampled(spaces.Box(0, 255, (36, 40, 3), np.uint8), spaces.Discrete(2)),
    "tiny image": lambda: ImgObsWrapper(gym.make("MiniGrid-Empty-5x5-v0", max_steps=3)),
    "mission": lambda: gym.make("minigrid:MiniGrid-Empty-5x5-v0", max_steps=3),
    "nested": lambda: sampled(NESTED, spaces.MultiDiscrete([2, 2])),
    "continuous": lambda: gym.make("Pendulum-v1", max_episode_steps=3),
}


def sampled(*spaces):
    """The checker wants Python's own numbers."""

    class Plain(Sampled):
        def step(self, action):
            observation, *numbers, info = super().step(action)
            return observation, *(number.item() for number in numbers), info

    return Plain(*spaces)


def workers(memory, start_method=None, environment="Box"):
    options = {"vec_env_cls": SubprocVecEnv, "vec_env_kwargs": {"start_method": start_method}}
    wrap = functools.partial(setle.MemoryWrapper, memory=memory)
    return make_vec_env(ENVIRONMENTS[environment], 2, wrapper_class=wrap, **options if start_method else {})


def trained(envs):
    return PPO("MultiInputPolicy", envs, n_steps=6, batch_size=12, n_epochs=1, seed=0, device="cpu").learn(12)


@pytest.mark.parametrize("environment", ENVIRONMENTS)
def test_ppo_trains_and_evaluates_without_storing(embedded, environment):
    check_env(setle.MemoryWrapper(ENVIRONMENTS[environment](), embedded, store=False))
    envs = workers(embedded, environment=environment)
    model = trained(envs)
    assert embedded.stats().steps == 12
    envs.env_method("set_wrapper_attr", "store", False)
    assert evaluate_policy(model, envs, 2, return_episode_rewards=True)[1] == [3, 3]
    assert embedded.stats().steps == 12
    observation, _ = setle.MemoryWrapper(ENVIRONMENTS[environment](), embedded).reset()
    assert observation["memory"].any()
    assert model.predict(observation)[0] in envs.action_space


def test_an_off_policy_algorithm_keeps_the_vector_in_its_buffer(embedded):
    env = setle.MemoryWrapper(ENVIRONMENTS["continuous"](), embedded)
    model = SAC("MultiInputPolicy", env, buffer_size=9, learning_starts=7, batch_size=4, seed=0).learn(9)
    assert model.replay_buffer.observations["memory"].any(axis=(1, 2)).tolist() == [False] * 3 + [True] * 6


@pytest.mark.parametrize(
    "start_method",
    ["fork", *(pytest.param(name, marks=pytest.mark.slow) for name in ("forkserver", "spawn"))],
)
def test_worker_processes_share_a_server(server_url, start_method):
    with setle.connect(server_url, uuid.uuid4().hex) as memory:
        with contextlib.closing(workers(memory, start_method, "mission")) as envs:
            trained(envs)
            assert envs.reset()["memory"].any(axis=1).all()
        assert memory.stats().steps == 12


def test_worker_processes_that_are_given_a_folder_say_what_to_do(embedded, tmp_path, capfd):
    envs = workers(embedded, "fork")
    with pytest.raises((EOFError, ConnectionError)):
        envs.reset()
    for process in envs.processes:
        process.join()
    assert f"setle serve --memory {tmp_path / 'memory'}" in capfd.readouterr().err
