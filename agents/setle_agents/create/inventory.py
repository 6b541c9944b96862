"""Which tool each slot of the action holds."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from setle import checks
from setle_agents.create.tools import NO_OP, SPLITS, TOOLS

Choice = int | str | Sequence[int] | NDArray[np.integer]


class Inventory:
    """`choice` is a number of slots to fill at random, "split", "all" or a list of catalogue ids."""

    def __init__(self, choice: Choice, split: str, *, no_op_slot: bool) -> None:
        if not isinstance(split, str) or split not in SPLITS:
            raise checks.refuse("split", f"one of {', '.join(SPLITS)}", split)
        self._pool = np.array(SPLITS[split], np.int64)
        head = [NO_OP] if no_op_slot else []
        self._drawn = 0
        if isinstance(choice, str):
            named = {"all": list(range(len(TOOLS))), "split": [*head, *SPLITS[split]]}
            if choice not in named:
                raise checks.refuse("inventory", 'a size, "all", "split" or a list of tool ids', choice)
            head = named[choice]
        elif isinstance(choice, Sequence) or np.ndim(choice):
            head = list(checks.integers("inventory", choice, 0, NO_OP))
            if not head:
                raise checks.refuse("inventory", "at least one tool id", choice)
        else:
            self._drawn = checks.integer("inventory", choice, 1, len(head) + len(self._pool)) - len(head)
        self._head = np.array(head, np.int64)
        self.size = len(head) + self._drawn

    def draw(self, rng: np.random.Generator) -> NDArray[np.int64]:
        if not self._drawn:
            return self._head
        return np.concatenate([self._head, rng.choice(self._pool, self._drawn, replace=False)])
