"""Collections, played side by side and stored in a memory."""

import contextlib
import itertools
from collections.abc import Callable, Sequence

import joblib

from setle import Memory, SchemaMismatch, Window
from setle_agents.collecting.playing import Collection, Recordings, record
from setle_agents.collecting.replaying import replay
from setle_agents.environments.catalogue import make_world
from setle_encoder.set_encoder.batches import batched

_STEPS_A_COMMIT = 1_000


def fill(
    memory: Memory,
    collections: Sequence[Collection],
    *,
    perceiver: str | None = None,
    jobs: int | None = None,
    note: Callable[[str], None] = lambda _: None,
) -> list[Recordings]:
    """Tasks are stored in turns, once all have been played, so that an interruption leaves no task out."""
    _check_perceivers(memory, collections, perceiver)
    workers = joblib.Parallel(min(jobs or joblib.cpu_count(), len(collections)), return_as="generator")
    played = []
    for recordings in workers(map(joblib.delayed(record), collections)):
        played.append(recordings)
        note(
            f"[{len(played)}/{len(collections)}] {recordings.env_id}: "
            f"{recordings.successes} successes and {recordings.failures} failures"
        )
    note("Storing them")
    turns = itertools.zip_longest(*(replay(recordings, perceiver) for recordings in played))
    episodes = filter(None, itertools.chain.from_iterable(turns))
    for batch in batched(episodes, lambda episode: len(episode.steps), _STEPS_A_COMMIT):
        memory.add_all(batch)
    return played


def _check_perceivers(memory: Memory, collections: Sequence[Collection], perceiver: str | None) -> None:
    """What the memory would refuse, before minutes are spent on playing."""
    stats = memory.stats()
    expected, sizes = stats.perceiver, stats.sizes
    for collection in collections:
        world = make_world(collection.env_id, perceiver)
        with contextlib.closing(world.env):
            if (spec := world.perceiver.spec) != (expected := expected or spec):
                raise SchemaMismatch(
                    f"{collection.env_id} is seen through {spec.id!r}, and the other episodes through "
                    f"{expected.id!r}. Use another --namespace, or one --perceiver for all"
                )
            world.perceiver.reset()
            sizes = sizes.admit(Window([world.perceiver.perceive(world.env.reset(seed=0)[0])]))
