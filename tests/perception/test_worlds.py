import gymnasium as gym
import pytest

from setle import InvalidInput
from setle_agents.environments.catalogue import make_world
from tests.support.vision import keys_of_every_colour

EMPTY = "MiniGrid-Empty-5x5-v0"


class Keys(gym.Env):
    action_space = gym.spaces.Discrete(2)
    observation_space = gym.spaces.Dict(image=gym.spaces.Box(0, 255, keys_of_every_colour().shape, "uint8"))

    def reset(self, *, seed=None, options=None):
        return {"image": keys_of_every_colour()}, {}


def first_state(world):
    return world.perceiver.perceive(world.env.reset(seed=0)[0])


@pytest.mark.parametrize("tile_size", [4, 16])
def test_minigrid_is_drawn_at_the_tile_size_that_is_read(tile_size):
    usual, state = (
        first_state(make_world(EMPTY)),
        first_state(make_world(EMPTY, None, {"tile_size": tile_size})),
    )
    assert state.objects.positions.tolist() == usual.objects.positions.tolist()


@pytest.mark.parametrize("tile_size", ["big", 8.0, 0, 6, 2**20])
def test_a_bad_tile_size_is_refused(tile_size):
    with pytest.raises(InvalidInput, match="`tile_size` must be"):
        make_world(EMPTY, None, {"tile_size": tile_size})


def test_an_image_perceiver_finds_the_image_of_any_dict_observation(monkeypatch):
    monkeypatch.setitem(gym.registry, "Keys-v0", gym.envs.registration.EnvSpec("Keys-v0", Keys))
    assert len(first_state(make_world("Keys-v0", "components")).objects) == 6


@pytest.mark.parametrize(
    ("env_id", "options", "cause"),
    [
        (EMPTY, {"agent_view_size": 4}, "AssertionError: assert agent_view_size % 2"),
        (EMPTY, {"max_episode_steps": 0}, "max_episode_steps"),
        (EMPTY, {"perceiver": "tiles"}, "unexpected keyword argument 'perceiver'"),
        ("FrozenLake-v1", {"map_name": "9x9"}, "KeyError: '9x9'"),
    ],
)
def test_whatever_an_environment_raises_at_its_options_is_a_clear_error(env_id, options, cause):
    with pytest.raises(InvalidInput, match=f"Cannot make the environment '{env_id}': .*{cause}"):
        make_world(env_id, **options)
