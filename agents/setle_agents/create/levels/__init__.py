"""The twelve levels, and level files."""
