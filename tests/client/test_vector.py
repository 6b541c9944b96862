import contextlib
import functools
from unittest import mock

import gymnasium as gym
import minigrid  # noqa: F401
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from gymnasium.vector.utils import iterate

import setle
from setle import patience
from tests.support.environments import stored, unnamed

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
COUNT = 3
KINDS = {
    "sync": SyncVectorEnv,
    "sync-uncopied": functools.partial(SyncVectorEnv, copy=False),
    "async": functools.partial(AsyncVectorEnv, context="fork"),
    "async-piped": functools.partial(AsyncVectorEnv, context="fork", shared_memory=False),
}


class Wander(gym.Env):
    """Ends at random. Only its last info says whether it went well, and the next reset's says the opposite."""

    observation_space = spaces.Dict(
        {"place": spaces.Box(0, 1, (2,)), "parts": spaces.Tuple([spaces.Discrete(9)])}
    )
    action_space = spaces.Tuple([spaces.Discrete(3), spaces.Box(-1, 1, (1,))])
    won = False

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self._observe(), {"success": not self.won}

    def step(self, action):
        self.steps += 1
        terminated, truncated = self.np_random.random() < 0.35, self.steps == 3
        self.won = self.np_random.random() < 0.5
        info = {"success": self.won} if terminated else {"aside": {"steps": self.steps}}
        return self._observe(), float(action[0]), terminated, truncated, info

    def _observe(self):
        return {"place": self.np_random.random(2, np.float32), "parts": (self.steps,)}


def reading(seen):
    """Shows whether each environment got its own info, and an observation that was not overwritten."""
    params = [*seen.observation["place"], seen.info.get("aside", {}).get("steps", -1)]
    return setle.Step(action=seen.action[0], params=[*params, *seen.action[1]], reward=seen.reward)


def drive(envs, steps=12):
    """Random play. Returns the actions that each environment really took."""
    mode = envs.metadata["autoreset_mode"]
    envs.action_space.seed(0)
    observation, _ = envs.reset(seed=0)
    taken, ended = [[] for _ in range(envs.num_envs)], np.zeros(envs.num_envs, bool)
    for _ in range(steps):
        actions = envs.action_space.sample()
        for index, action in enumerate(iterate(envs.action_space, actions)):
            if not (mode is AutoresetMode.NEXT_STEP and ended[index]):
                taken[index].append(action)
        observation, _, terminated, truncated, infos = envs.step(actions)
        ended = terminated | truncated
        if mode is AutoresetMode.SAME_STEP and ended.any():
            assert all(final in envs.single_observation_space for final in infos["final_obs"][ended])
        if mode is AutoresetMode.DISABLED and ended.any():
            observation, _ = envs.reset(options={"reset_mask": ended})
        assert observation in envs.observation_space
    return taken


def replay(env, seed, actions):
    env.reset(seed=seed)
    for action in actions:
        if any(env.step(action)[2:4]):
            env.reset()


def in_any_order(memory):
    return sorted(unnamed(stored(memory)), key=lambda episode: episode.states[0].features.tobytes())


@pytest.fixture
def other(tmp_path):
    with setle.connect(tmp_path / "memory", "other") as memory:
        yield memory


@pytest.mark.parametrize("mode", AutoresetMode, ids=lambda mode: mode.name)
@pytest.mark.parametrize("kind", KINDS)
def test_it_stores_what_single_wrappers_do(embedded, other, kind, mode):
    inner = KINDS[kind]([Wander] * COUNT, autoreset_mode=mode)
    with contextlib.closing(setle.VectorMemoryWrapper(inner, embedded, read_step=reading)) as envs:
        taken = drive(envs)
    for seed, actions in enumerate(taken):
        replay(setle.MemoryWrapper(Wander(), other, read_step=reading), seed, actions)
    episodes = in_any_order(embedded)
    assert episodes == in_any_order(other)
    assert len({(episode.success, episode.terminated, episode.truncated) for episode in episodes}) >= 3


