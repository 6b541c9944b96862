"""Arrays and a typed note in one safetensors file, for corpora and checkpoints."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import msgspec
import safetensors
import safetensors.numpy

from setle import UnsupportedFormat
from setle_encoder.set_encoder.features import AnyArray
from setle_encoder.whole_files import write_whole

FORMAT_VERSION = 1

N = TypeVar("N", bound=msgspec.Struct)


def save(path: Path, arrays: Mapping[str, AnyArray], note: msgspec.Struct) -> None:
    """Whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    metadata = {"format": str(FORMAT_VERSION), "note": msgspec.json.encode(note).decode()}
    write_whole(path, safetensors.numpy.save(dict(arrays), metadata))


def load(path: Path, kind: type[N]) -> tuple[dict[str, AnyArray], N]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if (found := metadata.get("format")) != str(FORMAT_VERSION):
                raise UnsupportedFormat(f"{path} has format {found}; this release reads {FORMAT_VERSION}")
            note = msgspec.json.decode(metadata.get("note", ""), type=kind)
            return {name: file.get_tensor(name) for name in file.keys()}, note  # noqa: SIM118
    except (safetensors.SafetensorError, msgspec.DecodeError) as error:
        raise UnsupportedFormat(f"{path} is damaged ({error}). Delete it to start again") from None
