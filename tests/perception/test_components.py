import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from minigrid.core.world_object import Ball, Box, Door, Key

from setle import InvalidInput
from setle_agents.create.levels.builtin import LEVELS
from setle_agents.create.parts import TARGET
from setle_encoder.perception.components.segmenter import ComponentSegmenter
from setle_encoder.perception.frames import ground_of
from setle_encoder.perception.registry import make_perceiver
from setle_encoder.perception.segments import SAME_OBJECT, Look
from tests.support.sightings import random_frames, score_components, score_minigrid, steadiness
from tests.support.vision import cosines, grid_with, keys_of_every_colour

RED, BLUE = (220, 30, 40), (20, 60, 200)


@pytest.fixture(scope="module")
def scores():
    played = (random_frames(level, 4, seed=11, split="all", max_episode_steps=12) for level in LEVELS)
    return [item for frames in played for item in score_components(frames)[0]]


def blank():
    return np.full((84, 84, 3), 255, np.uint8)


def with_disc(row, column, radius=4):
    frame = blank()
    rows, columns = np.indices(frame.shape[:2])
    frame[np.hypot(rows - row, columns - column) <= radius] = RED
    return frame


def test_finds_unoccluded_objects_in_every_level(scores):
    assert np.mean([item.found for item in scores if not item.seen.occluded]) >= 0.95


def test_balls_are_placed_to_a_fraction_of_a_pixel(scores):
    balls = [item for item in scores if item.seen.thing.kind in ("target", "marker") and item.in_full_view]
    assert np.percentile([item.pixels_off for item in balls], 95) < 0.4


def test_an_object_keeps_its_node_across_episodes(scores):
    assert steadiness(scores) >= 0.95
    targets = [item.features for item in scores if item.seen.thing.part == TARGET and item.in_full_view]
    assert np.mean(cosines(np.array(targets)) >= SAME_OBJECT) >= 0.98


def test_a_descriptor_says_colour_shape_and_place():
    frame = blank()
    frame[10:12, 42:62] = BLUE
    (bar,) = make_perceiver("components").perceive(frame).objects
    look = Look.of(bar.features)
    assert look.colour == BLUE
    assert (look.length, look.width, look.angle, look.fill) == pytest.approx((20, 2, 0, 1), abs=1e-3)
    assert bar.position == pytest.approx((52 / 42 - 1, 1 - 11 / 42))


def test_a_half_covered_ball_keeps_its_descriptor_and_centre_until_reset():
    perceiver, covered = make_perceiver("components"), with_disc(40.3, 40.2)
    covered[30:50, 41:60] = BLUE
    (whole,) = perceiver.perceive(with_disc(40.3, 40.2)).objects

    def ball():
        return next(
            item for item in perceiver.perceive(covered).objects if Look.of(item.features).colour == RED
        )

    assert np.array_equal(ball().features, whole.features)
    assert ball().position == pytest.approx(whole.position, abs=0.5 / 42)
    perceiver.reset()
    assert not np.array_equal(ball().features, whole.features)


@pytest.mark.parametrize(
    "level", ["DoorKey-8x8", "Fetch-8x8-N3", "LavaCrossingS9N1", "Dynamic-Obstacles-8x8"]
)
def test_finds_exactly_the_things_in_a_minigrid_render(level):
    things, found, segments = score_minigrid(f"MiniGrid-{level}-v0", range(10))
    assert things == found == segments


def test_a_door_is_not_joined_to_walls_too_short_to_be_scenery():
    frame = np.zeros((200, 200, 3), np.uint8)
    frame[40:96, 80:88] = 100
    frame[64:72, 80:88] = grid_with(Door("red"))[8:16, 8:16]
    looks = [Look.of(item.features) for item in make_perceiver("components").perceive(frame).objects]
    assert sum(look.colour[0] > 100 and look.length < 12 for look in looks) == 1


@pytest.mark.parametrize(
    ("frame", "count"),
    [(keys_of_every_colour(), 6), (grid_with(Key("red"), Ball("red"), Box("red"), Door("red")), 4)],
)
def test_colour_or_shape_alone_makes_another_object(frame, count):
    objects = make_perceiver("components").perceive(frame).objects
    assert len(objects) == count
    assert cosines(objects.features).max() < SAME_OBJECT


@given(
    arrays(
        np.uint8,
        st.tuples(st.integers(1, 16), st.integers(1, 16), st.just(3)),
        elements=st.sampled_from([0, 90, 255]),
    ),
    st.integers(1, 6),
)
def test_any_picture_gives_disjoint_segments_inside_it(picture, zoom):
    frame = picture.repeat(zoom, axis=0).repeat(zoom, axis=1)
    segmenter = ComponentSegmenter()
    for _ in range(2):  # the second time with the discs that it remembers
        found = segmenter.segment(frame, ground_of(frame))
        assert np.isfinite(found.measures).all()
        assert found.masks(frame.shape).sum(axis=0).max() <= 1


def test_a_crowded_frame_keeps_its_largest_objects():
    frame = blank()
    for row, length in enumerate((5, 20, 9, 14)):
        frame[10 * row, :length] = BLUE
    objects = make_perceiver("components", max_objects=2).perceive(frame).objects
    assert [round(Look.of(item.features).length) for item in objects] == [20, 14]


def test_an_empty_frame_has_no_objects():
    assert not make_perceiver("components").perceive(blank()).objects


@pytest.mark.parametrize(
    "observation",
    [None, {"image": blank()}, blank() / 255, blank()[..., 0], blank()[:0], np.zeros((5000, 1, 3), np.uint8)],
)
def test_refuses_what_is_no_image(observation):
    with pytest.raises(InvalidInput, match="uint8 RGB image"):
        make_perceiver("components").perceive(observation)
