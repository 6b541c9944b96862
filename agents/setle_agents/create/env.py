"""CREATE as a Gymnasium environment."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs
from gymnasium.wrappers import TimeLimit

from setle import checks
from setle_agents.create.coordinates import WORLD, Point
from setle_agents.create.drawing.camera import Camera, Frame, Sighting
from setle_agents.create.game import Game
from setle_agents.create.inventory import Choice, Inventory
from setle_agents.create.levels.files import LevelSource, load_level
from setle_agents.create.physics.scene import TICKS_PER_STEP, Scene
from setle_agents.create.physics.things import Thing
from setle_agents.create.tools import NO_OP, TOOLS, Tool

Observation = dict[str, Any]
_TICKS_PER_TRAIL_DOT = 5


class CreateEnv(gym.Env[Observation, Any]):
    """Once a step, place one tool. An action is `(slot, [x, y])`, or `(slot, [x, y], skip)` with `skip_flag`.

    As usual in Gymnasium, `gym.make` adds the step limit, and its `max_episode_steps` replaces the level's.

    Args:
        level: A built-in level's name, the path of a level file, or such a file's content as a mapping.
        noisy: Whether each reset draws the level's noise.
        inventory: A number of slots, refilled from `split` at each reset; "split" for all of that split;
            "all" for the catalogue, so that a slot is a catalogue id; or a fixed list of ids.
        split: "train", "validation", "test" or "all".
        skip_flag: Skip by a flag in the action, and not by a no-op in slot 0.
        task_id: See `set_task_id`.
        render_size: The side of `render`'s picture in pixels. Observations are always 84 x 84.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 3}  # noqa: RUF012

    def __init__(
        self,
        level: LevelSource | None = None,
        *,
        noisy: bool = True,
        inventory: Choice = 40,
        split: str = "train",
        skip_flag: bool = False,
        task_id: int | None = None,
        render_mode: str | None = None,
        render_size: int = 1024,
    ) -> None:
        if render_mode not in (None, "rgb_array"):
            raise checks.refuse("render_mode", '"rgb_array" or None', render_mode)
        self.level = load_level(level)
        self.render_mode = render_mode
        self._render_size = checks.integer("render_size", render_size, 16, 4096)
        self._noisy = checks.flag("noisy", noisy)
        self._skip_flag = checks.flag("skip_flag", skip_flag)
        self._inventory = Inventory(inventory, split, no_op_slot=not skip_flag)
        self.set_task_id(task_id)
        self._game: Game | None = None

        slots = self._inventory.size
        skip = [spaces.Discrete(2)] if skip_flag else []
        self.action_space = spaces.Tuple([spaces.Discrete(slots), spaces.Box(-1, 1, (2,), np.float32), *skip])
        self.observation_space = spaces.Dict(
            image=spaces.Box(0, 255, (WORLD, WORLD, 3), np.uint8),
            inventory=spaces.Box(0, NO_OP, (slots,), np.int64),
        )

    def set_task_id(self, task_id: int | None) -> None:
        """Keep one draw of the noise from the next reset on. An id names the same layout in every process."""
        self.task_id = None if task_id is None else checks.integer("task_id", task_id, 0)

    @property
    def game(self) -> Game:
        """The episode in progress. It is there for analysis: an agent that reads it is cheating."""
        if self._game is None:
            raise gym.error.ResetNeeded("Call reset() first")
        return self._game

    @property
    def scene(self) -> Scene:
        return self.game.scene

    def ground_truth(self) -> list[Sighting]:
        """Each thing in the latest observation with its pixels, for scoring perception."""
        return Camera(self.scene).sightings()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        level = self.level
        if self._noisy:
            level = level.layout(
                self.np_random if self.task_id is None else np.random.default_rng(self.task_id)
            )
        self._slots = self._inventory.draw(self.np_random)
        self._game = Game(level)
        self._camera = Camera(self._game.scene)
        self._trails: dict[Thing, list[Point]] = {ball: [] for ball in self._game.balls.values()}
        return self._observe(), self._info(NO_OP, placed=False)

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        game = self.game
        tool, position = self._read(action)
        placed = game.place(tool, position)
        if self.render_mode is None:
            game.scene.advance()
        else:
            self._advance_with_trails()
        reward, terminated = game.judge()
        return self._observe(), reward, terminated, False, self._info(tool.id, placed=placed)

    def render(self) -> Frame | None:
        if self.render_mode is None:
            return None
        return Camera(self.scene).portrait(self._render_size, self._trails)

    def _read(self, action: Any) -> tuple[Tool, Point]:
        try:
            slot, position, *rest = action
            x, y = position.tolist() if isinstance(position, np.ndarray) else position
            if len(rest) != self._skip_flag:
                raise ValueError
        except (TypeError, ValueError):
            form = "(slot, [x, y], skip)" if self._skip_flag else "(slot, [x, y])"
            raise checks.refuse("action", form, action) from None
        tool = TOOLS[self._slots[checks.integer("slot", slot, 0, len(self._slots) - 1)]]
        x, y = checks.number("x", x), checks.number("y", y)
        if rest and _is_set(rest[0]):
            tool = TOOLS[NO_OP]
        return tool, (min(max(x, -1.0), 1.0), min(max(y, -1.0), 1.0))

    def _advance_with_trails(self) -> None:
        for _ in range(TICKS_PER_STEP // _TICKS_PER_TRAIL_DOT):
            for ball, trail in self._trails.items():
                trail.append(ball.position)
            self.scene.advance(_TICKS_PER_TRAIL_DOT)

    def _observe(self) -> Observation:
        return {"image": self._camera.frame(), "inventory": self._slots.copy()}

    def _info(self, tool: int, *, placed: bool) -> dict[str, Any]:
        game = self.game
        positions = {name: np.array(tuple(ball.position)) for name, ball in game.balls.items()}
        return {"success": game.success, "placed": placed, "tool": tool, "positions": positions}


def _is_set(skip: Any) -> bool:
    return bool(skip if isinstance(skip, bool | np.bool_) else checks.integer("skip", skip, 0, 1))


class LevelTimeLimit(TimeLimit[Observation, Any]):
    """Applies a level file's step limit, which registration cannot know, unless the caller gave one."""

    def __init__(self, env: gym.Env[Observation, Any]) -> None:
        RecordConstructorArgs.__init__(self)
        callers = env.spec.max_episode_steps if env.spec else None
        super().__init__(env, callers or env.get_wrapper_attr("level").max_steps)