@pytest.mark.parametrize("mode", AutoresetMode, ids=lambda mode: mode.name)
def test_a_step_makes_one_recall_and_at_most_one_insert(embedded, mode):
    spy = mock.Mock(wraps=embedded)
    inner = SyncVectorEnv([lambda: gym.make("CartPole-v1", max_episode_steps=2)] * COUNT, autoreset_mode=mode)
    envs = setle.VectorMemoryWrapper(inner, spy)
    envs.reset(seed=0)
    for _ in range(2):
        envs.step(np.zeros(COUNT, int))
    assert [call[0] for call in spy.method_calls] == ["recall_all"] * 3 + ["add_all"]
    assert embedded.stats().episodes == COUNT


@pytest.mark.parametrize("open_memory", ["embedded", "http"], indirect=True)
@pytest.mark.parametrize(
    "mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP], ids=lambda mode: mode.name
)
def test_vectors_and_guided_rewards_are_those_of_single_wrappers(memory, mode):
    make = functools.partial(gym.make, "FrozenLake-v1", is_slippery=False)
    replay(setle.MemoryWrapper(make(), memory), 0, [1, 2, 2, 2, 1, 1, 1, 2])
    options = {"store": False, "guidance": 0.1}
    singles = SyncVectorEnv([lambda: setle.MemoryWrapper(make(), memory, **options)] * 2, autoreset_mode=mode)
    batched = setle.VectorMemoryWrapper(SyncVectorEnv([make] * 2, autoreset_mode=mode), memory, **options)
    assert batched.observation_space == singles.observation_space
    np.testing.assert_allclose(*(envs.reset(seed=0)[0]["memory"] for envs in (singles, batched)), atol=1e-5)
    for actions in zip([2, 1, 0, 1, 2, 0], [1, 2, 2, 2, 1, 1], strict=True):
        (want, paid, ended, _, infos), (got, *rest) = (
            envs.step(np.array(actions)) for envs in (singles, batched)
        )
        np.testing.assert_allclose(got["memory"], want["memory"], atol=1e-5)
        np.testing.assert_allclose(rest[0], paid, atol=1e-6)
        for index in np.flatnonzero(ended) if mode is AutoresetMode.SAME_STEP else ():
            finals = rest[-1]["final_obs"][index], infos["final_obs"][index]
            np.testing.assert_allclose(*(final["memory"] for final in finals), atol=1e-5)
    assert memory.stats().episodes == 2


def assert_obeys_cartpole(episodes):
    physics = gym.make("CartPole-v1").unwrapped
    for episode in episodes:
        physics.reset()
        physics.state = episode.states[0].features.astype(float)
        for step, state in zip(episode.steps, episode.states[1:], strict=True):
            np.testing.assert_allclose(physics.step(step.action)[0], state.features, atol=1e-4)


def test_a_native_vector_env_even_when_it_ignores_the_reset_mask(embedded):
    inner = gym.make_vec("CartPole-v1", COUNT, vectorization_mode="vector_entry_point")
    envs = setle.VectorMemoryWrapper(inner, embedded)
    drive(envs, 30)
    envs.reset(options={"reset_mask": np.arange(COUNT) == 0})
    before = embedded.stats().episodes
    for _ in range(12):
        envs.step(np.zeros(COUNT, int))
    episodes = stored(embedded)
    assert len(episodes) == before + COUNT > COUNT
    assert {(episode.task, episode.success) for episode in episodes} == {("CartPole-v1", False)}
    assert_obeys_cartpole(episodes)


@pytest.mark.parametrize("kind", KINDS)
def test_a_reset_just_after_an_ending_joins_no_steps(embedded, kind):
    make = functools.partial(gym.make, "CartPole-v1", max_episode_steps=2)
    with contextlib.closing(setle.VectorMemoryWrapper(KINDS[kind]([make] * 2), embedded)) as envs:
        for steps in (2, 3):
            envs.reset()
            for _ in range(steps):
                envs.step(np.zeros(2, int))
    assert [len(episode.steps) for episode in stored(embedded)] == [2] * 4
    assert_obeys_cartpole(stored(embedded))


@pytest.mark.parametrize("kind", ["sync", "async-piped"])
def test_each_environment_keeps_its_own_task_and_text(embedded, kind):
    tasks = ["MiniGrid-Empty-5x5-v0", "MiniGrid-Empty-6x6-v0"]

    def make(task):
        return gym.wrappers.TransformReward(gym.make(task, max_steps=2), lambda reward: reward)

    inner = KINDS[kind]([functools.partial(make, task) for task in tasks])
    with contextlib.closing(setle.VectorMemoryWrapper(inner, embedded)) as envs:
        drive(envs, 2)
        assert envs.reset()[0]["observation"]["mission"][1] == "get to the green goal square"
    assert [episode.task for episode in stored(embedded)] == tasks


