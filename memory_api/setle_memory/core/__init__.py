"""The one core behind every interface: what is derived from the log, and the calls on it."""
