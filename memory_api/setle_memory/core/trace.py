"""One stored episode, as recall reads it from RAM."""

import itertools
import sys
from array import array
from collections.abc import Iterator

import msgspec

from setle import limits
from setle.answers import Ending, EpisodeSummary
from setle_memory.core.shared_nodes import NodeTable
from setle_memory.stores.changes import Inserted

Context = tuple[str, ...]


class Experience(msgspec.Struct, gc=False):
    """What one step shows about its action."""

    action: int | None
    changed: bool
    ending: Ending | None
    future_return: float


class Trace:
    """Columns over the episode's states and steps. Objects and interactions are slots of the node tables."""

    __slots__ = (
        "actions",
        "contexts",
        "fingerprint",
        "id",
        "interactions",
        "object_slots",
        "offsets",
        "params",
        "participants",
        "positions",
        "returns",
        "rewards",
        "seq",
        "shared_objects",
        "state_keys",
        "success",
        "task",
        "terminated",
        "truncated",
        "window_keys",
    )

    def __init__(self, seq: int, entry: Inserted, objects: NodeTable, interactions: NodeTable) -> None:
        self.seq = seq
        self.id = entry.episode_id
        self.fingerprint = entry.fingerprint
        self.task = sys.intern(entry.task)
        self.success = entry.success
        self.terminated = entry.terminated
        self.truncated = entry.truncated
        self.window_keys = array("Q", entry.window_keys)
        self.state_keys = array("Q", entry.state_keys)
        self.actions = tuple(entry.actions)
        self.params = tuple(entry.params)
        self.participants = tuple(entry.participants)
        self.rewards = array("d", entry.rewards)
        self.returns = _discounted_returns(entry.rewards)

        self.offsets = array("q", itertools.accumulate(entry.object_counts, initial=0))
        self.shared_objects = objects.retain(entry.objects.ids, entry.objects.matrix)
        self.object_slots = self.shared_objects.take(entry.objects.links)
        self.positions = entry.positions.reshape(
            self.offsets[-1], len(entry.positions) // (self.offsets[-1] or 1)
        )
        used = interactions.retain(entry.interactions.ids, entry.interactions.matrix).tolist()
        self.interactions: dict[int, int] = {
            step: used[link]
            for step, link in zip(entry.interacting_steps, entry.interactions.links, strict=True)
        }
        self.contexts = _contexts(entry, self.offsets) if any(entry.local) else ()
        """One for each state, or none at all."""

    @property
    def steps(self) -> int:
        return len(self.actions)

    def experience(self, step: int) -> Experience:
        ending: Ending | None = None
        if self.terminated and step == len(self.actions) - 1:
            ending = "success" if self.success else "failure"
        changed = self.state_keys[step] != self.state_keys[step + 1]
        return Experience(self.actions[step], changed, ending, self.returns[step])

    def in_contexts(self) -> Iterator[tuple[int, Context, Experience]]:
        """The steps that were taken in a local context."""
        for step, context in enumerate(self.contexts[:-1]):
            if context:
                yield step, context, self.experience(step)

    def summary(self) -> EpisodeSummary:
        return EpisodeSummary(
            self.id, self.task, self.success, self.terminated, self.truncated, self.steps, sum(self.rewards)
        )


def _contexts(entry: Inserted, offsets: "array[int]") -> tuple[Context, ...]:
    ids, links = entry.objects.ids, entry.objects.links
    return tuple(
        tuple([sys.intern(ids[links[start + index]]) for index in local])
        for start, local in zip(offsets, entry.local, strict=False)
    )


def _discounted_returns(rewards: list[float]) -> "array[float]":
    """The return from each state on; 0 from the last."""
    backwards = itertools.accumulate(
        reversed(rewards), lambda later, reward: reward + limits.DISCOUNT * later, initial=0.0
    )
    return array("d", backwards)[::-1]
