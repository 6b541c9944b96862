"""Users' labels, kept as plain text in paths and in Markdown."""

import re
from collections.abc import Iterable, Sequence

_LONGEST_SLUG = 120
_MARKUP = re.compile(r"[\\`*_\[\]<|&#~$!@]|:(?=//|\w+:)|(?<=www)\.")


def slug(label: str) -> str:
    """Part of a file name. Different labels can give the same one."""
    return re.sub(r"[^A-Za-z0-9]+", "-", label)[:_LONGEST_SLUG].strip("-")


def escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [map(escaped, header), ["---"] * len(header), *(map(escaped, row) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
