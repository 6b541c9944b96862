"""The encoder as a process of its own, and the host that calls it."""
