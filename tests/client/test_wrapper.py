import functools
import pickle
from unittest import mock

import gymnasium as gym
import minigrid  # noqa: F401
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env

import setle
from setle import patience
from setle.spaces import SpaceActions, SpacePerceiver
from tests.support.environments import Sampled, play, stored

BOX = spaces.Box(-1, 1, (2, 2))
SPACES = [
    BOX,
    spaces.Box(0, 1, (), np.float64),
    spaces.Discrete(3, start=-1),
    spaces.Discrete(10**9),
    spaces.MultiDiscrete([2, 3]),
    spaces.MultiBinary(20),
    spaces.Text(12, min_length=0),
    spaces.Tuple([spaces.Discrete(4), BOX]),
    spaces.Dict({"say": spaces.Text(5), "rest": spaces.Tuple([BOX, spaces.Discrete(2)])}),
]
OBSERVATION_SPACES = [
    spaces.Box(0, 255, (210, 160, 3), np.uint8),
    spaces.Box(0, 1, (210, 160, 3)),
    spaces.Box(0, 255, (4, 84, 84, 3), np.uint8),
    spaces.Dict({"nothing": spaces.Dict(), "own": type("Own", (spaces.Discrete,), {})(3)}),
]


@pytest.mark.parametrize(
    ("observation_space", "action_space"),
    [(space, space) for space in SPACES] + [(space, spaces.Discrete(2)) for space in OBSERVATION_SPACES],
    ids=str,
)
def test_any_space_is_remembered(embedded, observation_space, action_space):
    observation_space.seed(0)
    env = setle.MemoryWrapper(Sampled(observation_space, action_space), embedded)
    first, second = play(env), play(env)
    assert all(observation in env.observation_space for observation in first + second)
    assert not any(observation["memory"].any() for observation in first)
    assert all(observation["memory"].any() for observation in second)
    flags = [(len(e.steps), e.terminated, e.truncated, e.success) for e in stored(embedded)]
    assert flags == [(3, True, False, True), (3, False, True, False)]


def test_steps_are_never_joined_across_a_reset(embedded):
    env = setle.MemoryWrapper(gym.make("CartPole-v1"), embedded)
    env.reset(seed=1)
    env.step(0)
    seen = play(env)
    (episode,) = stored(embedded)
    assert np.array_equal(
        [state.features for state in episode.states], [item["observation"] for item in seen]
    )
    assert (episode.task, episode.terminated, episode.success) == ("CartPole-v1", True, False)
    with pytest.raises(setle.SetleError, match="reset"):
        env.step(0)


def test_minigrid_missions_are_text_fields(embedded):
    env = setle.MemoryWrapper(gym.make("MiniGrid-Fetch-5x5-N2-v0"), embedded, store=False)
    assert play(env)[-1] in env.observation_space
    assert embedded.stats().episodes == 0


def test_the_memory_vector_teaches_a_policy(embedded):
    env = setle.MemoryWrapper(gym.make("FrozenLake-v1", is_slippery=False), embedded)
    for route in ([1, 2], [2, 2, 1, 0], [2, 2, 1, 1, 1, 2]):  # two holes, then the goal
        env.reset()
        for action in route:
            env.step(action)
    observation, over = env.reset()[0], False
    while not over:
        routes = observation["memory"][4:32].reshape(4, 7)[:, 6]
        observation, reward, over, _, _ = env.step(int(routes.argmax()))
    assert reward == 1


def test_joint_actions_get_distinct_ids():
    actions = SpaceActions(spaces.Tuple([spaces.Discrete(2, start=5), spaces.MultiDiscrete([3])]))
    state = setle.State([0.0])
    ids = [
        actions(setle.Transition(0, state, (a, [b]), 0, 0, state, {})).action
        for a in (5, 6)
        for b in range(3)
    ]
    assert ids == list(actions.ids)


def test_a_space_without_a_fixed_size_asks_for_a_perceiver(embedded):
    with pytest.raises(setle.InvalidInput, match="perceiver"):
        setle.MemoryWrapper(Sampled(spaces.Sequence(BOX), BOX), embedded)
    with pytest.raises(setle.InvalidInput, match="read_step"):
        setle.MemoryWrapper(Sampled(BOX, spaces.Sequence(BOX)), embedded)
    env = setle.MemoryWrapper(
        Sampled(BOX, spaces.Sequence(BOX)),
        embedded,
        read_step=lambda seen: setle.Step(action=0, reward=seen.reward),
    )
    play(env)
    assert embedded.stats().steps == 3


def test_an_infinite_reading_is_a_far_one():
    state = SpacePerceiver(spaces.Box(0, np.inf, (2,))).perceive(np.array([1, np.inf], np.float32))
    assert state.features[0] == 1 < 1e30 < state.features[1]


def test_arriving_after_nothing_but_costs_is_a_success_unless_the_user_says_otherwise(embedded):
    for options in ({}, {"is_success": lambda rewards, terminated, info: len(rewards) < 13}):
        env = setle.MemoryWrapper(gym.make("CliffWalking-v1"), embedded, **options)
        env.reset()
        for action in [0, *[1] * 11, 2]:
            env.step(action)
    assert [episode.success for episode in stored(embedded)] == [True, False]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_it_passes_gymnasiums_checker_and_refuses_unknown_options(embedded):
    env = setle.MemoryWrapper(gym.make("CartPole-v1"), embedded, k=2, store=False)
    check_env(env, skip_render_check=True)
    assert gym.make(env.spec).memory is embedded
    with pytest.raises(setle.InvalidInput, match="kk"):
        setle.MemoryWrapper(gym.make("CartPole-v1"), embedded, kk=2)


