"""Turn an episode into its entry in the change log."""

import numpy as np

from setle.checks import Array
from setle.records import Episode
from setle_memory.core import keys
from setle_memory.core.resolver import Resolver
from setle_memory.stores.changes import Inserted


def digest(episode: Episode, fingerprint: str, objects: Resolver, interactions: Resolver) -> Inserted:
    states, steps = episode.states, episode.steps
    state_keys = [keys.state_key(state) for state in states]
    seen = [state.objects for state in states if len(state.objects)]
    interacting = {
        index: step.interaction for index, step in enumerate(steps) if step.interaction is not None
    }
    return Inserted(
        episode_id=episode.id,
        fingerprint=fingerprint,
        task=episode.task,
        success=episode.success,
        terminated=episode.terminated,
        truncated=episode.truncated,
        window_keys=keys.moment_keys(state_keys, [keys.step_key(step) for step in steps]),
        state_keys=state_keys,
        object_counts=[len(state.objects) for state in states],
        objects=objects.resolve(_joined([item.features for item in seen])),
        positions=_joined([item.positions for item in seen]).ravel(),
        local=[state.local for state in states],
        actions=[step.action for step in steps],
        params=[step.params for step in steps],
        rewards=[step.reward for step in steps],
        participants=[step.participants for step in steps],
        interacting_steps=list(interacting),
        interactions=interactions.resolve(_joined([vector[None] for vector in interacting.values()])),
    )


def _joined(matrices: list[Array]) -> Array:
    return np.concatenate(matrices) if matrices else np.empty((0, 0), np.float32)
