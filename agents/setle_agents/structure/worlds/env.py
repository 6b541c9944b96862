"""Rooms and castles as Gymnasium environments."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from setle import checks
from setle_agents.structure.worlds import grid
from setle_agents.structure.worlds.domain import Domain
from setle_agents.structure.worlds.grid import CELL, CELLS, KEYS, NO_LABEL, OUTCOMES, SIDE, STAGE, STAY, TRIAL
from setle_encoder.compiling import Ints

Observation = dict[str, Any]

_PIXELS = 32
_FLOOR, _TARGET, _GOAL, _AGENT = (235, 235, 235), (150, 170, 200), (245, 170, 40), (200, 40, 40)


class StructureEnv(gym.Env[Observation, int]):
    """An episode is one visit to one room.

    `reset(seed=...)` draws an order of visits and starts it, or starts at `options["trial"]`. A plain `reset()` goes
    on to the next visit, and to a new order after the last. `layout` is the seed of a castle, which resets keep.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 8}  # noqa: RUF012

    def __init__(
        self,
        name: str,
        diabolical: bool = False,
        layout: int = 0,
        published: bool = False,
        render_mode: str | None = None,
    ) -> None:
        self.domain = Domain(name, diabolical)
        self.layout_seed = checks.integer("layout", layout, 0)
        self.published = checks.flag("published", published)
        self.layout = self.domain.layout(self.layout_seed, published=self.published)
        self.render_mode = render_mode
        self.action_space = spaces.Discrete(KEYS)  # type: ignore[assignment]
        self.observation_space = spaces.Dict(
            context=spaces.Discrete(self.domain.contexts),
            stage=spaces.Discrete(len(self.domain.stages)),
            position=spaces.MultiDiscrete([SIDE, SIDE]),
            outcome=spaces.Discrete(OUTCOMES),
            labels=spaces.Box(NO_LABEL, self.domain.labels - 1, (SIDE, SIDE), np.int64),
        )
        self._course: grid.Course | None = None
        self._place = grid.new_place()
        self._ending = grid.CUT_OFF

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        course = self._course if seed is None else None
        trial = 0 if course is None else grid.next_trial(course, self._place, self._ending)
        if course is None or trial == self.domain.trials:
            course, trial = self.domain.course(self.layout, self.np_random), 0
        trial = checks.integer("trial", (options or {}).get("trial", trial), 0, self.domain.trials - 1)
        grid.begin_trial(course, self._place, trial)
        self._course, self._ending = course, grid.ONGOING
        return self._observe(STAY), {"trial": trial}

    def step(self, action: int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self._course is None or self._ending != grid.ONGOING:
            raise gym.error.ResetNeeded("No visit is in progress; call reset")
        key = checks.integer("action", action, 0, KEYS - 1)
        outcome, label, reward, self._ending = grid.press(self._course, self._place, key)
        info = {"trial": int(self._place[TRIAL]), "label": label, "success": self._ending == grid.FINISHED}
        terminated = self._ending in (grid.FINISHED, grid.FAILED)
        return self._observe(outcome), float(reward), terminated, self._ending == grid.CUT_OFF, info

    def render(self) -> NDArray[np.uint8] | None:
        """Shows the hidden goal too."""
        if self.render_mode is None:
            return None
        seen = self._observe(STAY)
        tiles = np.full((SIDE, SIDE, _PIXELS, _PIXELS, 3), 255, np.uint8)
        faces = tiles[:, :, 1:-1, 1:-1]
        faces[:] = _FLOOR
        if self.domain.is_castle:
            faces[seen["labels"] != NO_LABEL] = _TARGET
        faces[seen["labels"] == self.layout.goals[seen["context"], seen["stage"]]] = _GOAL
        faces[*seen["position"], 7:-7, 7:-7] = _AGENT
        return tiles[:, ::-1].transpose(1, 2, 0, 3, 4).reshape(SIDE * _PIXELS, SIDE * _PIXELS, 3)

    def _observe(self, outcome: int) -> Observation:
        if self._course is None:
            raise gym.error.ResetNeeded("There is nothing to see before the first reset")
        context, stage = int(self._course.contexts[self._place[TRIAL]]), int(self._place[STAGE])
        return {
            "context": context,
            "stage": stage,
            "position": np.array(divmod(self._place[CELL], SIDE)),
            "outcome": outcome,
            "labels": self.layout.labels[context, stage].reshape(SIDE, SIDE).copy(),
        }


def surroundings(domain: Domain, observation: Observation) -> tuple[Ints, int]:
    """Each cell's label and the agent's cell, checked for the kernels."""
    labels = np.asarray(observation["labels"], np.int64).ravel()
    if len(labels) != CELLS or labels.min() < NO_LABEL or labels.max() >= domain.labels:
        raise checks.refuse("labels", f"those of an observation of {domain}", observation["labels"])
    x, y = checks.integers("position", observation["position"], 0, SIDE - 1)
    return labels, SIDE * x + y
