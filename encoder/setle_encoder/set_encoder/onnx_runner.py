"""Runs the exported encoder on the CPU, without torch."""

from pathlib import Path

import onnx
import onnxruntime

from setle.checks import Array
from setle.sizes import Sizes
from setle_encoder.set_encoder.features import AnyArray, Features
from setle_encoder.set_encoder.layout import Layout
from setle_encoder.set_encoder.seeded import Weights

GRAPH_FILE = Path(__file__).with_name("encoder.onnx")
INPUTS = [*Features._fields, *Layout._fields]
OUTPUTS = ["embeddings", "new_group_sums"]


class OnnxRunner:
    def __init__(self, sizes: Sizes, weights: Weights) -> None:
        self.sizes = sizes
        model = onnx.load(GRAPH_FILE)
        graph = model.graph
        # As constants, weights are packed once for the matrix kernels.
        graph.initializer.extend(onnx.numpy_helper.from_array(value, name) for name, value in weights.items())
        del graph.input[len(INPUTS) :]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        # Both would keep memory for good: a plan for each shape seen, and the most that any run took.
        options.enable_mem_pattern = options.enable_cpu_mem_arena = False
        self._session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )

    def run(self, features: Features[AnyArray], layout: Layout[AnyArray]) -> tuple[Array, Array]:
        embeddings, group_sums = self._session.run(OUTPUTS, dict(zip(INPUTS, features + layout, strict=True)))
        return embeddings, group_sums
