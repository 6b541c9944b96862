"""One episode as sent, joined to the shared nodes that the memory made of it."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from setle.records import Episode, PerceiverSpec
from setle_memory.core.arrays import unit_rows

_ROUNDING = 1e-5


@dataclass(frozen=True)
class Stored:
    """`links` gives an index into `objects` for each sighting. State t has those from `offsets[t]` on."""

    episode: Episode
    returns: Sequence[float]
    objects: list[str]
    links: NDArray[np.intp]
    offsets: NDArray[np.intp]
    interactions: dict[int, str]

    def objects_at(self, state: int) -> list[str]:
        return [self.objects[link] for link in self.links[self.offsets[state] : self.offsets[state + 1]]]

    def participants_at(self, step: int) -> list[str]:
        here = self.objects_at(step)
        return list(dict.fromkeys(here[index] for index in self.episode.steps[step].participants))

    @functools.cached_property
    def state_of_sighting(self) -> NDArray[np.intp]:
        return np.arange(len(self.episode.states)).repeat(np.diff(self.offsets))

    @functools.cached_property
    def first_sights(self) -> dict[str, tuple[int, int]]:
        """The state that first shows each object, and the object's index there."""
        _, sightings = np.unique(self.links, return_index=True)
        states = self.state_of_sighting[sightings]
        places = zip(states.tolist(), (sightings - self.offsets[states]).tolist(), strict=True)
        return dict(zip(self.objects, places, strict=True))

    @functools.cached_property
    def pictures(self) -> dict[str, str]:
        """Each object's PNG. The agent could not know the shared nodes, so a look-alike's may stand in."""
        states, thumbnails = self.episode.states, self.episode.thumbnails
        if not thumbnails:
            return {}
        own = {self.objects[self.links[self.offsets[t.state] + t.object]]: t.png for t in thumbnails}
        if len(own) == len(self.objects):
            return own
        pictured = unit_rows(
            np.array([states[item.state].objects.features[item.object] for item in thumbnails])
        )
        seen = unit_rows(
            np.array([states[state].objects.features[row] for state, row in self.first_sights.values()])
        )
        cosines = seen @ pictured.T
        least = (self.episode.perceiver or PerceiverSpec()).object_threshold - _ROUNDING
        nearest = zip(self.objects, cosines.argmax(axis=1), cosines.max(axis=1), strict=True)
        return {node: thumbnails[best].png for node, best, cosine in nearest if cosine >= least} | own
