import shutil

import numpy as np
import pytest
from gymnasium import spaces
from msgspec.structs import replace

import setle
from setle_agents.agent import Situation
from setle_agents.create.env import CreateEnv
from setle_agents.create.physics.scene import GRAVITY, TICK, TICKS_PER_STEP
from setle_agents.create.tools import NO_OP
from setle_agents.environments.catalogue import make_world
from setle_agents.experiments.registry import BUILT_IN
from setle_agents.recall.tools.knowledge import Knowledge
from setle_agents.recall.tools.recalled import recalled_plans
from setle_agents.recall.tools.track import UNSEEN, Track
from setle_agents.registry import make_agent
from setle_agents.running.ablations import ablate
from setle_agents.running.loop import EpisodeLoop
from setle_agents.running.run import RunSettings, run

# The ball falls past a floor, and the goal is far to one side: only a well-placed tool wins.
SLOPE = {
    "name": "Slope",
    "target": [0.5, 0.7],
    "goal": [-0.4, -0.5],
    "rnd": {"target": "[uniform(-0.15, 0.15), 0]", "goal": "[uniform(-0.15, 0.15), 0]"},
    "env": [{"name": "floor", "pos": [-0.4, -0.7]}],
    "max_num_steps": 11,
}


def settings(steps, seed=0, eval_episodes=25, **env_options):
    options = {"level": SLOPE} | env_options
    return RunSettings(
        "setle_agents:CreateLevel-v0", "recall", steps, seed, eval_episodes, env_options=options
    )


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slope")
    with setle.connect(folder) as memory:
        run(settings(2500, eval_episodes=0), memory)
    return folder


@pytest.fixture
def practised(filled, tmp_path):
    with setle.connect(shutil.copytree(filled, tmp_path / "practised")) as memory:
        yield memory


@pytest.mark.parametrize(
    ("changes", "least", "most"),
    [({}, 0.7, 1), ({"ablation": "emptied"}, 0, 0.1), ({"ablation": "shuffled"}, 0, 0.45)],
    ids=["whole", "emptied", "shuffled"],
)
def test_a_new_agent_is_as_good_as_the_memory_it_reads(practised, changes, least, most):
    assert least <= run(replace(settings(0, seed=1), **changes), practised).eval_success <= most
    assert practised.stats().steps == 2500


def test_it_uses_types_of_tool_that_it_never_held(practised):
    assert run(settings(0, seed=1, split="test"), practised).eval_success >= 0.4


def test_it_plays_the_same_over_http(practised, server_url):
    with setle.connect(server_url, "tool-agent") as served:
        served.add_all([practised.get(item.id) for item in practised.episodes(limit=1000).episodes])
        there, here = (run(settings(60, eval_episodes=5), memory) for memory in (served, practised))
    assert (there.curve, there.eval_return) == (here.curve, here.eval_return)
    assert there.eval_success > 0.5


def test_it_recalls_on_every_step(embedded, monkeypatch):
    calls, recall = [], embedded.recall
    monkeypatch.setattr(
        embedded, "recall", lambda window, **options: calls.append(1) or recall(window, **options)
    )
    assert run(settings(40, eval_episodes=0), embedded).env_steps == len(calls)


def test_early_successes_are_counted_apart(practised):
    high = SLOPE | {"target": [0.5, 0.95], "max_num_steps": 30}
    unhurried, hurried = (run(settings(0, level=high, max_episode_steps=most), practised) for most in (31, 9))
    assert unhurried.success_in_9_steps < unhurried.eval_success
    assert 0 < hurried.success_in_9_steps == hurried.eval_success


def test_recall_gives_placements_that_follow_the_scene_and_the_tools_at_hand(practised):
    won = practised.get(practised.episodes(success=True, newest_first=True).episodes[0].id)
    first = won.states[0]
    recall = practised.recall(setle.Window([first], []), success=True, k=1, next_steps=12)
    when, step = next(item for item in enumerate(recall.matches[0].next_steps) if item[1].action != NO_OP)
    shifted = setle.State(
        first.features, setle.Objects(first.objects.features, first.objects.positions + 0.05)
    )
    situation = Situation(None, setle.Window([shifted], []), recall)
    unlike = np.zeros((NO_OP, 1), np.float32)
    at_hand = np.array([1290, step.action + 1])
    assert next(recalled_plans(situation, at_hand, unlike))[when][0] == 1
    unlike[step.action + 1] = 9
    slot, place = next(recalled_plans(situation, at_hand, unlike))[when]
    assert slot == 0
    assert place == pytest.approx(complex(*step.params) * 42 + 2.1 + 2.1j, abs=1.5)
    assert not ablate(practised, "no-matches", None).recall(situation.window).matches


