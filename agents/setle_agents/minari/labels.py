"""What an episode has and Minari lacks. It travels as JSON in the dataset's metadata for that episode."""

from collections.abc import Mapping
from typing import Any

import msgspec

from setle import Episode, InvalidInput, UnsupportedFormat

_KEY = "setle"


class _Label(msgspec.Struct):
    id: str
    task: str
    success: bool
    inventory: tuple[int, ...] | None
    metadata: dict[str, Any]
    version: int = 1


def label_of(episode: Episode) -> dict[str, str]:
    label = _Label(episode.id, episode.task, episode.success, episode.inventory, episode.metadata)
    return {_KEY: msgspec.json.encode(label).decode()}


def fields_in(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """Fields for `Episode`; none for a dataset that setle did not write."""
    if _KEY not in metadata:
        return {}
    try:
        fields = msgspec.structs.asdict(msgspec.json.decode(metadata[_KEY], type=_Label))
    except msgspec.DecodeError as error:
        raise InvalidInput(f"Its `{_KEY}` metadata is malformed: {error}") from None
    if (version := fields.pop("version")) != 1:
        raise UnsupportedFormat(
            f"Its `{_KEY}` metadata has version {version}; this setle reads 1. Upgrade setle"
        )
    return fields
