"""A trained network together with its embedding of every action. Reading the file needs no torch."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import safetensors
import safetensors.numpy
import xxhash

from setle import checks
from setle.checks import Array
from setle.errors import InvalidInput, UnsupportedFormat
from setle_encoder.whole_files import write_whole

_FORMAT_KEY, _FORMAT = "setle-interactions", "1"
_EMBEDDINGS = "embeddings"


class Interactions(NamedTuple):
    """`embeddings` has a unit vector for each action id. `weights` is an `InteractionNetwork`'s state."""

    embeddings: Array
    weights: Mapping[str, Array]

    @property
    def version(self) -> str:
        return f"convlstm-{xxhash.xxh3_64_hexdigest(self.embeddings.tobytes())[:8]}"

    def save(self, path: Path) -> None:
        data = safetensors.numpy.save({**self.weights, _EMBEDDINGS: self.embeddings}, {_FORMAT_KEY: _FORMAT})
        write_whole(path, data)

    @classmethod
    def load(cls, path: str | Path) -> "Interactions":
        try:
            with safetensors.safe_open(path, "numpy") as file:
                found = (file.metadata() or {}).get(_FORMAT_KEY)
                if found is None or _EMBEDDINGS not in file.keys():  # noqa: SIM118
                    raise InvalidInput(f"{path} was not written by `setle train-interactions`")
                if found != _FORMAT:
                    raise UnsupportedFormat(f"{path} has format {found!r}; this release reads {_FORMAT!r}")
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except (OSError, safetensors.SafetensorError) as error:
            raise InvalidInput(f"Cannot read interactions from {path}: {error}") from None
        return cls(checks.array(_EMBEDDINGS, arrays.pop(_EMBEDDINGS), ndim=2), arrays)
