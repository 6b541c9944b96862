"""The episode path: validate, embed, resolve shared nodes, commit. Concurrent calls share one commit."""

from collections import deque
from dataclasses import dataclass, field

from setle.answers import Receipt
from setle.errors import Conflict, SchemaMismatch, SetleError, Unavailable
from setle.records import Episode, PerceiverSpec
from setle.sizes import Sizes
from setle_memory.core import keys
from setle_memory.core.contents import Contents
from setle_memory.core.digest import digest
from setle_memory.core.encoders import Encoders
from setle_memory.core.replica import Replica
from setle_memory.core.resolver import Resolver
from setle_memory.stores.base import Batch
from setle_memory.stores.changes import Embedded, Shaped


@dataclass
class _Job:
    """One call: all of its episodes are stored, or none."""

    episodes: list[Episode]
    fingerprints: list[str]
    sizes: Sizes
    embedded: dict[tuple[str, str], Embedded] = field(default_factory=dict)
    outcome: list[Receipt] | SetleError | None = None


class Inserter:
    def __init__(self, replica: Replica, encoders: Encoders) -> None:
        self._replica = replica
        self._encoders = encoders
        self._waiting: deque[_Job] = deque()

    def add(self, episodes: list[Episode]) -> list[Receipt]:
        contents = self._replica.contents
        sizes = contents.sizes
        for index, episode in enumerate(episodes):
            try:
                sizes = sizes.admit(episode)
            except SchemaMismatch as error:
                raise (
                    SchemaMismatch(f"`episodes[{index}]`: {error}") if len(episodes) > 1 else error
                ) from None
        job = _Job(episodes, [keys.fingerprint(episode) for episode in episodes], sizes)
        self._embed(job, contents, [episode for episode in episodes if episode.id not in contents.traces])
        self._waiting.append(job)
        with self._replica.writing:
            if job.outcome is None:
                self._commit([self._waiting.popleft() for _ in range(len(self._waiting))])
        if isinstance(job.outcome, SetleError):
            raise job.outcome
        assert job.outcome is not None
        return job.outcome

    def _embed(self, job: _Job, contents: Contents, episodes: list[Episode]) -> None:
        """Done before the lock is taken, except for what an activation or a delete then made necessary."""
        encoder = contents.active
        missing = [episode for episode in episodes if (encoder, episode.id) not in job.embedded]
        for entry in self._encoders.embed(encoder, job.sizes, missing):
            job.embedded[encoder, entry.episode_id] = entry

    def _commit(self, jobs: list[_Job]) -> None:
        outcomes: list[list[Receipt] | SetleError] = []

        def decide(contents: Contents) -> Batch:
            draft = _Draft(contents)
            outcomes.clear()
            for job in jobs:
                try:
                    shape, new = draft.admit(job)
                    self._embed(job, contents, [episode for episode, _ in new.values()])
                except SetleError as error:
                    outcomes.append(error)
                else:
                    outcomes.append(draft.include(job, shape, new))
            return draft.batch

        try:
            self._replica.write(decide)
        except BaseException as error:
            shared = error if isinstance(error, SetleError) else Unavailable(f"The write failed: {error!r}")
            outcomes[:] = [shared] * len(jobs)
            raise
        finally:
            for job, outcome in zip(jobs, outcomes, strict=True):
                job.outcome = outcome


_New = dict[str, tuple[Episode, str]]


class _Draft:
    """A batch under construction, and the namespace as it will be once the batch is in."""

    def __init__(self, contents: Contents) -> None:
        self.batch = Batch()
        self._contents = contents
        self._shape = Shaped(contents.sizes, contents.perceiver)
        self._fingerprints: dict[str, str] = {}
        self._resolvers: tuple[Resolver, Resolver] | None = None

    def admit(self, job: _Job) -> tuple[Shaped, _New]:
        """The shape after this job and its episodes that are new, or the reason that it is refused."""
        perceiver = self._shape.perceiver
        new: _New = {}
        for episode, fingerprint in zip(job.episodes, job.fingerprints, strict=True):
            used = episode.perceiver or PerceiverSpec()
            if used != (perceiver := perceiver or used):
                raise SchemaMismatch(
                    f"`perceiver` is {used}; this namespace holds {perceiver}. Use another namespace"
                )
            known = new[episode.id][1] if episode.id in new else self._fingerprint(episode.id)
            if known is None:
                new[episode.id] = episode, fingerprint
            elif known != fingerprint:
                raise Conflict(f"`id` {episode.id!r} already names a different episode")
        return Shaped(self._shape.sizes.merge(job.sizes), perceiver), new

    def _fingerprint(self, episode_id: str) -> str | None:
        stored = self._contents.traces.get(episode_id)
        return stored.fingerprint if stored else self._fingerprints.get(episode_id)

    def include(self, job: _Job, shape: Shaped, new: _New) -> list[Receipt]:
        if shape != self._shape:
            self._shape = shape
            self.batch.changes.append(shape)
        for episode, fingerprint in new.values():
            self._fingerprints[episode.id] = fingerprint
            self.batch.episodes[episode.id] = episode
            self.batch.changes.append(digest(episode, fingerprint, *self._resolving()))
            self.batch.changes.append(job.embedded[self._contents.active, episode.id])
        return [Receipt(episode.id, new.pop(episode.id, None) is not None) for episode in job.episodes]

    def _resolving(self) -> tuple[Resolver, Resolver]:
        if self._resolvers is None:
            perceiver = self._shape.perceiver or PerceiverSpec()
            self._resolvers = (
                Resolver(self._contents.objects, perceiver.object_threshold),
                Resolver(self._contents.interactions, perceiver.interaction_threshold),
            )
        return self._resolvers
