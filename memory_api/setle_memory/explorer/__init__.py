"""Read-only pages about a memory, rendered on the server."""
