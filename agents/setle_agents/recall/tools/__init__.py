"""The `recall` agent for hybrid actions: pick a tool, and place it."""
