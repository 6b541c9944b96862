"""Scores a segmenter against CREATE's own record of what it drew."""

from collections.abc import Iterator
from typing import NamedTuple

import gymnasium as gym
import numpy as np
from scipy.optimize import linear_sum_assignment

from setle_agents.create.coordinates import normalised_to_pixels, units_to_normalised
from setle_encoder.perception.frames import ground_of
from setle_encoder.perception.segments import describe


class Score(NamedTuple):
    """One thing in one frame. `overlap` is intersection over union with its own segment; `error` is in pixels."""

    kind: str
    occluded: bool
    touching: bool
    cut: bool
    in_view: float
    overlap: float
    error: float
    features: np.ndarray | None


def random_frames(level, episodes, seed, **options) -> Iterator[tuple[int, np.ndarray, list]]:
    """The step number, image and sightings of every observation under random play."""
    env = gym.make(f"setle_agents:CreateLevel{level}-v0", **options)
    env.action_space.seed(seed)
    for episode in range(episodes):
        observation, _ = env.reset(seed=seed * 10_000 + episode)
        step, over = 0, False
        yield step, observation["image"], env.unwrapped.ground_truth()
        while not over:
            observation, _, terminated, truncated, _ = env.step(env.action_space.sample())
            step, over = step + 1, terminated or truncated
            yield step, observation["image"], env.unwrapped.ground_truth()


def score(segmenter, image, sightings) -> tuple[list[Score], int]:
    """A score for each visible thing, matched one to one, and the number of segments."""
    found = segmenter.segment(image, ground_of(image))
    sightings = [item for item in sightings if item.visible.any()]
    truth = np.array([item.visible.ravel() for item in sightings], np.float32)
    masks = found.masks(image.shape).reshape(-1, truth.shape[1]).astype(np.float32)
    shared = truth @ masks.T
    overlaps = shared / (truth.sum(axis=1)[:, None] + masks.sum(axis=1) - shared)
    matches = dict(zip(*linear_sum_assignment(overlaps, maximize=True), strict=True))
    features, _ = describe(found.measures, *image.shape[:2])
    inked = truth.any(axis=0).reshape(image.shape[:2])
    scores = []
    for index, item in enumerate(sightings):
        match = matches.get(index)
        centre = normalised_to_pixels(units_to_normalised(tuple(item.thing.position)))
        whole = item.whole
        around = np.pad(whole, 1)
        around = around[:-2, 1:-1] | around[2:, 1:-1] | around[1:-1, :-2] | around[1:-1, 2:]
        scores.append(
            Score(
                item.thing.kind,
                item.occluded,
                bool((around & inked & ~whole).any()),
                bool(whole[[0, -1]].any() or whole[:, [0, -1]].any()),
                float(item.visible.sum() / whole.sum()),
                0.0 if match is None else float(overlaps[index, match]),
                np.inf if match is None else float(np.hypot(*(found.measures[match, :2] - centre))),
                None if match is None else features[match],
            )
        )
    return scores, len(masks)
