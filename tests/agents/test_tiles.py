import gymnasium as gym
import numpy as np
import pytest
from minigrid.core.constants import COLOR_NAMES
from minigrid.core.grid import Grid
from minigrid.core.world_object import Ball, Box, Door, Goal, Key, Lava, Wall
from minigrid.wrappers import RGBImgPartialObsWrapper

import setle
from setle_agents.environments.minigrid import EgocentricRender
from setle_encoder.perception.tiles import TilePerceiver


def descriptor(thing, carried=False):
    tile = Grid.render_tile(thing, 3 if carried else None, highlight=True, tile_size=8).astype(np.uint8)
    (features,) = TilePerceiver().perceive(tile).objects.features
    return features / np.linalg.norm(features)


def test_every_kind_of_tile_is_a_node_of_its_own():
    portable = [kind(colour) for kind in (Key, Ball, Box) for colour in COLOR_NAMES]
    doors = [
        Door(colour, *state)
        for colour in COLOR_NAMES
        for state in ((True, False), (False, False), (False, True))
    ]
    vectors = [descriptor(thing) for thing in (None, Wall(), Goal(), Lava(), *portable, *doors)]
    vectors += [descriptor(thing, carried=True) for thing in (None, *portable)]
    assert np.triu(np.array(vectors) @ np.array(vectors).T, 1).max() < TilePerceiver().spec.object_threshold
    assert descriptor(Key("red")) @ descriptor(Key("blue")) > descriptor(Key("red")) @ descriptor(Door("red"))


def test_objects_are_exactly_the_visible_cells():
    symbolic = gym.make("MiniGrid-KeyCorridorS3R2-v0")
    pixels = RGBImgPartialObsWrapper(gym.make("MiniGrid-KeyCorridorS3R2-v0"))
    for seed in range(10):
        cells = symbolic.reset(seed=seed)[0]["image"]
        state = TilePerceiver().perceive(pixels.reset(seed=seed)[0]["image"])
        visible = {(x - 3, 6 - y) for x, y in np.argwhere(cells[..., 0] > 0).tolist()}
        assert set(map(tuple, state.objects.positions.tolist())) == visible
        assert state.objects.positions[list(state.local)].tolist() == [[0, 1], [0, 0]]


def test_another_image_is_refused():
    with pytest.raises(setle.InvalidInput, match="8 x 8 tiles"):
        TilePerceiver().perceive(np.zeros((7, 7, 3), np.uint8))


@pytest.mark.parametrize(
    "task", ["MiniGrid-DoorKey-5x5-v0", "MiniGrid-Dynamic-Obstacles-16x16-v0", "BabyAI-PickupLoc-v0"]
)
@pytest.mark.parametrize(("view", "tile_size"), [(7, 8), (5, 4)])
def test_the_quick_render_is_minigrids_own(task, view, tile_size):
    with EgocentricRender(gym.make(task, agent_view_size=view), tile_size=tile_size) as env:
        env.reset(seed=0)
        for action in np.random.default_rng(0).integers(6, size=150):
            observation, _, terminated, truncated, _ = env.step(action)
            assert np.array_equal(observation["image"], env.unwrapped.get_pov_render(tile_size))
            if terminated or truncated:
                env.reset()
