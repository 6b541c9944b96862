"""Plans from what followed similar moments of successful episodes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from setle.checks import Array
from setle_agents.agent import Situation
from setle_agents.create.tools import NO_OP, TOOL_VECTORS
from setle_agents.recall.tools.rollouts import WAIT
from setle_agents.recall.tools.search import Placement
from setle_agents.recall.tools.track import points


def recalled_plans(situation: Situation, at_hand: Any, interactions: Array) -> Iterator[list[Placement]]:
    """Each tool becomes the one at hand that is most alike, by its description and its Interaction embedding.

    Each place moves as far as the object nearest to it has moved, from the remembered scene to this one.
    """
    here = points(situation.window.states[-1].objects.positions)
    for match in situation.recall.matches if situation.recall and len(here) else ():
        steps = {when: step for when, step in enumerate(match.next_steps) if step.action != NO_OP}
        if not steps or not match.next_steps[0].positions:
            continue
        there, places = (
            points(match.next_steps[0].positions),
            points([step.params for step in steps.values()]),
        )
        anchors = there[_nearest(places[:, None], there[:, None])]
        places += here[_nearest(anchors[:, None], here[:, None])] - anchors
        tools = np.array([step.action for step in steps.values()])
        slots = _nearest(*(np.hstack([TOOL_VECTORS[ids], interactions[ids]]) for ids in (tools, at_hand)))
        plan: list[Placement] = [(WAIT, 0j)] * len(match.next_steps)
        for when, slot, place in zip(steps, slots.tolist(), places.tolist(), strict=True):
            plan[when] = slot, place
        yield plan


def _nearest(rows: Any, among: Any) -> Any:
    return np.square(np.abs(rows[:, None] - among)).sum(axis=2).argmin(axis=1)
