"""Bodies, and what happens when they touch."""
