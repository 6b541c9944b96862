"""Runs the encoder's torch module, for accelerators."""

import torch

from setle.checks import Array
from setle.sizes import Sizes
from setle_encoder.set_encoder.features import AnyArray, Features
from setle_encoder.set_encoder.layout import Layout
from setle_encoder.set_encoder.module import SetEncoder
from setle_encoder.set_encoder.seeded import Weights


class TorchRunner:
    def __init__(self, sizes: Sizes, weights: Weights, device: str) -> None:
        self.sizes = sizes
        self._module = SetEncoder(sizes, weights).to(device).eval()

    def run(self, features: Features[AnyArray], layout: Layout[AnyArray]) -> tuple[Array, Array]:
        with torch.inference_mode():
            views, group_sums = self._module(*self._module.on_device(features, layout))
        return views.embedding.cpu().numpy(), group_sums.cpu().numpy()
