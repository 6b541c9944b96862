"""Secrets come from the environment or from files, never from arguments, which `ps` would show."""

import os
from pathlib import Path

from setle.errors import InvalidInput


def secret(name: str) -> str | None:
    """The value of the variable `name`, or the content of the file that `{name}_FILE` names."""
    if value := os.environ.get(name, "").strip():
        return value
    if not (path := os.environ.get(f"{name}_FILE")):
        return None
    try:
        value = Path(path).read_text(encoding="utf-8-sig").strip()
    except (OSError, UnicodeDecodeError) as error:
        raise InvalidInput(f"Cannot read {name}_FILE: {error}") from None
    if not value:
        raise InvalidInput(f"{name}_FILE names an empty file: {path}")
    return value
