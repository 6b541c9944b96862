"""Rooms and castles as SETs. Each room is a task, and no state says which, so that rooms can be recalled together."""

from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from setle import InvalidInput, Objects, PerceiverSpec, State, Step
from setle.perception import Transition
from setle_agents.environments.world import World
from setle_agents.structure.worlds.castles import STAGES, TARGETS
from setle_agents.structure.worlds.domain import Domain
from setle_agents.structure.worlds.env import Observation, StructureEnv, surroundings
from setle_agents.structure.worlds.grid import CELLS, NO_LABEL, OUTCOMES, SIDE

PERCEIVER = PerceiverSpec("structure-1")

# An object is one of: a floor tile, the agent as its last move left it, or a target.
FIRST_POSE, _FIRST_TARGET = CELLS, CELLS + OUTCOMES
_OBJECTS = np.eye(_FIRST_TARGET + len(TARGETS))
_TILE_AND_POSE = (0, 1)


class Event(NamedTuple):
    key: int
    outcome: int
    label: int
    reward: int

    @classmethod
    def of(cls, step: Step) -> "Event":
        if step.action is None or step.interaction is None or len(step.interaction) != OUTCOMES + CELLS:
            raise InvalidInput(
                "A step in a room needs an action, and an interaction with its outcome and label"
            )
        labels = step.interaction[OUTCOMES:]
        label = int(labels.argmax()) if labels.any() else NO_LABEL
        return cls(step.action, int(step.interaction[:OUTCOMES].argmax()), label, int(step.reward))


class Senses:
    """The perceiver and step reader. An interaction is a step's outcome, with the label that it entered."""

    spec = PERCEIVER

    def __init__(self, domain: Domain, tasks: list[str]) -> None:
        self.domain = domain
        self.tasks = tasks

    def reset(self) -> None:
        pass

    def perceive(self, observation: Observation) -> State:
        labels, cell = surroundings(self.domain, observation)
        targets = TARGETS[labels[TARGETS] != NO_LABEL].tolist() if self.domain.is_castle else []
        kinds = [cell, FIRST_POSE + observation["outcome"], *(_FIRST_TARGET + labels[targets])]
        positions = [divmod(place, SIDE) for place in (cell, cell, *targets)]
        features = np.zeros(2 * SIDE + STAGES, np.float32)
        features[[cell // SIDE, SIDE + cell % SIDE, 2 * SIDE + observation["stage"]]] = 1
        return State(features, Objects(_OBJECTS[kinds], positions), _TILE_AND_POSE)

    def read_step(self, transition: Transition) -> Step:
        interaction = np.zeros(OUTCOMES + CELLS, np.float32)
        interaction[transition.next_observation["outcome"]] = 1
        if (label := transition.info["label"]) != NO_LABEL:
            interaction[OUTCOMES + label] = 1
        return Step(
            action=transition.action,
            reward=transition.reward,
            interaction=interaction,
            participants=_TILE_AND_POSE,
        )

    def task_of(self, observation: Observation) -> str:
        return self.tasks[int(observation["context"])]


class InOrder(gym.Wrapper[Any, Any, Any, Any]):
    """The episode loop seeds every reset. Only the first seed is passed on, so that visits keep their order."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env)
        self.first_trial: int | None = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        trial, self.first_trial = self.first_trial, None
        return self.env.reset() if trial is None else self.env.reset(seed=seed, options={"trial": trial})


def structure_world(env_id: str, env: gym.Env[Any, Any]) -> World:
    rooms = env.unwrapped
    assert isinstance(rooms, StructureEnv)
    castle = f"/{'published ' if rooms.published else ''}layout {rooms.layout_seed}"
    task = env_id + (castle if rooms.domain.is_castle else "")
    senses = Senses(rooms.domain, [f"{task}/room {context}" for context in range(rooms.domain.contexts)])
    return World(
        task,
        InOrder(env),
        senses,
        senses.read_step,
        None,
        subtask=senses.task_of,
        interaction_size=OUTCOMES + CELLS,
    )


def senses_of(world: World) -> Senses:
    if not isinstance(world.perceiver, Senses):
        raise InvalidInput(f"This agent needs rooms or a castle, such as RoomsMixed-v0; got {world.task}")
    return world.perceiver