@pytest.mark.parametrize("then", ["reset", "close"])
@pytest.mark.parametrize("call", ["recall", "add_all"])
def test_an_outage_on_the_last_step_loses_no_episode(embedded, monkeypatch, call, then):
    def down(*_, **__):
        raise setle.Unavailable("down")

    env = setle.MemoryWrapper(Sampled(BOX, spaces.Discrete(2)), embedded)
    env.reset()
    env.step(0)
    env.step(0)
    with monkeypatch.context() as outage:
        outage.setattr(patience, "_LONGEST_OUTAGE_SECONDS", -1)
        outage.setattr(embedded, call, down)
        with pytest.raises(setle.Unavailable):
            env.step(0)
    getattr(env, then)()
    assert [len(episode.steps) for episode in stored(embedded)] == [3]


@pytest.mark.parametrize("task", ["Acrobot-v1", "MountainCar-v0"])
def test_being_cut_off_before_the_costs_add_up_is_no_success(embedded, task):
    play(setle.MemoryWrapper(gym.make(task, max_episode_steps=5), embedded))
    assert [episode.success for episode in stored(embedded)] == [False]


@pytest.mark.parametrize("space", SPACES[:3] + SPACES[4:6] + SPACES[7:8], ids=str)
def test_a_step_gives_back_its_action(space):
    actions, state = SpaceActions(space), setle.State([0.0])
    space.seed(0)
    for action in [space.sample() for _ in range(5)]:
        restored = actions.action_of(actions(setle.Transition(0, state, action, 0, 0, state, {})))
        assert restored in space
        assert np.allclose(spaces.flatten(space, restored), spaces.flatten(space, action))


def test_a_split_observation_still_gives_the_whole_one(embedded):
    make = functools.partial(gym.make, "MiniGrid-Empty-5x5-v0")
    own, _ = make().reset(seed=0)
    split, _ = setle.MemoryWrapper(make(), embedded).reset(seed=0)
    assert set(split) == {"memory", "observation/direction", "observation/image", "observation/mission/words"}
    assert np.array_equal(split["observation/image"], own["image"])
    assert pickle.loads(pickle.dumps(split))["observation"]["mission"] == own["mission"]
    raw = setle.MemoryWrapper(make(), embedded, raw=True)
    assert raw.observation_space["observation"] == make().observation_space
    assert set(raw.reset()[0]) == {"memory", "observation"}


class Counter(gym.Env):
    """Counts to three in one array, and pays what it is told to."""

    observation_space, action_space = spaces.Box(0, 9, (1,)), spaces.Discrete(2)

    def __init__(self, rewards=(0, 0, 0)):
        self.count, self.rewards = np.zeros(1, np.float32), rewards

    def reset(self, *, seed=None, options=None):
        self.count[:] = 0
        return self.count, {}

    def step(self, action):
        self.count += 1
        return self.count, self.rewards[int(self.count[0]) - 1], self.count[0] == 3, False, {}


def test_an_observation_that_is_overwritten_is_read_as_it_was(embedded):
    def both_ends(seen):
        return setle.Step(params=[*seen.observation, *seen.next_observation], reward=0)

    play(setle.MemoryWrapper(Counter(), embedded, read_step=both_ends))
    assert [step.params.tolist() for step in stored(embedded)[0].steps] == [[0, 1], [1, 2], [2, 3]]


@pytest.mark.parametrize(
    ("rewards", "judge"), [((0, np.nan, 0), None), ((0, 0, 0), lambda *_: "well")], ids=["step", "ending"]
)
def test_an_episode_does_not_go_on_after_a_step_that_was_not_recorded(embedded, rewards, judge):
    env = setle.MemoryWrapper(Counter(rewards), embedded, is_success=judge)
    with pytest.raises(setle.InvalidInput):
        play(env)
    with pytest.raises(setle.SetleError, match="reset before stepping"):
        env.step(0)
    assert embedded.stats().episodes == 0


def test_an_episode_that_is_held_up_waits_while_nothing_is_stored(embedded):
    env = setle.MemoryWrapper(Counter(), embedded)
    with mock.patch.object(embedded, "add_all", side_effect=setle.Forbidden("read-only")):
        with pytest.raises(setle.Forbidden):
            play(env)
        env.store = False
        play(env)
    env.store = True
    env.reset()
    assert embedded.stats().episodes == 1


def test_a_pickled_environment_carries_on(embedded):
    images = [spaces.Box(0, 255, (40, 40, 3), np.uint8), spaces.Box(0, 1, (100, 100))]
    space = spaces.Tuple([*SPACES, *images, spaces.Box(-np.inf, np.inf)])
    env = setle.MemoryWrapper(Sampled(space, spaces.Discrete(2)), embedded)
    env.reset()
    env.step(0)
    env = pickle.loads(pickle.dumps(env))
    with env.memory:
        env.step(1)
        env.step(0)
    assert [step.action for step in stored(embedded)[0].steps] == [0, 1, 0]
