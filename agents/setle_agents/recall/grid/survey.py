"""The map of one episode, pieced together from egocentric views."""

import itertools
from collections import Counter
from collections.abc import Hashable, Mapping

from setle_agents.recall.grid.geometry import STILL, Cell, Pose
from setle_agents.recall.grid.view import View

Fact = Hashable
Move = tuple[Pose, int | None, int, int]
"""A pose, the kind in reach if it is known, the kind held, and the action taken there."""

_LOST = 0.4


def instruction_facts(fields: Mapping[str, object]) -> set[Fact]:
    """The words of any instructions, alone and in pairs."""
    facts: set[Fact] = set()
    for text in fields.values():
        words = text.split() if isinstance(text, str) else []
        facts.update(words, itertools.pairwise(words))
    return facts


def sighting(kind: int, count: int = 1) -> Fact:
    return kind, count


class Survey:
    """Cells are placed relative to where the map was begun.

    `facts` is the episode's history as far as it can bear on an ending: which kinds have been seen, and
    which in two places at once. `taken` holds each move that did not end the episode,
    and `futile` those that did nothing although they were expected to.
    """

    def __init__(self, view: View, facts: set[Fact]) -> None:
        self.facts = facts
        self.may_be_stale = True
        self.restart(view)

    def restart(self, view: View) -> None:
        """Forget every cell that is out of sight."""
        self.pose = STILL
        self.cells: dict[Cell, int] = {}
        self.visited = {self.pose[:2]}
        self.taken: set[Move] = set()
        self.futile: set[Move] = set()
        self.view = view
        self._draw(view)

    def advance(self, motion: Pose, expected_to_move: bool, view: View) -> bool:
        """Take in the view after an action with this motion. True if the map changed.

        An action can be blocked, so the view decides between moving and staying. In a bare corridor both
        fit, and the expectation decides.
        """
        moved = self.pose.after(motion)
        choices = (moved, self.pose) if expected_to_move else (self.pose, moved)
        wrong, shared = view.disagreement(choices[0], self.cells)
        self.pose = choices[0]
        if wrong and any(motion):
            other_wrong, other_shared = view.disagreement(choices[1], self.cells)
            if other_wrong * shared < wrong * other_shared:
                self.pose, wrong, shared = choices[1], other_wrong, other_shared
        self.view = view
        self.visited.add(self.pose[:2])
        self.may_be_stale |= wrong > (not any(motion))  # something other than the agent changed the scene
        if wrong > 2 and wrong > _LOST * shared:
            self.restart(view)
        elif wrong or shared < len(view.cells):
            self._draw(view)
        else:
            return False
        return True

    def _draw(self, view: View) -> None:
        self.cells.update({self.pose.cell(offset): kind for offset, kind in view.cells.items()})
        for kind, count in Counter(self.cells.values()).items():
            self.facts.update((sighting(kind), sighting(kind, min(count, 2))))
