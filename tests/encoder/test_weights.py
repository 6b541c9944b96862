import json

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

from setle import checks
from setle.errors import InvalidInput, UnsupportedFormat
from setle.sizes import Sizes
from setle_encoder.set_encoder import weights
from setle_encoder.set_encoder.seeded import seeded_weights

SIZES = Sizes(state=8, object=4, position=0)
GOOD = weights.untrained(SIZES)


def file_with(tensors=None, **manifest):
    changed = safetensors.numpy.load(GOOD) | (tensors or {})
    fields = {"format": 1, "sizes": {"state": 8, "object": 4, "position": 0}, "metadata": {}} | manifest
    kept = {name: value for name, value in changed.items() if value is not None}
    return safetensors.numpy.save(kept, {"setle-set-encoder": json.dumps(fields)})


def test_a_file_describes_itself():
    described = weights.describe(weights.save(seeded_weights(SIZES), SIZES, {"loss": np.float32(0.5)}))
    assert checks.identifier("id", described.id)
    assert (described.sizes, described.metadata) == (SIZES, {"loss": 0.5})
    assert weights.describe(file_with()).sizes == SIZES


def test_the_id_follows_the_content():
    assert weights.untrained(SIZES) == GOOD
    assert weights.describe(weights.untrained(SIZES, seed=1)).id != weights.describe(GOOD).id


BAD_FILES = {
    "empty": (b"", "not a safetensors"),
    "text": (b"not an encoder at all", "not a safetensors"),
    "cut short": (GOOD[:-1], "not a safetensors"),
    "another model": (safetensors.numpy.save({"w": np.ones(2)}), "not a SET encoder"),
    "missing": (file_with({"schema.output.bias": None}), "lacks the tensor 'schema.output.bias'"),
    "extra": (file_with({"surprise": np.ones(1)}), "unknown tensor 'surprise'"),
    "shape": (file_with({"schema.output.bias": np.ones(3, np.float32)}), r"shape \(64,\)"),
    "dtype": (file_with({"schema.output.bias": np.ones(64)}), "F32"),
    "nan": (file_with({"schema.output.bias": np.full(64, np.nan, np.float32)}), "finite"),
    "huge": (file_with({"schema.output.bias": np.full(64, -1e30, np.float32)}), "at most 1000"),
    "other sizes": (file_with(sizes={"state": 9, "object": 4, "position": 0}), "project.state.weight"),
    "absurd sizes": (file_with(sizes={"state": 2**40}), "sizes.state"),
    "metadata": (file_with(metadata=[]), "metadata"),
}


@pytest.mark.parametrize(("data", "cause"), BAD_FILES.values(), ids=BAD_FILES)
def test_a_bad_file_is_refused_with_the_cause(data, cause):
    with pytest.raises(InvalidInput, match=cause):
        weights.describe(data)


def test_a_newer_format_is_refused_as_such():
    with pytest.raises(UnsupportedFormat, match="format 2"):
        weights.describe(file_with(format=2, sizes="laid out otherwise"))


@given(st.integers(0, int.from_bytes(GOOD[:8], "little")), st.integers(1, 255))
def test_a_damaged_header_is_refused_or_is_another_version(position, flip):
    damaged = bytearray(GOOD)
    damaged[position] ^= flip
    try:
        described = weights.describe(bytes(damaged))
    except (InvalidInput, UnsupportedFormat):
        return
    assert described.id != weights.content_id(GOOD)
