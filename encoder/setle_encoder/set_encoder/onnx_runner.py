"""Runs the exported encoder on the CPU, without torch."""

from pathlib import Path

import onnx
import onnxruntime

from setle.checks import Array
from setle.sizes import Sizes
from setle_encoder.set_encoder.features import AnyArray, Features, features_of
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
        # As constants, weights are packed once for the matrix kernels, and the work on absent kinds folds away.
        constants = weights | _absent_inputs(sizes)
        graph.initializer.extend(
            onnx.numpy_helper.from_array(value, name) for name, value in constants.items()
        )
        for given in [given for given in graph.input if given.name in constants]:
            graph.input.remove(given)
        self._inputs = [(name, index) for index, name in enumerate(INPUTS) if name not in constants]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        # Both would keep memory for good: a plan for each shape seen, and the most that any run took.
        options.enable_mem_pattern = options.enable_cpu_mem_arena = False
        self._session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )

    def run(self, features: Features[AnyArray], layout: Layout[AnyArray]) -> tuple[Array, Array]:
        values = features + layout
        embeddings, group_sums = self._session.run(OUTPUTS, {name: values[at] for name, at in self._inputs})
        return embeddings, group_sums


def _absent_inputs(sizes: Sizes) -> dict[str, AnyArray]:
    empty = features_of([], sizes)
    absent = {"params": sizes.params, "param_steps": sizes.params, "interactions": sizes.interaction}
    return {name: getattr(empty, name) for name, size in absent.items() if size is None}
