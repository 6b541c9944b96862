"""Move a memory between any two targets, as JSON Lines."""

from setle_memory.transfer.exporting import export_memory, replacing
from setle_memory.transfer.importing import import_memory

__all__ = ["export_memory", "import_memory", "replacing"]
