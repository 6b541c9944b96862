"""The memory: one core, its stores and its HTTP service."""
