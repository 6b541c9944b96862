import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from msgspec.structs import replace

import setle
from setle.summary import RecallSummary
from setle.trail import Trail
from tests.support.environments import stored

LEFT, DOWN, RIGHT, UP = range(4)
TO_THE_GOAL = [RIGHT, RIGHT, DOWN, DOWN, DOWN, RIGHT]


def marks(observation):
    """The rows: advice, best return, best route and already taken."""
    return observation["memory"][-16:].reshape(4, 4)


def lake(memory, *routes, **options):
    env = setle.MemoryWrapper(gym.make("FrozenLake-v1", is_slippery=False), memory, **options)
    for route in routes:
        env.reset()
        for action in route:
            env.step(action)
    return env


def test_the_advice_leads_along_the_best_remembered_way(embedded):
    env = lake(embedded, [LEFT, DOWN, RIGHT], [RIGHT, RIGHT, LEFT, *TO_THE_GOAL[1:]], TO_THE_GOAL)
    observation, _ = env.reset()
    for action in TO_THE_GOAL:
        assert marks(observation).tolist() == [np.eye(4)[action].tolist()] * 3 + [[0] * 4]
        observation, *_ = env.step(action)


def test_the_advice_avoids_what_failed_changed_nothing_or_was_just_tried(embedded):
    env = lake(embedded, [LEFT, UP, DOWN, RIGHT])  # two walls, then a hole
    observation, _ = env.reset()
    assert not marks(observation)[0, [LEFT, UP]].any()
    observation, *_ = env.step(DOWN)
    assert marks(observation)[0, RIGHT] == 0 < marks(observation)[0].sum()
    observation, *_ = env.step(UP)
    assert (marks(observation)[0].argmax(), marks(observation)[3].argmax()) == (RIGHT, DOWN)


def test_guidance_pays_for_following_more_than_usual_and_is_never_stored(embedded):
    env = lake(embedded, TO_THE_GOAL, guidance=0.5)
    env.reset()
    rewards = [env.step(action)[1] for action in (RIGHT, UP, *TO_THE_GOAL[1:])]
    followed_so_far = [1, 1 / 2, 2 / 3, 3 / 4, 4 / 5, 5 / 6, 6 / 7]
    bonus = 0.5 * (np.array([1, 0, 1, 1, 1, 1, 1]) - followed_so_far)
    assert rewards == pytest.approx(bonus + np.eye(7)[-1])
    assert [episode.total_reward for episode in stored(embedded)] == [1, 1]


@pytest.mark.parametrize(
    ("task", "guidance"), [("Pendulum-v1", 0.1), ("CartPole-v1", -1), ("CartPole-v1", np.nan)]
)
def test_guidance_that_cannot_work_is_refused(embedded, task, guidance):
    with pytest.raises(setle.InvalidInput, match="guidance"):
        setle.MemoryWrapper(gym.make(task), embedded, guidance=guidance)


class Aiming(gym.Env):
    """Each step costs the miss of a target that the observation shows. The second param has no effect."""

    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Box(-1, 1, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.target = self.np_random.choice(np.float32([-0.6, 0, 0.6]), 1)
        return self.target, {}

    def step(self, action):
        return self.target, -abs(action[0] - self.target[0]), True, False, {}


def test_the_weighted_mean_aims_well_after_random_play_and_the_spread_shows_what_matters(embedded):
    env = setle.MemoryWrapper(Aiming(), embedded)
    env.reset(seed=0)
    env.action_space.seed(0)
    misses, spreads = [], []
    for _ in range(120):
        observation, _ = env.reset()
        mean, spread = observation["memory"][-4:].reshape(2, 2)
        misses.append(abs(mean[0] - observation["observation"][0]))
        spreads.append(spread)
        env.step(env.action_space.sample())
    assert (
        np.mean(misses[60:]) < 0.1 < 0.35 < np.mean([-episode.total_reward for episode in stored(embedded)])
    )
    aimed, free = np.mean(spreads[60:], axis=0)
    assert 3 * aimed < free


def test_a_late_step_is_not_favoured_for_having_few_costs_left(embedded):
    """The good action comes early in its episodes, and so has the lower return."""
    here, elsewhere = setle.State([0.6]), setle.State([-0.6])
    for time in range(1, 9):
        push = 1.0 if time in (1, 3, 4, 6) else -1.0
        steps = [setle.Step(params=[0, 0], reward=-1) for _ in range(10)]
        steps[time] = setle.Step(params=[push, 0], reward=-1 + 0.2 * push)
        states = [here if index == time else elsewhere for index in range(11)]
        embedded.add(setle.Episode(states, steps, task="t", success=False, terminated=False, truncated=True))
    recall = embedded.recall(setle.Window([elsewhere, here], [steps[0]]), k=200, next_steps=1)
    matches = [match for match in recall.matches if match.next_steps and match.next_steps[0].params[0]]
    vector, _ = RecallSummary(range(0), 2)(replace(recall, matches=matches), Trail(here))
    best, weighted = vector[[4, 6]]
    assert best == -1 < 0.9 < weighted
