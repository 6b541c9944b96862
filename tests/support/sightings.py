"""Scores a segmenter against each simulator's own record of what it drew."""

from collections import Counter, defaultdict
from typing import NamedTuple

import gymnasium as gym
import numpy as np
from scipy.optimize import linear_sum_assignment

from setle_agents.create.coordinates import normalised_to_pixels, units_to_normalised
from setle_agents.create.drawing.camera import Sighting
from setle_agents.environments.catalogue import make_world
from setle_encoder.perception.components.segmenter import ComponentSegmenter
from setle_encoder.perception.frames import ground_of
from setle_encoder.perception.segments import SAME_OBJECT, describe

TILE = 8


class Score(NamedTuple):
    """One thing in one frame. It is `found` if a segment of its own overlaps it by half their union or more."""

    seen: Sighting
    found: bool
    pixels_off: float
    features: np.ndarray | None

    @property
    def in_full_view(self):
        whole = self.seen.whole
        return not (self.seen.occluded or whole[[0, -1]].any() or whole[:, [0, -1]].any())


def random_frames(level, episodes, seed, **options):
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


def score(segments, image, sightings):
    """A score for each visible thing, matched one to one."""
    sightings = [item for item in sightings if item.visible.any()]
    truth = np.array([item.visible.ravel() for item in sightings], np.float32)
    masks = segments.masks(image.shape).reshape(-1, truth.shape[1]).astype(np.float32)
    shared = truth @ masks.T
    overlaps = shared / (truth.sum(axis=1)[:, None] + masks.sum(axis=1) - shared)
    matches = dict(zip(*linear_sum_assignment(overlaps, maximize=True), strict=True))
    features, _ = describe(segments.measures, *image.shape[:2])
    scores = []
    for index, item in enumerate(sightings):
        if (match := matches.get(index)) is None or overlaps[index, match] < 0.5:
            scores.append(Score(item, False, np.inf, None))
            continue
        centre = normalised_to_pixels(units_to_normalised(tuple(item.thing.position)))
        scores.append(Score(item, True, np.hypot(*(segments.measures[match, :2] - centre)), features[match]))
    return scores


def score_components(frames):
    """The scores of all that `random_frames` shows, and the number of segments."""
    segmenter, scores, count = ComponentSegmenter(), [], 0
    for step, image, sightings in frames:
        if not step:
            segmenter.reset()
        segments = segmenter.segment(image, ground_of(image))
        scores += score(segments, image, sightings)
        count += len(segments.measures)
    return scores, count


def steadiness(scores):
    """The share of full views in which a part has its usual node, sharing nodes by SETLE eq. 7-8."""
    nodes, used = np.zeros((0, 16), np.float32), defaultdict(Counter)
    for item in (item for item in scores if item.found):
        unit = item.features / np.linalg.norm(item.features)
        if not (nodes @ unit >= SAME_OBJECT).any():
            nodes = np.vstack([nodes, unit])
        if item.in_full_view:
            used[item.seen.thing.part][(nodes @ unit).argmax()] += 1
    return sum(max(counts.values()) for counts in used.values()) / sum(map(Counter.total, used.values()))


def score_minigrid(env_id, seeds):
    """Over first frames: the things other than walls, how many have a segment on their tile, and all segments."""
    env, things, found, count = make_world(env_id, "components").env, 0, 0, 0
    for seed in seeds:
        image, state = env.reset(seed=seed)[0]["image"].copy(), env.unwrapped
        cells = enumerate(state.grid.grid)
        tiles = {divmod(index, state.width) for index, cell in cells if cell and cell.type != "wall"}
        tiles.add(tuple(state.agent_pos)[::-1])
        segments, held = ComponentSegmenter().segment(image, ground_of(image)), set()
        for index in range(len(segments.measures)):
            shares = Counter(map(tuple, (segments.pixels(index) // TILE).tolist()))
            held |= {tile for tile, pixels in shares.items() if pixels >= 0.8 * shares.total()}
        things, found, count = things + len(tiles), found + len(tiles & held), count + len(segments.measures)
    return things, found, count
