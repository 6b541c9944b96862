"""Triplet training (SETLE eq. 9): clips with one label are drawn together, and the rest pushed apart."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from pytorch_metric_learning.distances import LpDistance
from pytorch_metric_learning.losses import TripletMarginLoss

from setle_encoder.interactions.network import Clips, InteractionNetwork

MARGIN = 0.6

_CLIPS_A_LABEL = 6
_LEARNING_RATE = 3e-3
_LONGEST_GRADIENT = 1.0


def train(
    network: InteractionNetwork,
    clips: Clips,
    labels: NDArray[np.int64],
    updates: int,
    rng: np.random.Generator,
    on_update: Callable[[], None],
) -> None:
    """Each update uses every triplet in a batch that holds all labels equally. Half the clips are mirrored."""
    triplet_loss = TripletMarginLoss(MARGIN, distance=LpDistance(power=2))
    optimiser = torch.optim.AdamW(network.parameters(), _LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, updates)
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    for _ in range(updates):
        chosen = np.concatenate([rng.choice(group, _CLIPS_A_LABEL) for group in members])
        batch, mirrored = clips[chosen], rng.random(len(chosen)) < 0.5
        batch[mirrored] = batch[mirrored, :, :, ::-1]
        loss = triplet_loss(network(torch.from_numpy(batch)), torch.from_numpy(labels[chosen]))
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), _LONGEST_GRADIENT)
        optimiser.step()
        schedule.step()
        on_update()
