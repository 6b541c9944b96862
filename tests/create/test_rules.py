"""Rewards, endings and what each tool does, in scenes small enough to work out."""

import math

import gymnasium as gym
import pytest

from setle_agents.create.play import Throw
from setle_agents.create.tools import NO_OP, TOOLS

WAIT = (NO_OP, [0, 0])


def tool(kind, **params):
    return next(t.id for t in TOOLS if t.type == kind and params.items() <= t.params.items())


PEBBLE = tool("Fixed_Ball", radius=3)


def start(**keys):
    level = {"name": "Test", "target": [0, 0.9], "goal": [0.8, 0.8], "env": [], **keys}
    env = gym.make("setle_agents:CreateLevel-v0", level=level, inventory="all")
    env.reset(seed=0)
    return env


def play(env, *actions):
    """The rewards of these actions and then of waiting for the end, less the base reward, and the last info."""
    rewards, queue = [], list(actions)
    while True:
        _, reward, terminated, truncated, info = env.step(queue.pop(0) if queue else WAIT)
        rewards.append(round(reward - 0.01, 6))
        if terminated or truncated:
            return rewards, info


def test_the_goal_pays_even_if_passed_between_steps_and_charges_for_tools():
    rewards, info = play(start(goal=[0, -0.9]), (PEBBLE, [0.6, 0]), (PEBBLE, [-0.6, 0]))
    assert rewards == [0, 0, 0, 0, 0, 0, 9.8]
    assert info["success"]


def test_a_subgoal_pays_only_when_overlapped_at_the_end_of_a_step():
    # The target is at y = 0.22 after step 4, and -0.62 after step 6 and -1.17 after step 7.
    rewards, _ = play(start(target_sec_goals=[[0, 0.22], [0, -0.9]]))
    assert rewards == [0, 0, 0, 2, 0, 0, 0]


@pytest.mark.parametrize(
    ("position", "placed"),
    [([-0.5, 0.3], False), ([-0.5, 0.31], True), ([0, 0.8], False), ([0.8, 0.7], False), ([0.5, 0.1], False)],
)
def test_a_tool_is_blocked_near_another_or_over_anything(position, placed):
    env = start(target_sec_goals=[[0.5, 0]])
    env.step((PEBBLE, [-0.5, 0]))
    things = len(env.unwrapped.scene.things)
    _, reward, _, _, info = env.step((PEBBLE, position))
    assert (info["placed"], reward) == (placed, 0.01 if placed else 0)
    assert len(env.unwrapped.scene.things) == things + placed


def test_positions_are_clipped():
    env = start()
    env.step((PEBBLE, [-7, -7]))
    assert env.unwrapped.scene.things[-1].position == (0, 0)


def test_the_second_still_step_ends_the_episode():
    rewards, _ = play(start(target=[0, 5 / 42], env=[{"name": "floor", "pos": [0, 0], "elasticity": 0}]))
    assert len(rewards) == 2


@pytest.mark.parametrize(("must_hit", "earned"), [(False, [1, 10]), (True, [])])
def test_the_goal_pays_only_after_arming(must_hit, earned):
    marker = {"name": "marker_ball", "pos": [0.5, 0.9]}
    rewards, _ = play(start(goal=[0, 0.8], lvl_type="marker", marker_must_hit=must_hit, env=[marker]))
    assert rewards[1:3] == (earned or [0, 0])
    assert sum(rewards) == sum(earned)


def test_losing_the_marker_before_arming_ends_the_episode():
    env = gym.make("setle_agents:CreateLevelPush_Det-v0", inventory="all")
    env.reset(seed=0)
    rewards, info = play(env)
    assert len(rewards) == 7
    assert info["positions"]["marker"][1] < 0 < info["positions"]["target"][1]


def test_a_marker_and_a_goal_ball_are_both_noticed():
    stack = [{"name": "marker_ball", "pos": [0, 0.6]}, {"name": "floor", "pos": [0, -0.5]}]
    env = start(
        target=[0, 0.2], goal=[0, -0.38], moving_goal=True, lvl_type="marker", marker_must_hit=True, env=stack
    )
    assert play(env)[1]["success"]


def ball_after(tool_id, ticks, **options):
    throw = Throw(tool_id, **options)
    scene, ball, _ = throw.stage()
    scene.advance(throw.first_contact() + ticks)
    return ball


def test_bouncy_tools_return_more_speed_than_fixed_ones():
    fixed = ball_after(tool("Fixed_Box", elasticity=0.1), 0).body.velocity.y
    bouncy = ball_after(tool("Bouncy_Box", elasticity=1.2), 0).body.velocity.y
    assert 0 < 10 * fixed < bouncy


def test_a_belt_sets_the_velocity():
    assert ball_after(tool("Belt", vel=-3), 3).body.velocity == pytest.approx((-3, -2 / 30))


def test_a_fan_accelerates_along_its_angle():
    assert ball_after(tool("Fan", angle_deg=0, force=60), 9).body.velocity.x == pytest.approx(6 * 10 / 30)


def test_a_cannon_fires_from_its_muzzle():
    ball = ball_after(tool("Cannon", angle_deg=180, force=100), 0)
    assert (*ball.position, ball.body.velocity.x) == pytest.approx((37, 42, -10))


def test_a_bucket_holds_a_ball_from_above_and_stops_one_from_below():
    assert ball_after(tool("Bucket", angle_deg=0, radius=7), 60).position == pytest.approx((42, 42))
    assert not ball_after(tool("Bucket", angle_deg=180, radius=7), 60).caught


def test_a_funnel_passes_a_ball_to_its_spout():
    assert ball_after(tool("Funnel", angle_deg=0, radius=9), 0, aim=(2, 0)).position == pytest.approx(
        (42, 33)
    )


def greatest_tilt(tool_id):
    scene, _, plank = Throw(tool_id, aim=(8, 0)).stage()
    tilts = []
    for _ in range(150):
        scene.advance(1)
        tilts.append(abs(math.degrees(plank.body.angle)))
    return max(tilts)


def test_a_constrained_hinge_stops_near_its_limit():
    # The joints are soft, so a hard hit overshoots a little.
    limited = greatest_tilt(tool("Hinge_Constrained", length=18, max_angle_deg=5))
    assert 5 < limited < 10 < greatest_tilt(tool("Hinge", length=18))


def test_the_goal_pays_once():
    env = start(target=[0, 0], goal=[0, 0], env=[{"name": "trampoline", "pos": [0, -0.5], "elasticity": 1}])
    assert sum(play(env)[0]) == 10
