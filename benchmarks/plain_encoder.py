"""The SET encoder as one would first write it: HeteroData, HeteroConv and torch's attention. A baseline."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from setle import Window
from setle.checks import Array
from setle.sizes import Sizes
from setle_encoder.set_encoder.pyg import torch_geometric as pyg
from setle_encoder.set_encoder.seeded import HEADS, HIDDEN, LAYERS

HAS_OBJECT = "object", "in", "state"
TAKES_PART = "object", "takes_part", "affordance"
CONTRIBUTES = "object", "contributes", "interaction"
PRODUCES = "interaction", "produces", "affordance"
INFLUENCES = "state", "influences", "affordance"
OUTCOME = "affordance", "outcome", "state"
RELATIONS = HAS_OBJECT, TAKES_PART, CONTRIBUTES, PRODUCES, INFLUENCES, OUTCOME

_ACTIONS = 32


class PlainEncoder(nn.Module):
    """The same layers, widths, heads and edges as ours, with random weights.

    It skips the kinds that `sizes` lacks, so it pays for nothing that the data does not have.
    """

    def __init__(self, sizes: Sizes, seed: int = 0) -> None:
        super().__init__()
        torch.manual_seed(seed)
        widths = {
            "state": (sizes.state or 0) + 1,
            "affordance": _ACTIONS + 1 + (sizes.params or 0),
            "object": (sizes.object or 0) + (sizes.position or 0),
            "interaction": sizes.interaction or 0,
        }
        self.widths = {kind: width for kind, width in widths.items() if width}
        self.project = nn.ModuleDict({kind: nn.Linear(width, HIDDEN) for kind, width in self.widths.items()})
        self.relations = [edge for edge in RELATIONS if {edge[0], edge[2]} <= self.widths.keys()]
        self.layers = nn.ModuleList(
            pyg.nn.HeteroConv({edge: pyg.nn.SAGEConv(HIDDEN, HIDDEN) for edge in self.relations})
            for _ in range(LAYERS)
        )
        self.query = nn.Parameter(torch.randn(1, 1, HIDDEN))
        self.attention = nn.MultiheadAttention(HIDDEN, HEADS, batch_first=True)
        self.paths = nn.ModuleList(nn.Sequential(nn.Linear(HIDDEN, HIDDEN), nn.PReLU()) for _ in range(2))
        self.semantic = nn.Sequential(nn.Linear(HIDDEN, HIDDEN), nn.Tanh(), nn.Linear(HIDDEN, 1, bias=False))
        self.eval()

    def encode(self, window: Window) -> Array:
        with torch.inference_mode():
            embedding: Array = self(self._graph(window), 1).numpy()[0]
        return embedding

    def encode_all(self, windows: Sequence[Window]) -> Array:
        """A row for each window, from one batch."""
        with torch.inference_mode():
            batch = pyg.data.Batch.from_data_list([self._graph(window) for window in windows])
            embeddings: Array = self(batch, len(windows)).numpy()
        return embeddings

    def forward(self, graph: Any, count: int) -> Tensor:
        nodes = {kind: self.project[kind](rows) for kind, rows in graph.x_dict.items()}
        for layer in self.layers:
            updates = layer(nodes, graph.edge_index_dict)
            nodes |= {kind: nodes[kind] + update.relu() for kind, update in updates.items()}
        states, present = pyg.utils.to_dense_batch(nodes["state"], graph["state"].get("batch"))
        schema, _ = self.attention(self.query.expand(count, 1, HIDDEN), states, states, ~present, False)
        ends = "object" if "object" in nodes else "state", "affordance"
        paths = torch.stack(
            [
                path(pyg.nn.global_add_pool(nodes[kind], graph[kind].get("batch"), count))
                for path, kind in zip(self.paths, ends, strict=True)
            ]
        )
        return nn.functional.normalize(schema[:, 0] + (self.semantic(paths).softmax(0) * paths).sum(0))

    def _graph(self, window: Window) -> Any:
        rows: dict[str, list[Any]] = {kind: [] for kind in ("state", "affordance", "object", "interaction")}
        edges: dict[tuple[str, str, str], list[tuple[int, int]]] = {edge: [] for edge in RELATIONS}
        for time, state in enumerate(window.states):
            first = len(rows["object"])
            rows["state"].append(np.append(state.features, len(window.steps) - time))
            rows["object"].extend(np.hstack([state.objects.features, state.objects.positions]))
            edges[HAS_OBJECT] += [(first + index, time) for index in range(len(state.objects))]
            if time == len(window.steps):
                break
            step, affordance = window.steps[time], np.zeros(self.widths["affordance"])
            affordance[[(step.action or 0) % _ACTIONS, _ACTIONS]] = 1, step.reward
            if step.params is not None:
                affordance[_ACTIONS + 1 :] = step.params
            rows["affordance"].append(affordance)
            edges[INFLUENCES].append((time, time))
            edges[OUTCOME].append((time, time + 1))
            edges[TAKES_PART] += [(first + index, time) for index in step.participants]
            if step.interaction is not None:
                edges[CONTRIBUTES] += [
                    (first + index, len(rows["interaction"])) for index in step.participants
                ]
                edges[PRODUCES].append((len(rows["interaction"]), time))
                rows["interaction"].append(step.interaction)
        graph = pyg.data.HeteroData()
        for kind, width in self.widths.items():
            graph[kind].x = torch.from_numpy(np.array(rows[kind], np.float32).reshape(-1, width))
        for edge in self.relations:
            graph[edge].edge_index = torch.tensor(edges[edge], dtype=torch.long).view(-1, 2).T
        return graph
