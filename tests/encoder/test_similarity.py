"""What the untrained encoder must keep of its input, so that an empty install recalls well."""

import numpy as np
import pytest
from msgspec.structs import replace

from setle import Objects, State, Step, Window
from setle_encoder.local import LocalHost
from setle_encoder.set_encoder.batches import encode_batch
from tests.support.encoders import untrained_ref
from tests.support.episodes import random_episode

HOST = LocalHost()


def embed(windows):
    return encode_batch(HOST.load(untrained_ref(), windows), windows)


def cosine(left, right):
    first, second = embed([left, right])
    return first @ second


def windows_of(states, objects, positions):
    steps = [Step(action=0, reward=0.0)] * 3  # the same everywhere, so that they give nothing away
    return [
        Window([State(state, Objects(*rest)) for state, *rest in zip(*window, strict=True)], steps)
        for window in zip(states, objects, positions, strict=True)
    ]


def arrays(rng, draw, count):
    return draw(rng, (count, 4, 32)), draw(rng, (count, 4, 5, 16)), rng.random((count, 4, 5, 2))


DRAWS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "positive": lambda rng, shape: rng.random(shape),
}


@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
def test_a_noisy_copy_finds_its_original_among_thousands_of_well_spread_windows(draw):
    rng = np.random.default_rng(0)
    clean = arrays(rng, draw, 3000)
    noisy = [part[:300] + rng.normal(0, 0.3 * part.std(), part[:300].shape) for part in clean]
    stored, queries = embed(windows_of(*clean)), embed(windows_of(*noisy))
    assert np.mean((queries @ stored.T).argmax(1) == np.arange(300)) >= 0.99
    assert np.median(stored[:300] @ stored[300:].T) < 0.6


def test_the_newer_a_state_the_more_it_weighs():
    rng = np.random.default_rng(0)
    parts, others = (arrays(rng, DRAWS["normal"], 100) for _ in range(2))
    original, kept = embed(windows_of(*parts)), []
    for index in range(4):
        changed = [part.copy() for part in parts]
        for part, other in zip(changed, others, strict=True):
            part[:, index] = other[:, index]
        kept.append((embed(windows_of(*changed)) * original).sum(1).mean())
    assert kept == sorted(kept, reverse=True)
    assert kept[-1] < 0.5 < 0.85 < kept[-2]


def test_grids_that_differ_only_in_their_objects_are_told_apart():
    """The state vector is the same throughout, so everything must come from 49 objects, mostly alike."""
    rng = np.random.default_rng(0)
    tiles, cells = rng.normal(size=(5, 24)), np.array([(x, y) for x in range(-3, 4) for y in range(7)])
    base = np.array([0] * 30 + [1] * 17 + [2, 3])

    def window(kinds):
        states = [State(np.ones(8), Objects(tiles[grid], cells)) for grid in (base, base, base, kinds)]
        return Window(states, [Step(action=0, reward=0.0, participants=(20, 21))] * 3)

    one_changed = [np.where(np.arange(49) == cell, 4, base) for cell in range(49)]
    two_swapped = np.array([*base[:47], 3, 2])
    embeddings = embed([window(kinds) for kinds in (base, two_swapped, *one_changed, rng.permutation(base))])
    similarity = embeddings @ embeddings.T
    assert similarity[0, 1:].max() < 0.9995
    assert similarity[np.triu_indices(len(embeddings), 1)].max() < 0.9999
    assert similarity[0, -1] < similarity[0, 1:-1].min()


def test_the_order_in_which_objects_are_listed_does_not_matter():
    episode = random_episode(0, objects=4)
    states = [
        State(s.features, Objects(s.objects.features[::-1], s.objects.positions[::-1]))
        for s in episode.states
    ]
    assert (
        cosine(episode, Window(states, [replace(step, participants=(3,)) for step in episode.steps]))
        > 1 - 1e-6
    )


@pytest.mark.parametrize(
    "change",
    [
        {"action": 2**63 - 1},
        {"action": -(2**63) + 1},
        {"action": None},
        {"reward": -1.0},
        {"params": [0.9, -0.9]},
        {"params": None},
        {"interaction": np.arange(6)},
        {"interaction": None},
        {"participants": (1,)},
        {"participants": ()},
    ],
    ids=str,
)
def test_every_part_of_a_step_counts(change):
    episode = random_episode(0, steps=2, rich=True)
    changed = Window(episode.states, [episode.steps[0], replace(episode.steps[1], **change)])
    assert 0.8 < cosine(episode, changed) < 0.9999


@pytest.mark.parametrize("steps", [3, 9])
def test_reordering_changes_the_embedding(steps):
    episode = random_episode(0, steps=steps, rich=True)
    (first, second, *later), (one, two, *rest) = episode.states, episode.steps
    assert cosine(episode, Window(episode.states[::-1], episode.steps[::-1])) < 0.9
    assert cosine(episode, Window([second, first, *later], episode.steps)) < 0.9999
    assert cosine(episode, Window(episode.states, [two, one, *rest])) < 0.99999


def test_a_single_number_keeps_its_order():
    values = [-100, -3, -0.5, 0, 0.1, 0.5, 3, 100]
    embeddings = embed([Window([State([value])]) for value in values])
    assert np.all(np.diff(embeddings @ embeddings[0]) < 0)
