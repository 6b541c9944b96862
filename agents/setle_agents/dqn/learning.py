"""One gradient step of Double DQN, and the target network: Algorithm 1, lines 17 and 18."""

import copy
import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from setle import SetleError
from setle_agents.agent import Snapshot
from setle_agents.dqn.network import LEAST_SPREAD, Inputs, QNetwork
from setle_agents.dqn.settings import DqnSettings

_LARGEST_GRADIENT = 10.0


class Transitions(NamedTuple):
    before: Inputs
    slots: Tensor
    positions: Tensor
    rewards: Tensor
    terminated: Tensor
    followed: Tensor  # the discounted rewards from this step to its episode's end
    after: Inputs


class Update(NamedTuple):
    """Of one batch. The values are those of the actions taken."""

    q_mean: float
    q_variance: float
    discrete_loss: float
    position_loss: float | None
    position_mean: float | None


def _regression(positions: Tensor, spreads: Tensor, placed: Tensor, advantages: Tensor) -> Tensor:
    """The position head's loss, for which the paper names no target (5.1.1).

    Ours imitates placements whose return beat their Q-value. A good episode also holds placements that did
    nothing, and a squared error would aim between them and the one that counted. So the loss is the negative
    log-likelihood under an even mixture of a Gaussian and the uniform density, less its least possible value.
    """
    gaussian = -0.5 * ((placed - positions) / spreads).square() - (spreads / LEAST_SPREAD).log()
    uniform = positions.shape[1] * math.log(LEAST_SPREAD * math.sqrt(2 * math.pi) / 2)
    surprise = math.log1p(math.exp(uniform)) - torch.logaddexp(gaussian.sum(1), torch.tensor(uniform))
    weights = advantages.relu() * advantages.clamp(0, 1)  # the many slight ones are noise
    return (weights * surprise).mean()


class DoubleDqn:
    def __init__(self, network: QNetwork, settings: DqnSettings) -> None:
        self.online = network
        self.target = copy.deepcopy(network).requires_grad_(False)
        self._settings = settings
        pairs = zip(network.parameters(), self.target.parameters(), strict=True)
        self._trained, self._following = map(
            list, zip(*(pair for pair in pairs if pair[0].requires_grad), strict=True)
        )
        self._optimiser = torch.optim.Adam(self._trained, settings.learning_rate, eps=1e-6, fused=True)

    @torch.inference_mode()
    def returns(self, batch: Transitions) -> Tensor:
        """The online network picks the next action and the target values it (van Hasselt et al., 2016).

        Only termination ends the sum: a truncated episode's last state still has a future.
        """
        best = self.online(batch.after).values.argmax(1)
        future: Tensor = self.target(batch.after.only(best)).values[:, 0]
        return batch.rewards + self._settings.discount * future * ~batch.terminated

    def update(self, batch: Transitions) -> Update:
        returns, outputs = self.returns(batch).clone(), self.online(batch.before.only(batch.slots))
        values = outputs.values[:, 0]
        loss = discrete_loss = functional.smooth_l1_loss(values, returns)
        position_loss = position_mean = None
        if outputs.positions is not None and outputs.spreads is not None:
            positions, advantages = outputs.positions[:, 0], batch.followed - values.detach()
            regression = _regression(positions, outputs.spreads[:, 0], batch.positions, advantages)
            loss, position_loss, position_mean = loss + regression, regression.item(), positions.mean().item()
        self._optimiser.zero_grad()
        torch.autograd.backward(loss)
        gradient = nn.utils.clip_grad_norm_(self._trained, _LARGEST_GRADIENT, foreach=True)
        variance, mean = torch.var_mean(values.detach(), correction=0)
        if not (loss + gradient + variance).isfinite():
            raise SetleError(
                "Training diverged: the loss is not finite. Lower `learning_rate` or scale the rewards"
            )
        self._optimiser.step()
        if self._settings.soft_update:
            self.move_target(self._settings.polyak)
        return Update(mean.item(), variance.item(), discrete_loss.item(), position_loss, position_mean)

    @torch.no_grad()
    def move_target(self, share: float) -> None:
        """Polyak averaging of the whole network, its encoder included. A share of 1 copies it."""
        torch._foreach_lerp_(self._following, self._trained, share)

    def snapshot(self) -> Snapshot:
        tensors = self._networks().state_dict() | {
            f"adam.{index}.{name}": value
            for index, moments in self._optimiser.state_dict()["state"].items()
            for name, value in moments.items()
        }
        return Snapshot({name: value.numpy() for name, value in tensors.items()}, {})

    def restore(self, snapshot: Snapshot) -> None:
        tensors = {name: torch.tensor(value) for name, value in snapshot.arrays.items()}
        state: dict[int, dict[str, Tensor]] = {}
        for key in snapshot.part("adam").arrays:
            index, name = key.split(".")
            state.setdefault(int(index), {})[name] = tensors.pop(f"adam.{key}")
        self._networks().load_state_dict(tensors)
        self._optimiser.load_state_dict({**self._optimiser.state_dict(), "state": state})

    def _networks(self) -> nn.Module:
        return nn.ModuleDict({"online": self.online, "target": self.target})
