"""From clips to the encoder's views."""

from collections.abc import Iterator

import numpy as np
import torch
from torch.nn import functional

from setle_encoder.set_encoder.batches import batched
from setle_encoder.set_encoder.features import AnyArray, Features
from setle_encoder.set_encoder.layout import build_layout
from setle_encoder.set_encoder.module import SetEncoder, Views
from setle_encoder.training.clips import Clips
from setle_encoder.training.corpus import Corpus, runs, starts_of

_STATES_A_RUN = 2_048


def encode(encoder: SetEncoder, corpus: Corpus, clips: Clips, *, edges: bool = True) -> Views:
    """As `SetEncoder.encode`, but a sighting that recurs is projected once."""
    states, steps, lengths = clips.states, clips.steps, clips.lengths
    seen, taking_part = corpus.seen_counts[states], corpus.taking_part_counts[steps]
    group_sizes = np.concatenate([seen, taking_part])
    members = np.concatenate(
        [
            corpus.seen[runs(corpus.first_seen[states], seen)],
            corpus.taking_part[runs(corpus.first_taking_part[steps], taking_part)],
        ]
    )
    present = np.bincount(members) > 0
    sightings = np.flatnonzero(present)
    taken, traits, has_params = corpus.steps[steps], corpus.traits[steps], corpus.has_params[steps]
    taken[:, -1] *= clips.rewarded.repeat(lengths)
    none = np.empty(0, np.int64)
    features, layout = encoder.on_device(
        Features(
            states=corpus.states[states],
            objects=corpus.objects[sightings],
            positions=corpus.positions[sightings],
            steps=taken,
            params=corpus.params[steps[has_params]],
            interactions=corpus.interactions[steps[corpus.interacts[steps]]],
            param_steps=np.flatnonzero(has_params),
            object_groups=none,
            participants=none,
            participant_groups=none,
            group_scales=np.maximum(group_sizes, 1).astype(np.float32)[:, None] ** -0.5,
            group_sums=none,
        ),
        build_layout(
            traits.tobytes(), len(states), np.stack([starts_of(lengths + 1), starts_of(lengths), lengths], 1)
        ),
    )
    device = features.states.device
    group_sums = functional.embedding_bag(
        torch.tensor((np.cumsum(present) - 1)[members], device=device),
        encoder.project.objects(features.objects, features.positions),
        torch.tensor(starts_of(group_sizes), device=device),
        mode="sum",
    )
    summed = features._replace(
        objects=features.objects[:0], positions=features.positions[:0], group_sums=group_sums
    )
    views: Views = encoder(summed, layout if edges else layout._replace(edges=layout.edges[:, :0]))[0]
    return views


def embed(
    encoder: SetEncoder, corpus: Corpus, clips: Clips, view: str = "embedding", *, edges: bool = True
) -> AnyArray:
    """One view of any number of clips, without gradients."""
    with torch.inference_mode():
        rows = [getattr(encode(encoder, corpus, part, edges=edges), view) for part in in_parts(clips)]
        return torch.cat(rows).cpu().numpy()


def in_parts(clips: Clips) -> Iterator[Clips]:
    sizes = (clips.lengths + 1).tolist()
    return (
        clips.take(np.array(rows)) for rows in batched(range(len(sizes)), sizes.__getitem__, _STATES_A_RUN)
    )
