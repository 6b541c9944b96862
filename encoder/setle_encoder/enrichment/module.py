"""Attend to recalled nodes, inject the best into the working graph, and encode it again.

The memory's `recall` does lines 1-5 of SETLE's Algorithm 3. This module does lines 6-9, and step 6 of 5.2.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from setle import Node, Recall, Window, checks
from setle_encoder.enrichment.candidates import ABSENT, KINDS, Candidates, candidates_of, vector_size
from setle_encoder.set_encoder.features import STEP_SIZE, Features, width
from setle_encoder.set_encoder.layout import Layout
from setle_encoder.set_encoder.module import Injected, SetEncoder, normalised
from setle_encoder.set_encoder.seeded import HIDDEN

_KEY_SIZE = 32
# Finite, so that a graph without candidates has a softmax and not NaN.
_NEVER = -1e9


class InjectedNode(NamedTuple):
    """A recalled node in the working graph, with its edges. `attention` is its alpha of eq. 17."""

    node: Node
    attention: float
    source: Literal["setle"] = "setle"


class Enriched(NamedTuple):
    """A row for each graph."""

    embedding: Tensor  # of the enriched graph, a unit vector
    attention: Tensor  # over the candidates; zero for padding
    chosen: Tensor  # the injected candidates' indices, best first; ABSENT where there were too few

    def injected(self, graph: int, recall: Recall) -> list[InjectedNode]:
        """What was added to one graph, given its recall."""
        chosen, attention = self.chosen[graph].tolist(), self.attention[graph].tolist()
        return [InjectedNode(recall.nodes[index], attention[index]) for index in chosen if index != ABSENT]


class CandidateAttention(nn.Module):
    """Eq. 17: alpha = softmax(<W_q query, W_k candidate> / tau).

    W_k has a block and a bias for each kind of node, as their vectors mean different things.
    """

    def __init__(self, candidate_size: int, temperature: float) -> None:
        super().__init__()
        self.temperature = temperature
        self.query = nn.Parameter(torch.randn(HIDDEN, _KEY_SIZE))
        self.keys = nn.Parameter(torch.randn(_KEY_SIZE, len(KINDS), candidate_size + 1) / _KEY_SIZE)

    def forward(self, query: Tensor, candidates: Candidates[Tensor]) -> Tensor:
        """The scores before the softmax. W_k is applied to the one query and not to each candidate."""
        probes = (query @ self.query @ self.keys.flatten(1)).view(-1, *self.keys.shape[1:])
        as_each_kind = torch.baddbmm(probes[..., -1:], probes[..., :-1], candidates.vectors.mT)
        scores = as_each_kind.gather(1, candidates.kinds.long().clamp(min=0)[:, None])[:, 0]
        return (scores / self.temperature).masked_fill(candidates.kinds == ABSENT, _NEVER)


class Enrichment(nn.Module):
    """Encodes working graphs, each with the `top_n` nodes of its recall that the attention prefers.

    An injected node sends to the graph's current state, and along its recalled edges to other injected nodes.
    Its vector is scaled by its share of their attention, which is how gradients reach W_q and W_k.
    """

    def __init__(self, encoder: SetEncoder, top_n: int = 4, temperature: float = 1.0) -> None:
        super().__init__()
        if checks.number("temperature", temperature) <= 0:
            raise checks.refuse("temperature", "above 0", temperature)
        self.top_n = checks.integer("top_n", top_n, 1)
        self.encoder = encoder
        self.attention = CandidateAttention(vector_size(encoder.sizes), temperature)
        # The mark `source=setle`, by which the encoder can tell what is recalled from what is seen.
        self.source = nn.Parameter(0.1 * torch.randn(len(KINDS), HIDDEN))

    def enrich(self, windows: Sequence[Window], recalls: Sequence[Recall]) -> Enriched:
        """As `forward`, from each window and the memory's answer for it."""
        if len(windows) != len(recalls) or not windows:
            raise checks.refuse(
                "recalls", f"one for each of {len(windows)} windows, at least one", len(recalls)
            )
        count, device = max(1, *(len(recall.nodes) for recall in recalls)), self.source.device
        each = [candidates_of(recall.nodes, self.encoder.sizes, count) for recall in recalls]
        candidates = Candidates(
            *(torch.tensor(np.stack(part), device=device) for part in zip(*each, strict=True))
        )
        query = torch.tensor(np.stack([recall.embedding for recall in recalls]), device=device)
        enriched: Enriched = self(*self.encoder.graph(windows), query, candidates)
        return enriched

    def forward(
        self,
        features: Features[Tensor],
        layout: Layout[Tensor],
        query: Tensor,
        candidates: Candidates[Tensor],
    ) -> Enriched:
        """`query` has each recall's embedding, which is z_query of line 1."""
        scores = self.attention(query, candidates)  # line 6
        best, chosen = scores.topk(min(self.top_n, scores.shape[1]))  # line 7
        graphs = torch.arange(len(chosen), device=chosen.device)[:, None]
        kinds = candidates.kinds[graphs, chosen].long()
        present = kinds != ABSENT
        vectors = self._project(kinds.flatten(), candidates.vectors[graphs, chosen].flatten(0, 1))
        links = candidates.links[graphs[..., None], chosen[..., None], chosen[:, None]]
        shares = best.softmax(1)
        if self.top_n == 1:  # a lone share is always 1, so it takes the gradient of its log-attention
            logs = scores.log_softmax(1).gather(1, chosen)
            shares = (logs - logs.detach()).exp()
        injected = Injected(vectors * shares.view(-1, 1), *_edges(layout, present, links))  # line 8
        views, _ = self.encoder(features, layout, injected)
        attention = scores.softmax(1) * (candidates.kinds != ABSENT)
        return Enriched(views.embedding, attention, chosen.masked_fill(~present, ABSENT))

    def _project(self, kinds: Tensor, vectors: Tensor) -> Tensor:
        """By the encoder's own projections. The rows are few, so each is read as every kind, and one is kept."""
        project, sizes, kinds = self.encoder.project, self.encoder.sizes, kinds.clamp(min=0)
        objects = project.objects(
            vectors[:, : width(sizes.object)], vectors.narrow(1, width(sizes.object), width(sizes.position))
        )
        others = project.step(vectors[:, :STEP_SIZE])
        if sizes.params:
            others = others + project.params(vectors.narrow(1, STEP_SIZE, sizes.params))
        if sizes.interaction:
            interactions = project.interactions(vectors[:, : sizes.interaction])
            others = interactions.where(kinds[:, None] == KINDS.index("interaction"), others)
        projected = objects.where(kinds[:, None] == KINDS.index("object"), normalised(others))
        return projected + self.source.index_select(0, kinds)


def _edges(layout: Layout[Tensor], present: Tensor, links: Tensor) -> tuple[Tensor, Tensor]:
    """Sources and targets: from each injected node to its graph's current state, then among themselves."""
    each = present.shape[1]
    graphs, nodes = present.nonzero(as_tuple=True)
    linked, sources, targets = links.nonzero(as_tuple=True)
    return (
        torch.cat([graphs * each + nodes, linked * each + sources]),
        torch.cat([layout.newest[graphs], len(layout.rows) + linked * each + targets]),
    )
