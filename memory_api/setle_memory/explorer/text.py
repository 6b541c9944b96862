"""Values as people read them."""

import itertools
import json
from collections.abc import Iterable, Iterator
from typing import Any

from setle.records import Step

MOST_FIELDS = 200
_MOST_NUMBERS = 6
_LONGEST_PREFIX = 512


def number(value: float | None) -> str:
    if value is None:
        return "\N{EN DASH}"
    whole = abs(value) < 1e12 and (abs(value) >= 100 or value == int(value))
    return (f"{round(value):,}" if whole else f"{value:.3g}").replace("-", "\N{MINUS SIGN}")


def numbers(values: Iterable[float]) -> str:
    first = [number(float(value)) for value in itertools.islice(values, _MOST_NUMBERS + 1)]
    return "(" + ", ".join([*first[:_MOST_NUMBERS], *["…"] * (len(first) > _MOST_NUMBERS)]) + ")"


def percent(part: float, whole: float = 1) -> str:
    """0% and 100% are kept for none and all."""
    if not whole:
        return number(None)
    if 0 < (share := part / whole) < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def action(step: Step) -> str:
    parts = [f"action {step.action}"] if step.action is not None else []
    return " ".join(parts if step.params is None else [*parts, numbers(step.params)])


def short(episode_id: str) -> str:
    """Both ends: ids differ at the start when they are random, and at the end when they are numbered."""
    return episode_id if len(episode_id) <= 20 else f"{episode_id[:8]}…{episode_id[-6:]}"


def fields(metadata: dict[str, Any]) -> list[tuple[str, str]]:
    """Metadata as names and values. Text is not shown as JSON, whose escapes nobody typed."""
    leaves = (leaf for name, value in metadata.items() for leaf in _leaves(name, value))
    return list(itertools.islice(leaves, MOST_FIELDS))


def _leaves(name: str, value: Any) -> Iterator[tuple[str, str]]:
    # Every leaf repeats it, so one long key could fill a page with many times the metadata's size.
    prefix = name if len(name) <= _LONGEST_PREFIX else f"{name[:64]}…"
    if isinstance(value, dict) and value:
        for key, item in value.items():
            yield from _leaves(f"{prefix}.{key}", item)
    elif isinstance(value, list) and any(isinstance(item, str | list | dict) for item in value):
        for index, item in enumerate(value):
            yield from _leaves(f"{prefix}[{index}]", item)
    else:
        yield name, value if isinstance(value, str) else json.dumps(value)
