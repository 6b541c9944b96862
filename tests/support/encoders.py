"""Encoder versions for tests."""

import numpy as np

from setle.sizes import Sizes
from setle_encoder.hosting import UNTRAINED, EncoderRef
from setle_encoder.set_encoder import weights
from setle_encoder.set_encoder.seeded import seeded_weights, tensors


def untrained_ref(sizes=None):
    def fetch():
        raise AssertionError("The untrained encoder has no file to fetch")

    return EncoderRef(UNTRAINED, sizes or Sizes(), fetch)


def random_weights(sizes, seed):
    """Like trained ones: no tensor is left zero or the identity, where a fault could hide."""
    rng = np.random.default_rng(seed)
    seeded = seeded_weights(sizes)
    drawn = {
        name: seeded[name] + rng.normal(0, 0.05, tensor.shape)
        for name, tensor in tensors(sizes, {"object": 5, "interaction": 3}).items()
    }
    drawn |= {name: 6 * value for name, value in drawn.items() if name.endswith("table.keys")}
    return {name: value.astype(np.float32) for name, value in drawn.items()}


def ref_of(data):
    described = weights.describe(data)
    return EncoderRef(described.id, described.sizes, lambda: data)


def random_ref(sizes, seed=1):
    return ref_of(weights.save(random_weights(sizes, seed), sizes))
