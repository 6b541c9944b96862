"""An environment by name: what an agent may know of it, and how its simulations are drawn."""

import msgspec
import numpy as np

from setle import InvalidInput, checks
from setle_agents.structure.worlds.castles import CASTLE_ROOMS, CASTLES, TARGETS, castle_layout
from setle_agents.structure.worlds.grid import CELLS, SIDE, Course, Layout, digits
from setle_agents.structure.worlds.rooms import ROOMS, room_layout
from setle_encoder.compiling import Ints

VISITS = 4

# For each stage, the names of the mapping and the goal that hold in it.
_ROOM_STAGES = (("mapping", "goal"),)
_CASTLE_STAGES = (
    ("mapping", "door 1"),
    ("mapping 1", "exit 1"),
    ("mapping", "door 2"),
    ("mapping 2", "exit 2"),
    ("mapping", "door 3"),
    ("mapping 3", "exit 3"),
    ("mapping", "door 4"),
)
_SWITCH_AFTER = (0.5, 0.67, 0.67, 1.0)
_LAYOUT_STREAM = 1


class Domain(msgspec.Struct, frozen=True):
    name: str
    diabolical: bool = False

    def __post_init__(self) -> None:
        if self.name not in (*ROOMS, *CASTLES):
            raise checks.refuse("environment", f"one of {', '.join((*ROOMS, *CASTLES))}", self.name)
        if checks.flag("diabolical", self.diabolical) and not self.is_castle:
            raise InvalidInput(f"Only castles can be diabolical: {', '.join(CASTLES)}")

    def __str__(self) -> str:
        return f"diabolical {self.name}" if self.diabolical else self.name

    @property
    def is_castle(self) -> bool:
        return self.name in CASTLES

    @property
    def env_id(self) -> str:
        name = self.name.title().replace("-", "") if self.is_castle else f"Rooms{self.name.title()}"
        return f"{name}{'Diabolical' if self.diabolical else ''}-v0"

    @property
    def contexts(self) -> int:
        return CASTLE_ROOMS if self.is_castle else len(digits(ROOMS[self.name][1]))

    @property
    def trials(self) -> int:
        return self.contexts * (1 if self.diabolical else VISITS)

    @property
    def stages(self) -> tuple[tuple[str, str], ...]:
        return _CASTLE_STAGES if self.is_castle else _ROOM_STAGES

    @property
    def labels(self) -> int:
        return len(TARGETS) if self.is_castle else CELLS

    def layout(self, seed: int, *, published: bool) -> Layout:
        """Plain rooms are the same for every seed."""
        if not self.is_castle:
            return room_layout(self.name)
        rng = np.random.default_rng([_LAYOUT_STREAM, seed])
        return castle_layout(self.name, rng, diabolical=self.diabolical, published=published)

    def course(self, layout: Layout, rng: np.random.Generator) -> Course:
        order = rng.permutation(self.contexts) if self.diabolical else _interleaved(self.contexts, rng)
        inner_cells = rng.integers(1, SIDE - 1, (len(order), 2)) @ np.array([SIDE, 1])
        starts = np.zeros_like(order) if self.is_castle else inner_cells
        step_limit = 2000 if self.is_castle and not self.diabolical else 500
        return Course(layout, order, starts, bool(self.diabolical), step_limit)


def _interleaved(contexts: int, rng: np.random.Generator) -> Ints:
    """A context may repeat. On a switch, the others are drawn in proportion to the visits that they have left."""
    left = [context for context in range(contexts) for _ in range(VISITS)]
    order: list[int] = []
    streak = 0
    for switch, pick in rng.random((len(left), 2)).tolist():
        others = [context for context in left if [context] != order[-1:]]
        if order and order[-1] in left and (switch >= _SWITCH_AFTER[streak] or not others):
            order.append(order[-1])
            streak += 1
        else:
            order.append(others[int(pick * len(others))])
            streak = 0
        left.remove(order[-1])
    return np.array(order)
