"""The working graph as a policy's input (SETLE 5.2): the last 4 states, and what was recalled for them."""

import functools
from typing import Any

import numpy as np
import torch
import xxhash
from torch import Tensor, nn

from setle import SchemaMismatch, Window, limits
from setle.sizes import Sizes
from setle_agents.agent import Situation
from setle_agents.dqn.replay import Columns, Replay
from setle_agents.dqn.settings import DqnSettings
from setle_encoder.enrichment.candidates import Candidates, candidates_of
from setle_encoder.enrichment.module import Enrichment
from setle_encoder.set_encoder.features import AnyArray, Features, features_of
from setle_encoder.set_encoder.layout import HAS_INTERACTION, Layout, build_layout, traits_of
from setle_encoder.set_encoder.module import SetEncoder
from setle_encoder.set_encoder.seeded import HIDDEN, Weights
from setle_encoder.training.corpus import runs, starts_of

_HAS_PARAMS = 4  # beside the layout's traits of a step


class GraphEncoder(nn.Module):
    """The embedding of G*, or without enrichment that of the working graph as it was perceived."""

    def __init__(self, pathway: Enrichment | SetEncoder) -> None:
        super().__init__()
        self.pathway = pathway

    def forward(self, *graphs: Any) -> Tensor:
        output = self.pathway(*graphs)
        embedding: Tensor = (output if isinstance(self.pathway, Enrichment) else output[0]).embedding
        return embedding


class Graphs:
    """Keeps each state once, in half precision, and puts windows together when they are drawn."""

    size = HIDDEN

    def __init__(self, sizes: Sizes, weights: Weights, settings: DqnSettings) -> None:
        self._sizes = sizes
        self._weights = weights
        self._settings = settings

    def encoder(self) -> nn.Module:
        settings, encoder = self._settings, SetEncoder(self._sizes, self._weights)
        pathway = Enrichment(encoder, settings.top_n, settings.temperature) if settings.enriches else encoder
        return GraphEncoder(pathway).requires_grad_(settings.optimise)

    def record(self, situation: Situation) -> tuple[Columns, Columns]:
        _, window, recall = situation
        last = Window(window.states[-2:], window.steps[-1:])
        if self._sizes.admit(last) != self._sizes:
            raise SchemaMismatch(
                f"A state or step has a kind of vector that the first had not: {self._sizes}"
            )
        features, count = features_of([last], self._sizes), len(last.states[-1].objects)
        took_part = np.zeros(limits.MAX_OBJECTS, np.bool_)
        took_part[features.participants] = True
        state = {
            "state": features.states[-1],
            "step": features.steps.sum(0),  # one row, or zeros where the step lacks it
            "params": features.params.sum(0),
            "interaction": features.interactions.sum(0),
            "traits": np.array(sum(traits_of([last])) + _HAS_PARAMS * len(features.params), np.uint8),
            "participants": np.packbits(took_part),
        }
        if self._settings.enriches:
            candidates = candidates_of(recall.nodes if recall else [], self._sizes, self._settings.candidates)
            state |= {"query": recall.embedding if recall else np.zeros(HIDDEN), **candidates._asdict()}
            state["links"] = np.packbits(candidates.links, axis=-1)
        first = len(features.objects) - count
        objects = _halved({"object": features.objects[first:], "position": features.positions[first:]})
        sightings = [xxhash.xxh3_64_intdigest(row) for row in np.concatenate([*objects.values()], axis=1)]
        return _halved(state), {**objects, "sighting": np.array(sightings, np.uint64)}

    def batch(self, replay: Replay, rows: AnyArray) -> tuple[Any, ...]:
        graphs = _windows(replay, rows)
        if not self._settings.enriches:
            return graphs
        states = replay.states
        links = np.unpackbits(states.take("links", rows), axis=-1, count=self._settings.candidates)
        candidates = Candidates(
            states.tensor("kinds", rows), states.tensor("vectors", rows), torch.from_numpy(links)
        )
        return *graphs, states.tensor("query", rows), candidates


def _halved(columns: Columns) -> Columns:
    """Every number has been through asinh, so it fits."""
    return {
        name: rows.astype(np.float16) if rows.dtype.kind == "f" else rows for name, rows in columns.items()
    }


def _windows(replay: Replay, ends: AnyArray) -> tuple[Features[Tensor], Layout[Tensor]]:
    """The windows that end at these rows, which encode as those of `SetEncoder.graph` do."""
    table = replay.states
    lengths = np.minimum(table.take("time", ends), limits.WINDOW_STATES - 1)
    states, steps = runs(ends - lengths, lengths + 1), runs(ends - lengths + 1, lengths)
    traits, counts = table.take("traits", steps), table.take("object_count", states)
    objects = runs(table.take("first_object", states), counts)
    took_part = np.unpackbits(table.take("participants", steps), axis=1, count=max(1, counts.max()))
    of_step, among_objects = took_part.nonzero()
    participants = starts_of(counts)[runs(starts_of(lengths + 1), lengths)[of_step]] + among_objects
    groups = np.concatenate([np.arange(len(states)).repeat(counts), len(states) + of_step])
    group_sizes = np.bincount(groups, minlength=len(states) + len(steps))
    # Most objects recur in the same place. Each is projected once, and joins other groups as a participant does.
    _, firsts, sightings = np.unique(replay.objects.take("sighting", objects), True, True)
    members, again = np.concatenate([sightings, sightings[participants]]), np.ones(len(groups), np.bool_)
    again[firsts] = False
    with_params = np.flatnonzero(traits & _HAS_PARAMS)
    features = Features(
        states=table.tensor("state", states),
        objects=replay.objects.tensor("object", objects[firsts]),
        positions=replay.objects.tensor("position", objects[firsts]),
        steps=table.tensor("step", steps),
        params=table.tensor("params", steps[with_params]),
        interactions=table.tensor("interaction", steps[traits & HAS_INTERACTION > 0]),
        param_steps=torch.from_numpy(with_params),
        object_groups=torch.from_numpy(groups[firsts]),
        participants=torch.from_numpy(members[again]),
        participant_groups=torch.from_numpy(groups[again]),
        group_scales=torch.from_numpy(np.maximum(group_sizes, 1).astype(np.float32)[:, None] ** -0.5),
        group_sums=torch.zeros(len(group_sizes), HIDDEN),
    )
    return features, _layout((traits % _HAS_PARAMS).tobytes(), tuple(lengths.tolist()))


@functools.lru_cache(maxsize=64)  # for acting, which meets the same few shapes again and again
def _layout(traits: bytes, window_steps: tuple[int, ...]) -> Layout[Tensor]:
    lengths = np.array(window_steps)
    spans = np.stack([starts_of(lengths + 1), starts_of(lengths), lengths], 1)
    return Layout(*map(torch.from_numpy, build_layout(traits, len(traits) + len(lengths), spans)))
