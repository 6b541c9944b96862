"""The `setle` command."""
