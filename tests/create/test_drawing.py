"""Frames, their ground truth, and play scenes."""

import gymnasium as gym
import numpy as np
import pytest

from setle_agents.create import parts
from setle_agents.create.coordinates import normalised_to_pixels, pixels_to_normalised, units_to_normalised
from setle_agents.create.drawing.camera import Camera
from setle_agents.create.levels.builtin import LEVELS
from setle_agents.create.physics.scene import Scene
from setle_agents.create.physics.things import Role
from setle_agents.create.play import Throw
from setle_agents.create.tools import NO_OP, TOOL_TYPES, TOOLS


def tool_frame(tool, position):
    scene = Scene()
    scene.add(tool.part, position, Role.TOOL, tool.id)
    return Camera(scene).frame()


def test_the_image_is_mirrored_and_in_true_colours():
    image = gym.make("setle_agents:CreateLevelPush_Det-v0").reset(seed=0)[0]["image"]
    assert tuple(image[10, 16]) == parts.MARKER_BLUE  # at (67.2, 73.5)
    assert (image[52] == parts.BAR_BLUE).all(axis=1).sum() == 16  # the floor at y = 31.5
    assert len(np.unique(image.reshape(-1, 3), axis=0)) == 5


@pytest.mark.parametrize("level", LEVELS)
def test_ground_truth_accounts_for_every_pixel(level):
    env = gym.make(f"setle_agents:CreateLevel{level}-v0", split="all")
    env.reset(seed=0)
    env.action_space.seed(0)
    for _ in range(6):
        image = env.step(env.action_space.sample())[0]["image"]
        sightings = env.unwrapped.ground_truth()
        assert np.array_equal(sum(seen.visible for seen in sightings), (image != 255).any(axis=2))
        for thing, visible, whole in sightings:
            assert not (visible & ~whole).any()
            assert thing.part.colour is None or (image[visible] == thing.part.colour).all()


def test_a_subgoal_covers_the_target_in_the_frame_that_collects_it_and_then_goes():
    level = {"name": "Drop", "target": [0, 0.9], "goal": [0.8, 0], "target_sec_goals": [[0, 0.8]], "env": []}
    env = gym.make("setle_agents:CreateLevel-v0", level=level)
    env.reset(seed=0)
    for shown in (True, False):
        image = env.step((0, [0, 0]))[0]["image"]
        assert (image == parts.SUBGOAL_GREEN).all(axis=2).any() == shown
        assert env.unwrapped.ground_truth()[0].occluded == shown


def test_a_balls_pixels_give_its_position():
    env = gym.make("setle_agents:CreateLevelMoving-v0")
    for seed in range(20):
        observation, info = env.reset(seed=seed)
        centre = np.argwhere((observation["image"] == parts.TARGET_RED).all(axis=2)).mean(axis=0)
        truth = units_to_normalised(info["positions"]["target"])
        if truth[1] < 0.9:
            assert pixels_to_normalised(centre) == pytest.approx(truth, abs=0.3 / 42)
            assert normalised_to_pixels(truth) == pytest.approx(centre, abs=0.3)


def test_every_tool_shows_and_looks_the_same_anywhere():
    for tool in TOOLS[:NO_OP:3]:
        here, there = tool_frame(tool, (40.1, 40.2)), tool_frame(tool, (47.4, 35.0))
        assert (here != 255).any(axis=2).sum() >= 8, tool
        assert np.array_equal(np.roll(here, (5, -7), axis=(0, 1)), there), tool


def test_a_belt_shows_its_direction():
    left, right = (next(t for t in TOOLS if dict(t.params) == {"length": 6, "vel": v}) for v in (-1, 1))
    assert not np.array_equal(tool_frame(left, (42, 42)), tool_frame(right, (42, 42)))


@pytest.mark.parametrize("far", [-1e300, -1e10, 1e10, 1e300, np.nan])
def test_a_ball_far_outside_paints_nothing(far):
    scene = Scene()
    ball = scene.add(parts.TARGET, (0, 0))
    for position in ((far, 42), (42, far)):
        ball.body.position = position
        assert (Camera(scene).frame() == 255).all()


@pytest.mark.parametrize("kind", TOOL_TYPES[:-1])
def test_a_throw_meets_its_tool_which_can_be_hidden(kind):
    rng = np.random.default_rng(0)
    throw = Throw.random(int(rng.choice([tool.id for tool in TOOLS if tool.type == kind])), rng)
    tick = throw.first_contact()
    ticks = [tick + 10, 0, tick]
    shown, hidden = throw.frames(ticks), throw.frames(ticks, hide_tool=True)
    is_ball = (hidden == parts.TARGET_RED).all(axis=3)
    assert (hidden[~is_ball] == 255).all()
    assert (shown[~is_ball] != 255).any()
    assert is_ball[(shown == parts.TARGET_RED).all(axis=3)].all()
    assert np.array_equal(shown[1], throw.frames([0])[0])


def test_a_throw_can_miss():
    assert Throw(360, aim=(20, 0)).first_contact() is None
