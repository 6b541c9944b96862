"""The SET encoder of SETLE 3.3 and 4.1: the one forward pass, for training and, exported, for serving.

Messages flow up the hierarchy and forward in time. Objects only send, so each set of them is added up once
and is then a neighbour in every layer: the same result as a message from each, at a fraction of the cost.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from setle.records import Window
from setle.sizes import Sizes
from setle_encoder.set_encoder import weights as files
from setle_encoder.set_encoder.features import STEP_SIZE, AnyArray, Features, features_of, width
from setle_encoder.set_encoder.layout import META_PATHS, PLACE_SIZE, Layout, layout_of
from setle_encoder.set_encoder.pyg import torch_geometric
from setle_encoder.set_encoder.seeded import HEADS, HIDDEN, LAYERS, Weights, seeded_weights

# Attention scores are capped softly, so the softmax needs no maximum for each graph.
_LARGEST_SCORE = 8.0


class Views(NamedTuple):
    """A row for each graph: the unit embedding, and the two views that it joins (eq. 15 aligns them)."""

    embedding: Tensor
    schema: Tensor
    meta_path: Tensor


class Injected(NamedTuple):
    """Extra nodes, which pass messages like the others and reach the views only through their edges.

    Edge `i` leads from `vectors[sources[i]]` to `targets[i]`, which counts the layout's nodes and then these.
    """

    vectors: Tensor
    sources: Tensor
    targets: Tensor


class RowSum(torch_geometric.nn.Aggregation):  # type: ignore[misc]
    """A sum that moves whole rows. PyG's own scatters each number, which is slow once exported."""

    def forward(self, x: Tensor, index: Tensor, dim_size: int, **_: Any) -> Tensor:
        return _add_rows(x, index, dim_size)


def _add_rows(rows: Tensor, targets: Tensor, count: int) -> Tensor:
    return rows.new_zeros((count, *rows.shape[1:])).index_add(0, targets, rows)


def normalised(vectors: Tensor) -> Tensor:
    return functional.layer_norm(vectors, (HIDDEN,), eps=1e-8)


def _joined(nodes: Tensor, edges: Tensor, injected: Injected) -> tuple[Tensor, Tensor]:
    """The injected nodes follow the layout's, so the groups of objects move up behind them."""
    own, (sources, targets) = len(nodes), edges
    sources = torch.cat([sources + (sources >= own) * len(injected.vectors), own + injected.sources])
    return torch.cat([nodes, injected.vectors]), torch.stack(
        [sources, torch.cat([targets, injected.targets])]
    )


class NodeTable(nn.Module):
    """A learned entry for each shared node that training met often (3.3.2), added to the node's projection.

    A vector finds its entry by cosine, as it finds its node (eq. 7), so serving needs no node ids. The entry
    fades in between cosines of `1 - 2 / sharpness**2` and `1 - 1 / sharpness**2`. Other vectors get none.
    """

    keys: Tensor
    sharpness: Tensor

    def __init__(self, shape: Sequence[int]) -> None:
        super().__init__()
        self.register_buffer("keys", torch.empty(*shape))
        self.register_buffer("sharpness", torch.empty(1))
        self.entries = nn.Parameter(torch.empty(shape[0], HIDDEN))

    def forward(self, vectors: Tensor, projected: Tensor) -> Tensor:
        slope = self.sharpness * self.sharpness
        nearness = functional.linear(functional.normalize(vectors), self.keys * slope, 2 - slope)
        return torch.addmm(projected, functional.hardtanh(nearness, 0, 1), self.entries)


class Projections(nn.Module):
    """A projection for each type of node, and a table for each type that episodes share."""

    def __init__(self, sizes: Sizes, weights: Weights) -> None:
        super().__init__()
        self.state = nn.Linear(width(sizes.state), HIDDEN)
        self.object = nn.Linear(width(sizes.object), HIDDEN)
        self.position = nn.Linear(width(sizes.position), HIDDEN)
        self.step = nn.Linear(STEP_SIZE, HIDDEN, bias=False)
        self.params = nn.Linear(width(sizes.params), HIDDEN)
        self.interaction = nn.Linear(width(sizes.interaction), HIDDEN)
        self.place = nn.Linear(PLACE_SIZE, HIDDEN, bias=False)
        self.object_table = NodeTable(weights["project.object_table.keys"].shape)
        self.interaction_table = NodeTable(weights["project.interaction_table.keys"].shape)

    def objects(self, objects: Tensor, positions: Tensor) -> Tensor:
        """What times where. Were they added, a set of objects would not show which is where."""
        what = normalised(self.object_table(objects, self.object(objects)))
        return what * torch.sin(self.position(positions))

    def interactions(self, interactions: Tensor) -> Tensor:
        projected: Tensor = self.interaction_table(interactions, self.interaction(interactions))
        return projected

    def rows(self, features: Features[Tensor]) -> Tensor:
        """States, then affordances, then interactions."""
        affordances = self.step(features.steps).index_add(
            0, features.param_steps, self.params(features.params)
        )
        interactions = self.interactions(features.interactions)
        return normalised(torch.cat([self.state(features.states), affordances, interactions]))

    def group_sums(self, features: Features[Tensor]) -> Tensor:
        objects = self.objects(features.objects, features.positions)
        sums = features.group_sums.index_add(0, features.object_groups, objects)
        return sums.index_add(0, features.participant_groups, objects.index_select(0, features.participants))