def test_each_environment_has_a_perceiver_of_its_own(embedded):
    class Clock:
        spec = setle.PerceiverSpec("clock")

        def reset(self):
            self.time = 0

        def perceive(self, _):
            self.time += 1
            return setle.State([self.time])

    drive(
        setle.VectorMemoryWrapper(SyncVectorEnv([Wander] * COUNT), embedded, perceiver=Clock(), name="mine")
    )
    for episode in stored(embedded):
        assert [state.features[0] for state in episode.states] == list(range(1, len(episode.states) + 1))
    assert [info.task for info in embedded.tasks.list()] == ["mine"]


def test_more_environments_than_one_call_takes(embedded, monkeypatch):
    monkeypatch.setattr(setle.limits, "MAX_RECALLS", 2)
    inner = SyncVectorEnv([Wander] * COUNT, autoreset_mode=AutoresetMode.SAME_STEP)
    envs = setle.VectorMemoryWrapper(inner, embedded)
    drive(envs, 4)
    assert all(recall.matches for recall in envs.last_recalls)


@pytest.mark.parametrize("then", ["reset", "close"])
@pytest.mark.parametrize("call", ["recall_all", "add_all"])
def test_an_outage_loses_no_episode(embedded, monkeypatch, call, then):
    envs = setle.VectorMemoryWrapper(gym.make_vec("CartPole-v1", COUNT, max_episode_steps=1), embedded)
    envs.reset()
    with monkeypatch.context() as outage:
        outage.setattr(patience, "_LONGEST_OUTAGE_SECONDS", -1)
        outage.setattr(embedded, call, mock.Mock(side_effect=setle.Unavailable("down")))
        with pytest.raises(setle.Unavailable):
            envs.step(np.zeros(COUNT, int))
    getattr(envs, then)()
    assert embedded.stats().episodes == COUNT


@pytest.mark.parametrize("open_memory", ["http"], indirect=True)
def test_episodes_that_are_too_large_together_go_one_by_one(memory, monkeypatch):
    envs = setle.VectorMemoryWrapper(gym.make_vec("Pendulum-v1", COUNT, max_episode_steps=30), memory)
    monkeypatch.setattr(setle.limits, "MAX_BODY_BYTES", 3000)
    drive(envs, 30)
    assert memory.stats().steps == 30 * COUNT


def test_a_refused_episode_does_not_cost_those_that_ended_with_it(embedded):
    def lopsided(seen):
        return setle.Step(action=0, params=[0] * (1 + seen.action), reward=0)

    inner = gym.make_vec("CartPole-v1", COUNT, max_episode_steps=1)
    envs = setle.VectorMemoryWrapper(inner, embedded, read_step=lopsided)
    envs.reset()
    with (
        mock.patch.object(embedded, "recall_all", return_value=envs.last_recalls),
        pytest.raises(setle.SchemaMismatch),
    ):
        envs.step(np.array([0, 1, 0]))
    assert embedded.stats().episodes == 2


def test_misuse_is_named(embedded):
    with pytest.raises(setle.InvalidInput, match="VectorMemoryWrapper"):
        setle.MemoryWrapper(SyncVectorEnv([Wander]), embedded)
    with pytest.raises(setle.InvalidInput, match="MemoryWrapper round each"):
        setle.VectorMemoryWrapper(Wander(), embedded)
    envs = setle.VectorMemoryWrapper(SyncVectorEnv([Wander], autoreset_mode=AutoresetMode.DISABLED), embedded)
    envs.reset(seed=0)
    with pytest.raises(setle.SetleError, match=r"environments \[0\]; reset"):
        [envs.step(envs.action_space.sample()) for _ in range(5)]
    del envs.env.metadata["autoreset_mode"]
    with pytest.raises(setle.InvalidInput, match="autoreset_mode"):
        setle.VectorMemoryWrapper(envs.env, embedded)
