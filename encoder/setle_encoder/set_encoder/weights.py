"""An encoder version as a safetensors file, named by the hash of its bytes."""

import hashlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec
import numpy as np
import safetensors
import safetensors.numpy

from setle import checks, limits, wire
from setle.errors import InvalidInput, UnsupportedFormat
from setle.sizes import Sizes
from setle_encoder.hosting import UNTRAINED, EncoderRef
from setle_encoder.set_encoder.seeded import SHARED_KINDS, Weights, seeded_weights, tensors

FORMAT_VERSION = 1
# Far beyond what training gives, and small enough that no activation can overflow float32.
LARGEST_WEIGHT = 1_000.0
MOST_TABLE_ROWS = 4_096
# safetensors allows 100 MB, and then takes gigabytes to read it. The metadata is in it, escaped.
LARGEST_HEADER = 4 * limits.MAX_METADATA_BYTES

# One key, because safetensors writes several in an order that varies, which would vary the id.
_KEY = "setle-set-encoder"


class Description(NamedTuple):
    id: str
    sizes: Sizes
    metadata: dict[str, Any]


class _FileHeader(msgspec.Struct):
    metadata: dict[str, str] = msgspec.field(name="__metadata__", default_factory=dict)


class _Stamp(msgspec.Struct):
    format: int


class _Manifest(_Stamp):
    sizes: Sizes
    metadata: dict[str, Any]


def content_id(data: bytes) -> str:
    return f"set-{hashlib.sha256(data).hexdigest()[:24]}"


def describe(data: bytes) -> Description:
    """Checks the whole file. Raises `InvalidInput`, or `UnsupportedFormat` for another format version."""
    return read(data)[0]


def read(data: bytes) -> tuple[Description, Weights]:
    """As `describe`, with the tensors that the file holds."""
    if LARGEST_HEADER < (size := _header_size(data)) <= len(data):
        raise checks.refuse("weights", f"a file with at most {LARGEST_HEADER} bytes of header", size)
    try:
        stored = dict(safetensors.deserialize(data))  # type: ignore[no-untyped-call]
    except safetensors.SafetensorError as error:
        raise InvalidInput(f"The encoder is not a safetensors file: {error}") from None
    manifest = _manifest(data)
    shapes = _stored_shapes(manifest.sizes, {kind: _table_rows(stored, kind) for kind in SHARED_KINDS})
    if odd := sorted(stored.keys() ^ shapes.keys()):
        state = "has an unknown" if odd[0] in stored else "lacks the"
        raise InvalidInput(f"The encoder {state} tensor {odd[0][:100]!r}")
    weights = {name: _checked(name, stored[name], shape) for name, shape in shapes.items()}
    metadata = checks.json_object("metadata", manifest.metadata)
    return Description(content_id(data), manifest.sizes, metadata), weights


def save(weights: Weights, sizes: Sizes, metadata: Mapping[str, Any] | None = None) -> bytes:
    """The file. It leaves out the projections of kinds that `sizes` lacks, which nothing has trained."""
    manifest = _Manifest(FORMAT_VERSION, sizes, checks.json_object("metadata", metadata or {}))
    stored = {name: np.ascontiguousarray(weights[name]) for name in _stored_shapes(sizes)}
    return safetensors.numpy.save(stored, {_KEY: msgspec.json.encode(manifest).decode()})


def untrained(sizes: Sizes, seed: int = 0) -> bytes:
    """The seeded weights as a file. With seed 0, they give the embeddings of `UNTRAINED`."""
    return save(seeded_weights(sizes, seed), sizes, {"trained": False, "seed": seed})


def resolve(encoder: EncoderRef) -> tuple[Sizes, Weights]:
    """All weights of a version, and the sizes that they fit. Kinds that it never saw get seeded ones."""
    _check_sizes(encoder.sizes)
    if encoder.id == UNTRAINED:
        return encoder.sizes, seeded_weights(encoder.sizes)
    description, stored = read_version(encoder.id, encoder.fetch())
    sizes = description.sizes.merge(encoder.sizes)
    return sizes, seeded_weights(sizes) | stored


def read_version(encoder_id: str, data: bytes) -> tuple[Description, Weights]:
    """As `read`, for a file that must be the one with this id."""
    if (actual := content_id(data)) != encoder_id:
        raise InvalidInput(f"The weights given for encoder {encoder_id} are those of {actual}")
    return read(data)


def _check_sizes(sizes: Sizes) -> None:
    """Sizes from a file or a request decide what is allocated, so refuse any that no record could have."""
    for kind, size in msgspec.structs.asdict(sizes).items():
        low, high = (0, limits.MAX_POSITION_SIZE) if kind == "position" else (1, limits.MAX_VECTOR_SIZE)
        if size is not None:
            checks.integer(f"sizes.{kind}", size, low, high)


def _header_size(data: bytes) -> int:
    return int.from_bytes(data[:8], "little")


def _manifest(data: bytes) -> _Manifest:
    # safetensors gives the metadata of a path only. The header is JSON, after its length in 8 bytes.
    header = data[8 : 8 + _header_size(data)]
    text = wire.decode(header, _FileHeader, wire.JSON).metadata.get(_KEY, "").encode()
    if not text:
        raise InvalidInput(f"The safetensors file is not a SET encoder: its metadata lacks {_KEY!r}")
    if (version := wire.decode(text, _Stamp, wire.JSON).format) != FORMAT_VERSION:
        raise UnsupportedFormat(f"The encoder has format {version}; this release reads {FORMAT_VERSION}")
    manifest = wire.decode(text, _Manifest, wire.JSON)
    _check_sizes(manifest.sizes)
    return manifest


def _table_rows(stored: Mapping[str, Any], kind: str) -> int:
    name = f"project.{kind}_table.keys"
    rows = stored[name]["shape"][:1] if name in stored else []
    return checks.integer(f"rows of {name}", rows[0], 1, MOST_TABLE_ROWS) if rows else 1


def _stored_shapes(sizes: Sizes, table_rows: Mapping[str, int] | None = None) -> dict[str, tuple[int, ...]]:
    return {
        name: tensor.shape
        for name, tensor in tensors(sizes, table_rows).items()
        if tensor.kind is None or getattr(sizes, tensor.kind) is not None
    }


def _checked(name: str, stored: Mapping[str, Any], shape: tuple[int, ...]) -> checks.Array:
    if (got := (stored["dtype"], tuple(stored["shape"]))) != ("F32", shape):
        raise checks.refuse(name, f"F32 of shape {shape}", got)
    values: checks.Array = np.frombuffer(stored["data"], "<f4").reshape(shape)
    if not (largest := float(np.abs(values).max())) <= LARGEST_WEIGHT:
        raise checks.refuse(name, f"finite and at most {LARGEST_WEIGHT:g} in size", largest)
    return values
