"""The Gymnasium surface: spaces, options, seeds, wrappers and bad input."""

import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

from setle.errors import InvalidInput
from setle_agents.create.levels.builtin import LEVELS
from setle_agents.create.tools import NO_OP, SPLITS, TOOL_FEATURES, TOOL_TYPES, TOOL_VECTORS, TOOLS

PUSH = "setle_agents:CreateLevelPush-v0"
CUSTOM = "setle_agents:CreateLevel-v0"
# The target bounces for ever, so only the step limit ends an episode.
ENDLESS = {
    "name": "Endless",
    "target": [0, 0.5],
    "goal": [0.8, 0.8],
    "max_num_steps": 5,
    "env": [{"name": "trampoline", "pos": [0, -0.5], "elasticity": 1}],
}


def rollout(env, seed, steps=40):
    env.action_space.seed(seed)
    results = [env.reset(seed=seed)]
    for _ in range(steps):
        results.append(env.step(env.action_space.sample()))
        if any(results[-1][2:4]):
            results.append(env.reset())
    return tuple(results)


def inventory(seed=0, **options):
    return gym.make(PUSH, **options).reset(seed=seed)[0]["inventory"].tolist()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((f"setle_agents:CreateLevel{level}-v0", {}) for level in LEVELS),
        ("setle_agents:CreateLevelPush_Det-v0", {"inventory": "all", "render_mode": "rgb_array"}),
        ("setle_agents:CreateLevelPush_Rnd-v0", {"skip_flag": True, "task_id": 3}),
        (CUSTOM, {"level": ENDLESS}),
    ],
)
def test_passes_gymnasiums_checker_without_warnings(name, options):
    check_env(gym.make(name, render_size=64, **options).unwrapped)


@pytest.mark.parametrize("level", LEVELS)
def test_one_seed_gives_one_run_whether_or_not_it_is_filmed(level):
    name = f"setle_agents:CreateLevel{level}-v0"
    env, filmed = gym.make(name, split="all"), gym.make(name, split="all", render_mode="rgb_array")
    assert data_equivalence(rollout(env, 1), rollout(filmed, 1), exact=True)
    assert not np.array_equal(*(env.reset(seed=seed)[0]["image"] for seed in (1, 2)))
    assert env.spec.max_episode_steps == LEVELS[level].max_steps


def test_registering_loads_no_simulator():
    code = "import sys, setle_agents; assert not {'pymunk', 'numba', 'setle'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_det_levels_keep_their_layout_but_not_their_inventory():
    env = gym.make("setle_agents:CreateLevelPush_Det-v0")
    first, second = env.reset(seed=0)[0], env.reset()[0]
    assert np.array_equal(first["image"], second["image"])
    assert not np.array_equal(first["inventory"], second["inventory"])


def test_a_fixed_task_keeps_its_layout_until_released():
    env = gym.make(PUSH, task_id=7)
    image = env.reset(seed=0)[0]["image"]
    assert np.array_equal(image, env.reset()[0]["image"])
    assert np.array_equal(image, gym.make(PUSH, task_id=7).reset(seed=1)[0]["image"])
    env.unwrapped.set_task_id(None)
    assert not np.array_equal(image, env.reset()[0]["image"])


@pytest.mark.parametrize("split", SPLITS)
def test_inventories_come_from_their_split(split):
    first, *others = inventory(split=split)
    assert first == NO_OP
    assert len(set(others) & set(SPLITS[split])) == 39
    assert inventory(split=split, inventory="split") == [NO_OP, *SPLITS[split]]


def test_other_inventories():
    assert inventory(inventory="all") == list(range(2366))
    assert inventory(inventory=[5, NO_OP, 9]) == inventory(inventory=np.array([5, NO_OP, 9])) == [5, NO_OP, 9]
    assert len(set(inventory(inventory=5, skip_flag=True)) - {NO_OP}) == 5


