import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import setle
from setle.spaces import SpaceActions, SpacePerceiver
from setle_agents.environments.world import World
from setle_agents.registry import make_agent
from setle_agents.running.loop import EpisodeLoop


@pytest.mark.parametrize(
    ("space", "held", "stored"),
    [
        (spaces.Discrete(3), 1, None),
        (spaces.Box(0, 1, (2,)), np.ones(2, np.float32), None),
        (spaces.MultiDiscrete([3, 3]), np.array([2, 1]), (2, 1)),
    ],
)
def test_only_a_list_of_ids_is_stored_as_an_inventory(embedded, space, held, stored):
    seen = spaces.Dict({"inventory": space})
    env = gym.wrappers.TransformObservation(gym.make("CartPole-v1"), lambda _: {"inventory": held}, seen)
    world = World("task", env, SpacePerceiver(seen), SpaceActions(env.action_space), None)
    agent = make_agent("random", world, embedded, np.random.default_rng(0))
    EpisodeLoop(world, agent, embedded).play(0, learning=True, most_steps=3)
    assert [embedded.get(item.id).inventory for item in setle.all_episodes(embedded)] == [stored]