class SchemaView(nn.Module):
    """The SET node attends to its states, affordances and interactions.

    Its query is the same learned vector in every graph, so query and keys fold into one matrix, `scores`.
    """

    def __init__(self) -> None:
        super().__init__()
        self.scores = nn.Linear(HIDDEN, HEADS, bias=False)
        self.values = nn.Linear(HIDDEN, HIDDEN)
        self.output = nn.Linear(HIDDEN, HIDDEN)

    def forward(self, nodes: Tensor, layout: Layout[Tensor]) -> Tensor:
        count = layout.newest.shape[0]
        attention = (torch.exp(_LARGEST_SCORE * torch.tanh(self.scores(nodes))) * layout.priors).unsqueeze(1)
        values = self.values(nodes).view(-1, HIDDEN // HEADS, HEADS) * attention
        heads = _add_rows(values, layout.graphs, count) / _add_rows(attention, layout.graphs, count)
        view: Tensor = self.output(heads.view(-1, HIDDEN))
        return view


class MetaPathView(nn.Module):
    """A graph convolution along each meta-path into the SET node, then semantic attention between them.

    HeCo averages the semantic scores over a batch. Here each graph has its own, so none affects another.
    """

    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(len(META_PATHS), HIDDEN, HIDDEN))
        self.bias = nn.Parameter(torch.empty(len(META_PATHS), 1, HIDDEN))
        self.slope = nn.Parameter(torch.empty(HIDDEN))
        self.keys = nn.Linear(HIDDEN, HIDDEN)
        self.query = nn.Linear(HIDDEN, 1, bias=False)

    def forward(self, sources: Tensor, layout: Layout[Tensor]) -> Tensor:
        messages = sources.index_select(0, layout.path_sources) * layout.path_weights
        gathered = _add_rows(messages, layout.path_targets, len(META_PATHS) * layout.newest.shape[0])
        convolved = gathered.view(len(META_PATHS), -1, HIDDEN) @ self.weight + self.bias
        paths = functional.prelu(convolved.view(-1, HIDDEN), self.slope)
        scores = self.query(torch.tanh(self.keys(paths))).view(len(META_PATHS), -1, 1)
        return (torch.softmax(scores, 0) * paths.view(len(META_PATHS), -1, HIDDEN)).sum(0)


class SetEncoder(nn.Module):
    """Encodes a batch of graphs. Without `weights`, it has the seeded untrained ones."""

    def __init__(self, sizes: Sizes, weights: Weights | None = None) -> None:
        super().__init__()
        self.sizes = sizes
        values = weights or seeded_weights(sizes)
        with torch.random.fork_rng(devices=[]):  # the default values are replaced, so leave the stream alone
            self.project = Projections(sizes, values)
            # Each edge stands for one relation, so this is a sum over relations, as in HeteroConv.
            self.layers = nn.ModuleList(
                torch_geometric.nn.SAGEConv(HIDDEN, HIDDEN, aggr=RowSum()) for _ in range(LAYERS)
            )
            self.schema = SchemaView()
            self.meta_paths = MetaPathView()
        self.load_state_dict({name: torch.tensor(value) for name, value in values.items()})

    def forward(
        self, features: Features[Tensor], layout: Layout[Tensor], injected: Injected | None = None
    ) -> tuple[Views, Tensor]:
        """The views, and the sum of each group of objects, which a later run may take over."""
        group_sums = self.project.group_sums(features)
        senders = group_sums * features.group_scales
        nodes = self.project.rows(features).index_select(0, layout.rows) + self.project.place(layout.places)
        if injected is None:
            nodes = self._pass_messages(nodes, senders, layout.edges)
        else:
            joined, edges = _joined(nodes, layout.edges, injected)
            nodes = self._pass_messages(joined, senders, edges)[: len(nodes)]
        nodes = normalised(nodes)
        schema = self.schema(nodes, layout)
        meta_path = self.meta_paths(torch.cat([nodes, senders]), layout)
        embedding = functional.normalize(schema + meta_path + 1e-6)  # a unit vector even if both are zero
        return Views(embedding, schema, meta_path), group_sums

    def _pass_messages(self, nodes: Tensor, senders: Tensor, edges: Tensor) -> Tensor:
        for layer in self.layers:
            nodes = nodes + torch.relu(layer((torch.cat([nodes, senders]), nodes), edges))
        return nodes

    @classmethod
    def load(cls, data: bytes, sizes: Sizes | None = None) -> Self:
        """From a weight file, such as `save` or `memory.encoders.fetch` gives. `sizes` may add kinds that it lacks."""
        description, stored = files.read(data)
        sizes = description.sizes.merge(sizes or Sizes())
        return cls(sizes, seeded_weights(sizes) | stored)

    def graph(self, windows: Sequence[Window]) -> tuple[Features[Tensor], Layout[Tensor]]:
        """The arguments of `forward`, with a graph for each window or episode."""
        return self.on_device(features_of(windows, self.sizes), layout_of(windows))

    def on_device(
        self, features: Features[AnyArray], layout: Layout[AnyArray]
    ) -> tuple[Features[Tensor], Layout[Tensor]]:
        device = self.meta_paths.weight.device
        return (
            Features(*(torch.tensor(array, device=device) for array in features)),
            Layout(*(torch.tensor(array, device=device) for array in layout)),
        )

    def encode(self, windows: Sequence[Window]) -> Views:
        views: Views = self(*self.graph(windows))[0]
        return views

    def weights(self) -> Weights:
        return {name: value.cpu().numpy().copy() for name, value in self.state_dict().items()}

    def save(self, metadata: Mapping[str, Any] | None = None) -> bytes:
        """A safetensors file that a memory can publish."""
        return files.save(self.weights(), self.sizes, metadata)