def test_the_skip_flag_replaces_the_no_op():
    env = gym.make(PUSH, skip_flag=True, inventory=[360])
    env.reset(seed=0)
    assert env.step((0, [-0.8, 0.8], True))[4]["tool"] == NO_OP
    info = env.step((0, [-0.8, 0.8], 0))[4]
    assert (info["placed"], info["tool"]) == (True, 360)


@pytest.mark.parametrize(("limit", "steps"), [(None, 6), (3, 3), (20, 20)])
def test_the_callers_step_limit_wins_over_the_files(limit, steps):
    env = gym.make(CUSTOM, level=ENDLESS, max_episode_steps=limit)
    for each in (env, gym.make(env.spec)):
        each.reset(seed=0)
        endings = [each.step((0, [0, 0]))[2:4] for _ in range(steps)]
        assert endings == [(False, False)] * (steps - 1) + [(False, True)]


@pytest.mark.parametrize(("name", "options"), [(PUSH, {}), (CUSTOM, {"level": ENDLESS})])
def test_sync_and_async_vector_envs_agree(name, options):
    runs = []
    for mode in ("sync", "async"):
        envs = gym.make_vec(name, 2, vectorization_mode=mode, **options)
        envs.action_space.seed(0)
        envs.reset(seed=0)
        runs.append(tuple(envs.step(envs.action_space.sample()) for _ in range(35)))
        envs.close()
    assert data_equivalence(*runs, exact=True)
    assert runs[0][0][4]["positions"]["target"].shape == (2, 2)
    assert any((step[2] | step[3]).any() for step in runs[0])


def test_records_a_video(tmp_path):
    env = gym.make(CUSTOM, level=ENDLESS, render_mode="rgb_array", render_size=168)
    with gym.wrappers.RecordVideo(env, str(tmp_path / "videos")) as recorder:
        rollout(recorder, seed=0, steps=3)
        assert recorder.render().shape == (168, 168, 3)
    assert (tmp_path / "videos" / "rl-video-episode-0.mp4").stat().st_size > 1000


@pytest.mark.parametrize(
    ("action", "named"),
    [
        ((40, [0, 0]), "slot"),
        ((-1, [0, 0]), "slot"),
        ((1.5, [0, 0]), "slot"),
        ((1, [np.nan, 0]), "x"),
        ((0, [0, np.inf]), "y"),
        ((1, "ab"), "x"),
        ((1, [0, 0, 0]), "action"),
        ((1, [0, 0], 1), "action"),
        ([1, 0, 0], "action"),
        (None, "action"),
    ],
)
def test_a_bad_action_is_refused_and_changes_nothing(action, named):
    env = gym.make(PUSH).unwrapped
    env.reset(seed=0)
    with pytest.raises(InvalidInput, match=f"`{named}`"):
        env.step(action)
    assert env.scene.tick == 0


@pytest.mark.parametrize(
    "options",
    [
        {"inventory": 0},
        {"inventory": 940},
        {"inventory": []},
        {"inventory": [2366]},
        {"inventory": "some"},
        {"inventory": np.array(5.5)},
        {"split": "held_out"},
        {"task_id": -1},
        {"skip_flag": "no"},
        {"render_size": 10**6},
        {"level": None},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(InvalidInput, match=f"`{next(iter(options))}`"):
        gym.make(PUSH, **options)


def test_tool_descriptions_tell_every_tool_apart():
    assert {name: len(ids) for name, ids in SPLITS.items()} == {
        "train": 938,
        "validation": 400,
        "test": 399,
        "all": 2365,
    }
    assert len(TOOL_TYPES) == 23
    assert np.unique(TOOL_VECTORS, axis=0).shape == (2366, len(TOOL_FEATURES))
    assert np.abs(TOOL_VECTORS).max() <= 1
    assert pickle.loads(pickle.dumps(TOOLS[7])) is TOOLS[7]  # so that tools can travel to worker processes
