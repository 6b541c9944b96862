"""Agreement with the original's catalogue, level files and recordings."""

import json

import gymnasium as gym
import numpy as np
import pytest

from setle_agents.create.levels.builtin import LEVELS
from setle_agents.create.levels.files import load_level
from setle_agents.create.tools import TOOLS
from tests.support.create_reference import random_play, replay, z_scores


@pytest.fixture
def read(reference_data):
    return lambda name: json.loads((reference_data / "create" / name).read_bytes())


def test_catalogue_equals_the_originals(read):
    ours = [{"id": t.id, "type": t.type, "params": dict(t.params), "split": t.split} for t in TOOLS]
    assert ours == read("tools.json")


def test_recorded_episodes_replay(read):
    replays = {trace["id"]: replay(trace) for trace in read("traces.json")}
    differences = {name: r.first_difference for name, r in replays.items() if r.first_difference}
    assert len(differences) <= 0.03 * len(replays), differences
    assert np.mean([r.success_agrees for r in replays.values()]) >= 0.96


@pytest.mark.parametrize("name", LEVELS)
def test_original_level_file_loads_as_our_level(reference_data, name):
    loaded = load_level(reference_data / "create" / "levels" / f"level_{name.lower()}.json")
    for seed in range(3):
        theirs, ours = (vars(level.layout(np.random.default_rng(seed))) for level in (loaded, LEVELS[name]))
        assert leaves(theirs.values()) == pytest.approx(leaves(ours.values()), abs=1e-12)


def leaves(values):
    return [leaf for value in values for leaf in (leaves(value) if isinstance(value, tuple) else [value])]


def test_original_custom_level_plays(reference_data):
    env = gym.make("setle_agents:CreateLevel-v0", level=reference_data / "create/levels/level_custom.json")
    env.reset(seed=0)
    assert set(env.step((0, [0, 0]))[4]["positions"]) == {"target", "marker"}


@pytest.mark.parametrize("episodes", [40, pytest.param(1000, marks=pytest.mark.slow)])
def test_random_play_has_the_originals_means(read, episodes):
    for config in read("random_policy.json")["configs"].values():
        for level, reference in config["levels"].items():
            ours = random_play(level, config["settings"]["inventory_size"], episodes, seed=0)
            scores = z_scores(ours, reference)
            longest = list(reference)[-1]
            # Returns hang on rare successes, so a small sample can only speak for lengths.
            checked = scores.values() if episodes >= 1000 else [scores[longest, "length"]]
            assert max(map(abs, checked)) < 4, (level, scores)