def test_it_learns_gravity_the_spacing_of_tools_and_the_goal(practised):
    knowledge = Knowledge(practised, practised.tasks.list()[0].task, np.random.default_rng(0))
    knowledge.catch_up()
    assert knowledge.affordances.physics.gravity == pytest.approx(
        complex(*GRAVITY) * (TICK * TICKS_PER_STEP) ** 2, abs=0.08
    )
    assert 0.3 * 42 < knowledge.affordances.spacing < 0.33 * 42
    track = Track.of(practised.get(practised.episodes(limit=1).episodes[0].id))
    aim = knowledge.goals.choose(track, np.random.default_rng(0))
    assert [track.colours[index] for index in aim] == [(0xF4, 0x5B, 0x69), (0x7C, 0xFD, 0x2E)]


def test_one_seed_gives_one_run_whatever_the_simulator_reveals(tmp_path, monkeypatch):
    with setle.connect(tmp_path / "first") as memory:
        first = run(settings(250, eval_episodes=2), memory)
    describe = CreateEnv._info
    monkeypatch.setattr(
        CreateEnv, "_info", lambda *args, **named: describe(*args, **named) | {"positions": None}
    )
    monkeypatch.delattr(CreateEnv, "ground_truth")
    with setle.connect(tmp_path / "second") as memory:
        second = run(settings(250, eval_episodes=2), memory)
    assert (first.curve, first.eval_return) == (second.curve, second.eval_return)


@pytest.mark.parametrize(
    "options",
    [
        {"skip_flag": True},
        {"inventory": "all"},
        {"inventory": 1},
        {"inventory": [1700]},
        {"level": SLOPE | {"target": [1.5, 1.5], "goal": [-1.5, 1.5], "env": [], "rnd": {}}},
    ],
    ids=["skip flag", "whole catalogue", "only the no-op", "no no-op", "nothing in sight"],
)
def test_it_plays_with_any_inventory_and_any_scene(embedded, options):
    run(settings(60, eval_episodes=0), embedded)
    assert run(settings(30, eval_episodes=1, **options), embedded).env_steps == 30


def test_tracks_follow_the_balls_and_the_crates(embedded):
    world = make_world("setle_agents:CreateLevelObstacle-v0")
    loop = EpisodeLoop(world, make_agent("random", world, embedded, np.random.default_rng(0)), embedded)
    loop.play(0, learning=True, most_steps=8)
    track = Track.of(embedded.get(embedded.episodes().episodes[0].id))
    game = world.env.unwrapped.game
    followed = np.concatenate([track.seen[-1][track.seen[-1] != UNSEEN], track.places[-1]]) + 42 + 42j
    for thing in game.scene.things:
        if thing.part.form in ("ball", "crate") or thing.tool is not None:
            among = followed if thing.tool is None else track.things["centre"] + 42 + 42j
            assert np.abs(among - complex(*thing.position)).min() < 1.5
    assert track.placed == [thing.tool for thing in game.scene.things if thing.tool is not None]


def test_level_files_are_separate_tasks():
    names = {make_world("setle_agents:CreateLevel-v0", level=SLOPE | {"name": name}).task for name in "AB"}
    assert len(names) == 2


def test_other_hybrid_actions_are_refused(embedded):
    world = make_world("CartPole-v1")
    world.env.action_space = spaces.Tuple([spaces.Discrete(2), spaces.Box(-1, 1, (2,))])
    with pytest.raises(setle.InvalidInput, match="Discrete actions or CREATE's"):
        make_agent("recall", world, embedded, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("name", "runs"),
    [
        ("create", 5),
        ("create-more", 7),
        ("create-ablations", 12),
        ("create-unseen", 6),
        ("create-transfer", 12),
    ],
)
def test_the_built_in_grids_pass_their_checks(name, runs):
    assert len(BUILT_IN[name]().plan()) == runs


@pytest.mark.slow
def test_it_solves_push_with_seen_and_unseen_tools(embedded):
    push = RunSettings("setle_agents:CreateLevelPush-v0", steps=15_000)
    assert run(push, embedded).eval_success > 0.8
    assert run(replace(push, steps=0, env_options={"split": "test"}), embedded).eval_success > 0.45
