"""What the Q-network chooses among: discrete actions, or tools with a position (SETLE 5.1.1)."""

from typing import Any

import numpy as np
from gymnasium import spaces

from setle import InvalidInput
from setle_agents.create.tools import TOOL_VECTORS
from setle_agents.environments.create import Unmirrored
from setle_agents.environments.world import World
from setle_encoder.set_encoder.features import AnyArray


class Actions:
    """An action is a slot and, where it is hybrid, a position between -1 and 1.

    A slot holds an action id. CREATE's inventory says which; elsewhere that never changes.
    """

    def __init__(self, world: World) -> None:
        space = world.env.action_space
        choice, box = space.spaces if isinstance(space, spaces.Tuple) and len(space) == 2 else (space, None)
        is_position = isinstance(box, spaces.Box) and len(box.shape) == 1 and box.is_bounded()
        if not isinstance(choice, spaces.Discrete) or not (box is None or is_position):
            raise InvalidInput(
                f"A DQN needs Discrete actions, or a Discrete and a bounded Box as CREATE has; "
                f"{world.task} has {space}"
            )
        self._box = box if isinstance(box, spaces.Box) else None
        self.first_id = int(choice.start)
        self._has_inventory = isinstance(world.perceiver, Unmirrored)
        self.slots = int(choice.n)
        self.position_size = self._box.shape[0] if self._box is not None else 0

    def descriptions(self) -> AnyArray:
        """A row for each tool that exists, whether or not it is at hand."""
        return TOOL_VECTORS if self._has_inventory else np.eye(self.slots, dtype=np.float32)

    def inventory(self, observation: Any) -> AnyArray:
        """The tool in each slot, as its id less `first_id`."""
        return np.asarray(
            observation["inventory"] if self._has_inventory else np.arange(self.slots), np.int32
        )

    def of(self, slot: int, position: AnyArray) -> Any:
        """The environment's action."""
        if (box := self._box) is None:
            return self.first_id + slot
        scaled = box.low + (position + 1) / 2 * (box.high - box.low)
        return self.first_id + slot, scaled.clip(box.low, box.high).astype(box.dtype)

    def position_of(self, params: AnyArray | None) -> AnyArray:
        """The position that a step's params stand for."""
        if (box := self._box) is None or params is None:
            return np.zeros(self.position_size, np.float32)
        return np.asarray(2 * (params - box.low) / np.maximum(box.high - box.low, 1e-9) - 1, np.float32)
