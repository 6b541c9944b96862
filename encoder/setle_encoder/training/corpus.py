"""Labelled episodes as flat arrays, from which a batch is gathered without touching a record again."""

import functools
import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from setle import Episode, InvalidInput, PerceiverSpec
from setle.sizes import Sizes
from setle_encoder.set_encoder.features import AnyArray, features_of, width
from setle_encoder.set_encoder.layout import HAS_INTERACTION, traits_of
from setle_encoder.training import archive

HELD_OUT_SHARE = 0.2


class Labels(msgspec.Struct, frozen=True):
    sizes: Sizes
    perceiver: PerceiverSpec
    task_names: list[str]


@dataclass(frozen=True, eq=False)
class Corpus:
    """Vectors are as the encoder takes them (see `Features`).

    A sighting is an object at a position. Each distinct one is kept, and later projected, only once. A state
    has a run of `seen` and a step a run of `taking_part`, whose lengths are in the two `_counts`.
    """

    labels: Labels
    # A row for each episode.
    tasks: AnyArray
    successes: AnyArray
    lengths: AnyArray
    digests: AnyArray
    # A row for each state.
    states: AnyArray
    seen_counts: AnyArray
    # A row for each step.
    steps: AnyArray
    actions: AnyArray
    traits: AnyArray
    has_params: AnyArray
    params: AnyArray
    interactions: AnyArray
    taking_part_counts: AnyArray
    # Sightings, and indices of them.
    objects: AnyArray
    positions: AnyArray
    seen: AnyArray
    taking_part: AnyArray

    @classmethod
    def of(cls, episodes: Iterable[Episode]) -> "Corpus":
        sizes, perceiver = Sizes(), PerceiverSpec()
        names: dict[str, int] = {}
        sightings: dict[bytes, int] = {}
        parts = []
        for episode in episodes:
            sizes, perceiver = sizes.admit(episode), episode.perceiver or perceiver
            parts.append(_columns(episode, sizes, names.setdefault(episode.task, len(names)), sightings))
        if not parts:
            raise InvalidInput("There are no episodes to train on. Run `setle collect` first")
        # An episode from before a kind first occurred has a single column of zeros for it.
        for name, size in ("params", sizes.params), ("interactions", sizes.interaction):
            for part in parts:
                part[name] = np.broadcast_to(part[name], (len(part[name]), width(size)))
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        split = width(sizes.object)
        rows = np.frombuffer(b"".join(sightings), np.float32).reshape(-1, split + width(sizes.position))
        labels = Labels(sizes, perceiver, list(names))
        return cls(labels, objects=rows[:, :split].copy(), positions=rows[:, split:].copy(), **columns)

    def save(self, path: Path) -> None:
        archive.save(path, {field.name: getattr(self, field.name) for field in fields(self)[1:]}, self.labels)

    @classmethod
    def load(cls, path: Path) -> "Corpus":
        arrays, labels = archive.load(path, Labels)
        return cls(labels, **arrays)

    def __len__(self) -> int:
        return len(self.lengths)

    @functools.cached_property
    def first_steps(self) -> AnyArray:
        return starts_of(self.lengths)

    @functools.cached_property
    def first_states(self) -> AnyArray:
        return starts_of(self.lengths + 1)

    @functools.cached_property
    def first_seen(self) -> AnyArray:
        return starts_of(self.seen_counts)

    @functools.cached_property
    def first_taking_part(self) -> AnyArray:
        return starts_of(self.taking_part_counts)

    @functools.cached_property
    def classes(self) -> AnyArray:
        """One number for each pair of task and outcome."""
        classes: AnyArray = 2 * self.tasks + self.successes
        return classes

    @functools.cached_property
    def endings(self) -> AnyArray:
        """The step that shows the outcome: the one that reached the goal, or a failure's last."""
        rewards = np.split(self.steps[:, -1], self.first_steps[1:])
        return np.array(
            [
                goal_step(paid) if success else len(paid) - 1
                for paid, success in zip(rewards, self.successes, strict=True)
            ]
        )

    @functools.cached_property
    def interacts(self) -> AnyArray:
        has_interaction: AnyArray = self.traits & HAS_INTERACTION > 0
        return has_interaction

    @functools.cached_property
    def acts(self) -> AnyArray:
        """Which steps count as acting. Where some have an interaction, as placing a tool has, the rest only wait."""
        return self.interacts if self.interacts.any() else ~self.interacts

    def split(self, episodes: AnyArray, salt: int = 0) -> tuple[AnyArray, AnyArray]:
        """Four fifths of the episodes and the rest, by a hash of their content.

        So copies of an episode stay on one side, and as a memory grows, no episode that an earlier encoder
        trained on comes to validate a later one.
        """
        key = salt.to_bytes(8, "little")
        draws = [
            hashlib.blake2b(digest, digest_size=4, key=key).digest() for digest in self.digests[episodes]
        ]
        held = np.frombuffer(b"".join(draws), "<u4") < HELD_OUT_SHARE * 2**32
        return episodes[~held], episodes[held]

    def fingerprint(self, episodes: AnyArray) -> str:
        return hashlib.sha256(self.digests[episodes].tobytes() + self.classes[episodes].tobytes()).hexdigest()


def goal_step(rewards: Sequence[float] | AnyArray) -> int:
    """A success reached its goal at its best-paid step, or the last of those."""
    return len(rewards) - 1 - int(np.argmax(rewards[::-1]))


def starts_of(counts: AnyArray) -> AnyArray:
    """Where each run begins, when runs of these lengths follow one another."""
    starts: AnyArray = np.cumsum(counts) - counts
    return starts


def runs(starts: AnyArray, counts: AnyArray) -> AnyArray:
    """`range(start, start + count)` for each pair, joined."""
    joined: AnyArray = np.arange(counts.sum()) + (starts - starts_of(counts)).repeat(counts)
    return joined


def _columns(episode: Episode, sizes: Sizes, task: int, sightings: dict[bytes, int]) -> dict[str, AnyArray]:
    features, length = features_of([episode], sizes), len(episode.steps)
    traits = np.frombuffer(traits_of([episode]), np.uint8)
    rows = np.hstack([features.objects, features.positions])
    keys: list[Any] = rows.view(np.dtype((np.void, rows.itemsize * rows.shape[1]))).ravel().tolist()
    seen = np.array([sightings.setdefault(key, len(sightings)) for key in keys], np.int64)
    has_params = np.array([step.params is not None for step in episode.steps])
    content = (features.states, features.steps, features.params, rows)
    digest = hashlib.sha256(b"".join(part.tobytes() for part in content)).digest()
    return {
        "tasks": np.array([task]),
        "successes": np.array([episode.success]),
        "lengths": np.array([length]),
        "digests": np.frombuffer(digest, np.uint8)[None],
        "states": features.states,
        "seen_counts": np.array([len(state.objects) for state in episode.states]),
        "steps": features.steps,
        "actions": np.array([step.action or 0 for step in episode.steps]),
        "traits": traits,
        "has_params": has_params,
        "params": _spread(features.params, has_params),
        "interactions": _spread(features.interactions, traits & HAS_INTERACTION > 0),
        "taking_part_counts": np.array([len(step.participants) for step in episode.steps]),
        "seen": seen,
        "taking_part": seen[features.participants],
    }


def _spread(rows: AnyArray, present: AnyArray) -> AnyArray:
    spread = np.zeros((len(present), rows.shape[1]), np.float32)
    spread[present] = rows
    return spread
