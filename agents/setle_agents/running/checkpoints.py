"""A run between two episodes, as one safetensors file: arrays, and JSON in its metadata."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import safetensors
import safetensors.numpy

from setle import InvalidInput, UnsupportedFormat
from setle_agents.agent import Snapshot
from setle_encoder.whole_files import write_whole

FORMAT_VERSION = 1

_KEY = "setle-checkpoint"


class _Stamp(msgspec.Struct):
    format: int


class _Manifest(_Stamp):
    values: dict[str, Any]


def write_checkpoint(path: Path, snapshot: Snapshot) -> None:
    manifest = msgspec.json.encode(_Manifest(FORMAT_VERSION, snapshot.values)).decode()
    arrays = {name: np.asarray(array, order="C") for name, array in snapshot.arrays.items()}
    write_whole(path, safetensors.numpy.save(arrays, {_KEY: manifest}))


def read_checkpoint(path: Path, *, arrays: bool = True) -> Snapshot:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            text = (file.metadata() or {}).get(_KEY, "")
            if (found := msgspec.json.decode(text, type=_Stamp).format) != FORMAT_VERSION:
                raise UnsupportedFormat(f"{path} has format {found}; this release reads {FORMAT_VERSION}")
            values = msgspec.json.decode(text, type=_Manifest).values
            return Snapshot({name: file.get_tensor(name) for name in (file.keys() if arrays else ())}, values)
    except (safetensors.SafetensorError, msgspec.DecodeError) as error:
        raise InvalidInput(
            f"{path} is not a checkpoint of `setle run`, and was left as it is: {error}"
        ) from None
