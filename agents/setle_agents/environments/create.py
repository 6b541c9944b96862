"""CREATE, seen as pixels."""

import functools
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from setle import State, Step, checks
from setle.checks import Array
from setle.perception import Transition
from setle_agents.create.coordinates import HALF
from setle_agents.create.tools import NO_OP
from setle_agents.environments.scenes import SceneField
from setle_agents.environments.world import Goal, World

_LEAST_MOVE = 0.25 / HALF  # a quarter of a pixel


def create_world(
    task: str, env: gym.Env[Any, Any], perceiver: str | None, options: Mapping[str, Any]
) -> World:
    seen = Unmirrored(perceiver or "components", options)
    if len(embeddings := seen.interactions.embeddings) != NO_OP:
        raise checks.refuse("interactions", f"an embedding for each of {NO_OP} tools", len(embeddings))
    if task == "CreateLevel-v0":  # one id for every level file
        task = f"{task}/{env.get_wrapper_attr('level').name}"
    read, goal = functools.partial(read_placement, embeddings), Goal(0.8, by_success=True)
    return World(task, env, seen, read, goal, interaction_size=embeddings.shape[1])


class Unmirrored(SceneField):
    """CREATE's image is mirrored. This turns it back, so that an object's position is in the frame of actions.

    That is x and y from -1 to 1, with y up: a tool placed at (x, y) is then seen at about (x, y).
    """

    def perceive(self, observation: Any) -> State:
        image = observation["image"]
        # Several times faster than copying a reversed view, whose innermost runs are only 3 bytes long.
        return super().perceive({"image": image.take(np.arange(image.shape[1])[::-1], axis=1)})


def read_placement(interactions: Array, transition: Transition) -> Step:
    """The action is the tool's catalogue id, and `params` is where it was put.

    A step that adds no tool, because it is the no-op or the place is taken, has no interaction.
    """
    tool = transition.info["tool"]
    return Step(
        action=tool,
        params=np.clip(transition.action[1], -1, 1),
        reward=transition.reward,
        interaction=interactions[tool] if transition.info["placed"] else None,
        participants=moved(transition.state, transition.next_state),
    )


def moved(before: State, after: State) -> tuple[int, ...]:
    """The objects that took part in a step: those with nothing left in their place."""
    if not len(before.objects) or not len(after.objects):
        return tuple(range(len(before.objects)))
    was, now = (state.objects.positions.view(np.complex64) for state in (before, after))
    return tuple(np.flatnonzero(np.abs(was - now.T).min(axis=1) > _LEAST_MOVE).tolist())
