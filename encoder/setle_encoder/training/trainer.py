"""The training loop of SETLE 4.1."""

import copy
import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import torch
from torch import Tensor

from setle import InvalidInput
from setle_encoder.set_encoder.features import AnyArray
from setle_encoder.set_encoder.module import SetEncoder
from setle_encoder.set_encoder.seeded import seeded_weights
from setle_encoder.training import archive, graphs
from setle_encoder.training.corpus import Corpus
from setle_encoder.training.losses import loss_of
from setle_encoder.training.sampling import Batch, Sampler
from setle_encoder.training.settings import Settings
from setle_encoder.training.tables import empty_tables

FEWEST_VALIDATION_EPISODES = 4

_VALIDATION_BATCHES = 4
_AVERAGED_UPDATES = 50
_TABLE_DROPOUT = 0.25
_LARGEST_GRADIENT = 1.0
_LEAST_GAIN = 0.01  # of the validation loss, within `patience` epochs


class Epoch(msgspec.Struct, frozen=True):
    number: int
    training_loss: float
    validation_loss: float


class Trained(NamedTuple):
    """`encoder` is as it was after `best`, the epoch with the lowest validation loss."""

    encoder: SetEncoder
    best: Epoch
    history: list[Epoch]


class _Checkpoint(msgspec.Struct, frozen=True):
    settings: Settings
    episodes: str
    history: list[Epoch]


def train(
    corpus: Corpus,
    episodes: AnyArray,
    settings: Settings,
    *,
    device: str = "cpu",
    checkpoint: Path | None = None,
    on_epoch: Callable[[Epoch], None] = lambda _: None,
) -> Trained:
    """Train on four fifths of the episodes, and stop early by the rest.

    A checkpoint of the same episodes and settings is resumed, and ends as an unbroken run would.
    """
    trainer, fingerprint = Trainer(corpus, episodes, settings, device), corpus.fingerprint(episodes)
    history: list[Epoch] = []
    if checkpoint and checkpoint.exists():
        arrays, note = archive.load(checkpoint, _Checkpoint)
        if (note.settings, note.episodes) == (settings, fingerprint):
            trainer.restore(arrays)
            history = note.history
    while len(history) < settings.epochs and not _has_stalled(history, settings.patience):
        history.append(epoch := trainer.run_epoch(len(history) + 1))
        if _best(history) is epoch:
            trainer.best.load_state_dict(trainer.averaged.state_dict())
        if checkpoint:
            archive.save(checkpoint, trainer.state(), _Checkpoint(settings, fingerprint, history))
        on_epoch(epoch)
    return Trained(trainer.best, _best(history), history)


def _best(history: list[Epoch]) -> Epoch:
    return min(history, key=lambda epoch: epoch.validation_loss)


def _has_stalled(history: list[Epoch], patience: int) -> bool:
    if len(history) <= patience:
        return False
    return _best(history).validation_loss >= (1 - _LEAST_GAIN) * _best(history[:-patience]).validation_loss


class Trainer:
    """What is validated and kept is a moving average of the weights, which is steadier than their last values."""

    def __init__(self, corpus: Corpus, episodes: AnyArray, settings: Settings, device: str) -> None:
        training, validation = corpus.split(episodes)
        if min(len(training), len(validation)) < FEWEST_VALIDATION_EPISODES:
            raise InvalidInput(
                f"{len(episodes)} episodes split into {len(training)} for training and {len(validation)} for "
                f"validation; each needs {FEWEST_VALIDATION_EPISODES}. Add more with `setle collect` or --most-steps"
            )
        if len(corpus.labels.task_names) == 1 and not corpus.successes.any():
            raise InvalidInput("Every episode is a failure of one task, so there is nothing to tell apart")
        self._corpus = corpus
        self._settings = settings
        self._sampler = Sampler(corpus, training, settings)
        held_out, rng = Sampler(corpus, validation, settings), np.random.default_rng(0)
        self._validation = [held_out.draw(rng) for _ in range(_VALIDATION_BATCHES)]
        sizes = corpus.labels.sizes
        weights = seeded_weights(sizes, settings.seed) | empty_tables(corpus, training, settings.table_rows)
        self._learner = SetEncoder(sizes, weights).to(device)
        self.averaged, self.best = copy.deepcopy(self._learner), copy.deepcopy(self._learner)
        self._optimiser = torch.optim.Adam(
            self._learner.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
        )

    def run_epoch(self, number: int) -> Epoch:
        rng, count = np.random.default_rng([self._settings.seed, number]), self._settings.updates_an_epoch
        losses = [self.update((number - 1) * count + index, rng) for index in range(count)]
        with torch.inference_mode():
            held_out = [self._loss(self.averaged, batch).item() for batch in self._validation]
        return Epoch(number, math.fsum(losses) / count, math.fsum(held_out) / len(held_out))

    def update(self, done: int, rng: np.random.Generator) -> float:
        self._forget_some_nodes(rng)
        loss = self._loss(self._learner, self._sampler.draw(rng))
        self._optimiser.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self._learner.parameters(), _LARGEST_GRADIENT, foreach=True)
        self._optimiser.step()
        with torch.no_grad():
            for mean, latest in zip(self.averaged.parameters(), self._learner.parameters(), strict=True):
                mean.lerp_(latest, 1 / min(1 + done / 8, _AVERAGED_UPDATES))
        return loss.item()

    def _forget_some_nodes(self, rng: np.random.Generator) -> None:
        """For one update they have no entry, so the encoder learns to read a node that it has never seen."""
        for (name, keys), every in zip(self._learner.named_buffers(), self.averaged.buffers(), strict=True):
            if name.endswith(".keys"):
                keys.copy_(every * keys.new_tensor(rng.random((len(keys), 1)) >= _TABLE_DROPOUT))

    def _loss(self, encoder: SetEncoder, batch: Batch) -> Tensor:
        return loss_of(graphs.encode(encoder, self._corpus, batch.clips), batch, self._settings)

    def _encoders(self) -> dict[str, SetEncoder]:
        return {"learner": self._learner, "averaged": self.averaged, "best": self.best}

    def state(self) -> dict[str, AnyArray]:
        owners = {name: encoder.state_dict() for name, encoder in self._encoders().items()}
        owners |= self._optimiser.state_dict()["state"]
        return {
            f"{owner}/{name}": value.cpu().numpy()
            for owner, tensors in owners.items()
            for name, value in tensors.items()
        }

    def restore(self, arrays: dict[str, AnyArray]) -> None:
        owners: dict[str, dict[str, Tensor]] = {}
        for key, value in arrays.items():
            owner, name = key.split("/")
            owners.setdefault(owner, {})[name] = torch.tensor(value)
        for name, encoder in self._encoders().items():
            encoder.load_state_dict(owners.pop(name))
        state = {int(index): tensors for index, tensors in owners.items()}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": state})
