"""From the episodes in a memory to an encoder that it serves."""

import hashlib
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from setle import Episode, Memory, NotFound
from setle.memory import all_episodes
from setle_encoder.evaluation.embedders import of_encoder
from setle_encoder.evaluation.retrieval import Examination, Retrieval
from setle_encoder.set_encoder.module import SetEncoder
from setle_encoder.training import archive
from setle_encoder.training.corpus import Corpus
from setle_encoder.training.settings import Settings
from setle_encoder.training.trainer import Epoch, train

Activation = Literal["if-better", "always", "never"]


class Publication(msgspec.Struct, frozen=True):
    """`incumbent` is the version that was active. Both were graded on the same validation episodes."""

    encoder: str
    activated: bool
    episodes: int
    epochs: int
    best_epoch: int
    retrieval: Retrieval
    incumbent: str
    incumbent_retrieval: Retrieval

    def in_words(self) -> dict[str, object]:
        own, rival = map(msgspec.structs.asdict, (self.retrieval, self.incumbent_retrieval))
        return {
            "encoder": self.encoder,
            "activated": "yes" if self.activated else "no",
            "episodes": self.episodes,
            "epochs": f"{self.epochs}, of which the best was {self.best_epoch}",
            **{
                name: None if value is None else f"{value:.3f} ({self.incumbent}: {rival[name]:.3f})"
                for name, value in own.items()
            },
        }


class _Selection(msgspec.Struct, frozen=True):
    ids: list[str]


class Workspace:
    """The files of one unfinished training, named after all that makes it that training."""

    def __init__(self, folder: Path, *identity: object) -> None:
        name = hashlib.sha256(msgspec.json.encode(identity)).hexdigest()[:24]
        self.checkpoint = folder / f"{name}.checkpoint.safetensors"
        self._selection = folder / f"{name}.episodes.safetensors"

    def episode_ids(self, memory: Memory, most_steps: int) -> list[str]:
        """A resumed training keeps its episodes, though agents have added more since, unless some are gone."""
        if self.checkpoint.exists() and self._selection.exists():
            ids = archive.load(self._selection, _Selection)[1].ids
            if {item.id for item in all_episodes(memory)}.issuperset(ids):
                return ids
        return choose_episodes(memory, most_steps)

    def keep(self, ids: list[str]) -> None:
        archive.save(self._selection, {}, _Selection(ids))

    def clear(self) -> None:
        self.checkpoint.unlink(missing_ok=True)
        self._selection.unlink(missing_ok=True)


def choose_episodes(memory: Memory, most_steps: int) -> list[str]:
    """The newest of each task and outcome in turn, until they have `most_steps` steps together."""
    classes: dict[tuple[str, bool], list[tuple[str, int]]] = {}
    for item in all_episodes(memory):
        classes.setdefault((item.task, item.success), []).append((item.id, item.steps))
    rounds = itertools.zip_longest(*(reversed(classes[name]) for name in sorted(classes)))
    ids, steps = [], 0
    for episode_id, length in filter(None, itertools.chain.from_iterable(rounds)):
        if steps >= most_steps:
            break
        ids.append(episode_id)
        steps += length
    return ids


def train_and_publish(
    memory: Memory,
    settings: Settings,
    workspace: Workspace,
    *,
    most_steps: int,
    activation: Activation = "if-better",
    device: str = "cpu",
    on_epoch: Callable[[Epoch], None] = lambda _: None,
) -> Publication:
    """The workspace is cleared only at the end, so a failure to publish does not cost the training."""
    ids = workspace.episode_ids(memory, most_steps)
    corpus = Corpus.of(_still_there(memory, ids))
    workspace.keep(ids)
    episodes = np.arange(len(corpus))
    encoder, best, history = train(
        corpus, episodes, settings, device=device, checkpoint=workspace.checkpoint, on_epoch=on_epoch
    )
    examination = Examination(corpus, *corpus.split(episodes))
    retrieval = examination.grade(of_encoder(encoder, corpus))
    notes = {"episodes": len(corpus), "settings": settings, "best": best, "retrieval": retrieval}
    published = memory.encoders.publish(encoder.save(msgspec.to_builtins(notes)))
    incumbent = memory.stats().encoder
    rival = SetEncoder.load(memory.encoders.fetch(incumbent), corpus.labels.sizes).to(device)
    to_beat = examination.grade(of_encoder(rival, corpus))
    activated = activation == "always" or (activation == "if-better" and retrieval.can_replace(to_beat))
    if activated:
        memory.encoders.activate(published.id)
    workspace.clear()
    return Publication(
        published.id, activated, len(corpus), len(history), best.number, retrieval, incumbent, to_beat
    )


def _still_there(memory: Memory, ids: list[str]) -> Iterator[Episode]:
    for episode_id in ids:
        try:
            yield memory.get(episode_id)
        except NotFound:
            continue
