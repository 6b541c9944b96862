import gymnasium as gym
import numpy as np
import pytest
from minigrid.envs import DoorKeyEnv
from msgspec.structs import replace

import setle
from setle_agents.environments.catalogue import make_world
from setle_agents.registry import make_agent
from setle_agents.running.loop import EpisodeLoop
from setle_agents.running.run import RunSettings, run


class ScrambledDoorKey(DoorKeyEnv):
    def step(self, action):
        return super().step([5, 2, 6, 1, 3, 0, 4][action])


gym.register("ScrambledDoorKey-v0", ScrambledDoorKey, kwargs={"size": 6})


def settings(task, steps, **fields):
    return RunSettings(f"MiniGrid-{task}-v0", steps=steps, **{"eval_episodes": 10} | fields)


def test_it_solves_doorkey_and_the_memory_is_its_whole_state(tmp_path):
    with setle.connect(tmp_path) as memory:
        learned = run(settings("DoorKey-5x5", 1500, until_solved=True, eval_episodes=0), memory)
        assert learned.solved_at == learned.env_steps == memory.stats().steps < 1500
    with setle.connect(tmp_path) as memory:
        larger = settings("DoorKey-6x6", 0, seed=1, eval_episodes=5)
        assert run(larger, memory).eval_return > 0.93
        assert run(replace(larger, ablation="emptied"), memory).eval_return < 0.9
        assert memory.stats().steps == learned.env_steps


def test_an_agent_at_play_gains_from_what_another_stores(server_url):
    with setle.connect(server_url, "team") as own, setle.connect(server_url, "team") as other:
        world = make_world("MiniGrid-DoorKey-6x6-v0")
        loop = EpisodeLoop(world, make_agent("recall", world, own, np.random.default_rng(0)), own)

        def steps():
            return sum(loop.play(seed, learning=False, most_steps=100).steps for seed in range(3))

        alone = steps()
        run(settings("DoorKey-6x6", 200, seed=1, eval_episodes=0), other)
        assert steps() < alone / 2


def test_evaluation_gives_up_on_an_environment_without_an_end(embedded, monkeypatch, caplog):
    monkeypatch.setattr(setle.limits, "MAX_STEPS", 20)
    assert run(RunSettings("CliffWalking-v1", "random", steps=0), embedded).eval_success == 0
    assert "after 1 episodes" in caplog.text


def test_actions_have_no_built_in_meaning(embedded):
    assert run(RunSettings("ScrambledDoorKey-v0", steps=400, eval_episodes=10), embedded).eval_return > 0.9


@pytest.mark.parametrize(
    ("task", "steps"),
    [
        ("LavaGapS6", 300),
        ("RedBlueDoors-6x6", 600),
        ("MemoryS7", 900),
        ("Dynamic-Obstacles-6x6", 300),
        ("GoToDoor-6x6", 900),
    ],
    ids=["bad endings", "colour and order", "history", "moving obstacles", "instructions"],
)
def test_it_learns_from_failures(embedded, task, steps):
    assert run(settings(task, steps), embedded).eval_success >= 0.9


def test_without_a_grid_it_follows_the_evidence(embedded):
    lake = RunSettings("FrozenLake-v1", steps=800, eval_episodes=3, env_options={"is_slippery": False})
    assert run(lake, embedded).eval_success == 1


def test_one_seed_gives_one_run_in_process_and_over_http(embedded, server_url):
    short = settings("Unlock", 300, seed=3, eval_episodes=0)
    with setle.connect(server_url, "one-seed") as served:
        assert run(short, embedded).curve == run(short, served).curve != []


def test_the_step_budget_is_exact_and_the_cut_episode_is_truncated(embedded):
    result = run(settings("DoorKey-8x8", 25, agent="random", eval_episodes=0), embedded)
    (episode,) = embedded.episodes().episodes
    assert (result.env_steps, result.episodes, result.solved_at) == (25, 0, None)
    assert (episode.steps, episode.terminated, episode.truncated) == (25, False, True)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"env_id": "Nowhere-v0"}, "Nowhere"),
        ({"agent": "clever"}, "one of recall"),
        ({"ablation": "x"}, "emptied"),
    ],
)
def test_unknown_names_are_refused(embedded, fields, message):
    with pytest.raises(setle.InvalidInput, match=message):
        run(replace(settings("Empty-5x5", 1), **fields), embedded)
