"""Minari datasets as episodes, and episodes as Minari datasets. Needs the `minari` extra."""

from setle.errors import MissingExtra

try:
    import h5py  # type: ignore[import-untyped]  # noqa: F401
    import minari  # noqa: F401
except ImportError as error:
    raise MissingExtra.of("Minari", "minari") from error

from setle_agents.minari.exporting import export_dataset
from setle_agents.minari.importing import import_dataset

__all__ = ["export_dataset", "import_dataset"]
