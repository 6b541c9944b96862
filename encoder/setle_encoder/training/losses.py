"""SETLE's losses on episodes (eq. 12-15), and one on moments for what agents ask of them."""

import torch
from torch import Tensor
from torch.nn import functional

from setle_encoder.set_encoder.module import Views
from setle_encoder.training.sampling import Batch, Neighbours
from setle_encoder.training.settings import Settings

_HARDNESS = 0.3
_SCHEMA_SHARE = 0.8  # the rest of the triplet loss is on the embedding, which also has to keep moments apart
_NEVER = -1e4


def triplet_loss(embeddings: Tensor, classes: Tensor, margin: float) -> Tensor:
    """Eq. 12 over every triplet of the batch. A negative has another task, the other outcome, or both.

    The nearer a negative, the more it counts. Otherwise the outcomes part, and the tasks within each stay together.
    """
    distances, alike = _distances(embeddings), classes[:, None] == classes
    anchors, positives = (alike & ~_diagonal(classes)).nonzero(as_tuple=True)
    shares = (-distances.detach() / _HARDNESS).masked_fill(alike, _NEVER).softmax(1) * ~alike
    hinges = torch.relu(distances[anchors, positives, None] - distances[anchors] + margin)
    return _mean((hinges * shares[anchors]).sum(1))


def cross_view_loss(meta_path: Tensor, schema: Tensor, classes: Tensor, temperature: float) -> Tensor:
    """Eq. 15. The rivals of an episode's own schema view are those of its negatives."""
    scores = functional.normalize(meta_path) @ functional.normalize(schema).T / temperature
    own = _diagonal(classes)
    return _surprise(scores, own | (classes[:, None] != classes), own)


def neighbour_loss(embeddings: Tensor, neighbours: Neighbours) -> Tensor:
    """Neighbourhood components analysis (Goldberger et al., 2004): a soft nearest neighbour should be wanted.

    One wanted neighbour nearby is enough, so unlike a triplet it does not draw a whole class to one point.
    """
    rows, allowed, wanted, weight, temperature = neighbours
    masks = (torch.tensor(mask, device=embeddings.device) for mask in (allowed, wanted))
    return weight * _surprise(-_distances(embeddings[rows]) / temperature, *masks)


def loss_of(views: Views, batch: Batch, settings: Settings) -> Tensor:
    count, device = len(batch.classes), views.embedding.device
    classes = torch.tensor(batch.classes, device=device)
    on_embedding, on_schema = (
        triplet_loss(functional.normalize(view[:count]), classes, settings.margin)
        for view in (views.embedding, views.schema)
    )
    loss = torch.lerp(on_embedding, on_schema, _SCHEMA_SHARE)
    if settings.loss == "hybrid":  # eq. 13
        cross_view = cross_view_loss(
            views.meta_path[:count], views.schema[:count], classes, settings.temperature
        )
        loss = settings.triplet_share * loss + (1 - settings.triplet_share) * cross_view
    return loss + sum(neighbour_loss(views.embedding, item) for item in batch.neighbours)


def _distances(units: Tensor) -> Tensor:
    return (2 - 2 * units @ units.T).clamp_min(1e-6).sqrt()


def _diagonal(classes: Tensor) -> Tensor:
    return torch.eye(len(classes), dtype=torch.bool, device=classes.device)


def _surprise(scores: Tensor, allowed: Tensor, wanted: Tensor) -> Tensor:
    """Minus the log of the softmax's mass on what is wanted, over the rows that want anything."""
    everything, target = (scores.masked_fill(~mask, _NEVER).logsumexp(1) for mask in (allowed, wanted))
    return _mean((everything - target)[wanted.any(1)])


def _mean(terms: Tensor) -> Tensor:
    """Zero for no terms: a memory with one task and one outcome has no triplets."""
    return terms.sum() / max(len(terms), 1)
