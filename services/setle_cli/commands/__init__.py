"""One module a command. Each has a function named `command`, and imports what is slow inside it."""
