"""The Q-network: an encoder, the adapter, and the heads of SETLE 5.1."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from setle_agents.dqn.actions import Actions
from setle_agents.dqn.evidence import EvidenceValue
from setle_agents.dqn.senses import Senses
from setle_agents.dqn.settings import DqnSettings

_HIDDEN = 128
_OPTIMISM = 0.1
LEAST_SPREAD = 0.03


class Inputs(NamedTuple):
    """A batch of states."""

    sensed: tuple[Any, ...]
    inventory: Tensor
    evidence: Tensor | None

    def only(self, slots: Tensor) -> "Inputs":
        """With one slot left in each state, so that the others need not be evaluated."""
        kept = torch.arange(len(slots))[:, None], slots[:, None]
        return Inputs(
            self.sensed, self.inventory[kept], None if self.evidence is None else self.evidence[kept]
        )


class Outputs(NamedTuple):
    """For each state and slot: a Q-value and, for hybrid actions, where to put the tool and how sure that is."""

    values: Tensor
    positions: Tensor | None = None
    spreads: Tensor | None = None


def _value_layer(inputs: int, outputs: int) -> nn.Linear:
    """Xavier weights and a positive bias, to encourage early exploration (5.1.1)."""
    layer = nn.Linear(inputs, outputs)
    nn.init.xavier_uniform_(layer.weight, gain=0.1)
    nn.init.constant_(layer.bias, _OPTIMISM)
    return layer


class DiscreteHead(nn.Module):
    """A fully connected head with a value for each action (5.1.2)."""

    def __init__(self, size: int, actions: Actions) -> None:
        super().__init__()
        self.values = nn.Sequential(nn.Linear(size, _HIDDEN), nn.ReLU(), _value_layer(_HIDDEN, actions.slots))

    def forward(self, state: Tensor, inventory: Tensor) -> Outputs:
        return Outputs(self.values(state).gather(1, inventory.long()))


class HybridHeads(nn.Module):
    """Q(s, tool) and Q_coord(s, tool) of Algorithm 1, lines 13 and 14.

    Only the inventory's tools are evaluated, so the mask holds wherever the network is used. A tool enters by
    its description, because a short run meets each of CREATE's 939 too rarely to learn an output for it.
    """

    descriptions: Tensor

    def __init__(self, size: int, actions: Actions) -> None:
        super().__init__()
        self.register_buffer("descriptions", torch.tensor(actions.descriptions()), persistent=False)
        self.state = nn.Linear(size, 2 * _HIDDEN)
        self.tool = nn.Linear(self.descriptions.shape[1], 2 * _HIDDEN, bias=False)
        self.value = _value_layer(_HIDDEN, 1)
        self.position = nn.Linear(_HIDDEN, 2 * actions.position_size)

    def forward(self, state: Tensor, inventory: Tensor) -> Outputs:
        pairs = torch.relu(self.state(state)[:, None] + self.tool(self.descriptions[inventory]))
        for_value, for_position = pairs.chunk(2, -1)
        positions, spreads = self.position(for_position).chunk(2, -1)
        return Outputs(self.value(for_value)[..., 0], positions.tanh(), LEAST_SPREAD + spreads.sigmoid())


class QNetwork(nn.Module):
    def __init__(self, senses: Senses, actions: Actions, settings: DqnSettings) -> None:
        super().__init__()
        size = senses.size
        self.encoder = senses.encoder()
        self.norm = nn.LayerNorm(size, elementwise_affine=False)
        self.adapter = (  # a two-layer MLP (5.3.1)
            nn.Sequential(nn.Linear(size, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, size))
            if settings.adapter
            else nn.Identity()
        )
        self.heads = (HybridHeads if actions.position_size else DiscreteHead)(size, actions)
        self.evidence = EvidenceValue() if settings.evidence else None

    def forward(self, inputs: Inputs) -> Outputs:
        state = self.adapter(self.norm(self.encoder(*inputs.sensed)))
        outputs: Outputs = self.heads(state, inputs.inventory)
        if self.evidence is None:
            return outputs
        return outputs._replace(values=outputs.values + self.evidence(inputs.evidence))
