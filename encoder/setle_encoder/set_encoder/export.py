"""Regenerates `encoder.onnx` from the torch module: `python -m setle_encoder.set_encoder.export`.

Weights are inputs of the exported graph and every vector size is symbolic, so one file serves all versions.
"""

import functools
from typing import Any

import numpy as np
import onnx
import torch
from onnxscript import opset20 as op
from onnxscript import rewriter
from torch import Tensor, nn

from setle.checks import Array
from setle.records import Objects, State, Step, Window
from setle.sizes import Sizes
from setle_encoder.set_encoder.features import Features
from setle_encoder.set_encoder.layout import Layout
from setle_encoder.set_encoder.module import SetEncoder
from setle_encoder.set_encoder.onnx_runner import GRAPH_FILE, INPUTS, OUTPUTS
from setle_encoder.set_encoder.seeded import SHARED_KINDS, tensors

_FIXED_AXES = {"edges": 0} | dict.fromkeys(
    ["steps", "group_scales", "group_sums", "places", "priors", "path_weights"], 1
)


class _WeightsAsInputs(nn.Module):
    def __init__(self, encoder: SetEncoder) -> None:
        super().__init__()
        self.names = list(encoder.state_dict())
        self.call = functools.partial(torch.func.functional_call, encoder)  # hides its own weights

    def forward(
        self, features: list[Tensor], layout: list[Tensor], weights: list[Tensor]
    ) -> tuple[Tensor, Tensor]:
        named = dict(zip(self.names, weights, strict=True))
        views, group_sums = self.call(named, (Features(*features), Layout(*layout)))
        return views.embedding, group_sums


def _index_add(base: Any, dim: int, index: Any, rows: Any, alpha: float = 1) -> Any:
    """The exporter's own translation adds shape arithmetic around each scatter."""
    assert (dim, alpha) == (0, 1)
    return op.ScatterND(base, op.Unsqueeze(index, [1]), rows, reduction="add")


def _index_select(rows: Any, dim: int, index: Any) -> Any:
    return op.Gather(rows, index, axis=dim)


def _spelled_out_normalize(op: Any, rows: Any, axes: Any, least: Any, shape: Any) -> Any:
    return op.Div(rows, op.Expand(op.Clip(op.ReduceL2(rows, axes), least), shape))


def _normalize(op: Any, rows: Any, **_: Any) -> Any:
    """One operator for the exporter's seven."""
    return op.LpNormalization(rows, axis=1, p=2)


def _example() -> Window:
    """Has several of everything, because tracing takes a dimension of 0 or 1 for a constant."""

    def ones(*shape: int) -> Array:
        return np.ones(shape, np.float32)

    state = State(ones(5), Objects(ones(3, 6), ones(3, 2)))
    step = Step(action=0, params=ones(7), reward=0, interaction=ones(9), participants=(0, 1))
    return Window([state] * 4, [step] * 3)


def export() -> onnx.ModelProto:
    window, free = _example(), torch.export.Dim.DYNAMIC
    sizes = Sizes().admit(window)
    table = tensors(sizes, dict.fromkeys(SHARED_KINDS, 11))
    encoder = SetEncoder(
        sizes, {name: np.ones(item.shape, np.float32) for name, item in table.items()}
    ).eval()
    features, layout = encoder.graph([window] * 2)
    weights = dict(encoder.state_dict())

    def free_axes(name: str) -> dict[int, Any]:
        by_role = {"weight": [1], "keys": [0, 1], "entries": [0]}
        return dict.fromkeys(by_role.get(name.rpartition(".")[2], []) if table[name].kind else [], free)

    def free_dimensions(arrays: Features[Tensor] | Layout[Tensor]) -> list[dict[int, Any]]:
        return [
            {axis: free for axis in range(array.ndim) if axis != _FIXED_AXES.get(name)}
            for name, array in arrays._asdict().items()
        ]

    program = torch.onnx.export(
        _WeightsAsInputs(encoder).eval(),
        (list(features), list(layout), list(weights.values())),
        input_names=[*INPUTS, *weights],
        output_names=OUTPUTS,
        dynamic_shapes=(
            free_dimensions(features),
            free_dimensions(layout),
            [free_axes(name) for name in weights],
        ),
        custom_translation_table={
            torch.ops.aten.index_add.default: _index_add,
            torch.ops.aten.index_select.default: _index_select,
        },
        opset_version=op.version,
        dynamo=True,
        verbose=False,
    )
    assert program is not None
    rule = rewriter.pattern.RewriteRule(_spelled_out_normalize, _normalize)
    model: onnx.ModelProto = rewriter.rewrite(program.model_proto, [rule])
    # What the exporter notes about each node holds paths of this machine, and outweighs the graph.
    graph = model.graph
    del graph.value_info[:]
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        part.ClearField("metadata_props")
    return model


if __name__ == "__main__":
    exported = export()
    onnx.save(exported, GRAPH_FILE)
    print(f"Wrote {GRAPH_FILE}: {len(exported.graph.node)} operators")
