"""Refuse an outsized body before it is decoded, as a byte of it can become a hundred in memory."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated

import msgspec
import numpy as np

from setle import limits, wire
from setle.errors import TooLarge

SMALL_BYTES = 256 * 2**10
"""No body up to this size can be past a limit here, or take long to decode."""

_FEWEST_PARTS_A_STATE = 3
_STRIDE = 2**18  # other threads run between two pieces
# No field may hold more, and decoding one list cannot be interrupted.
_LONGEST_LIST = limits.MAX_METADATA_BYTES // 2
_DEPTH_STEPS = bytes.maketrans(b"[{]},", b"\x01\x01\xff\xff\x00")
_NO_PUNCTUATION = bytes(byte for byte in range(256) if byte not in b"[{]},")


class _Outline(msgspec.Struct):
    """Any request, with the values that are built in one go left undecoded."""

    states: Annotated[list[msgspec.Raw], msgspec.Meta(max_length=limits.MAX_STEPS + 1)] = []
    steps: Annotated[list[msgspec.Raw], msgspec.Meta(max_length=limits.MAX_STEPS)] = []
    queries: "Annotated[list[_Outline], msgspec.Meta(max_length=limits.MAX_RECALLS)]" = []
    episodes: "list[_Outline]" = []
    metadata: msgspec.Raw = msgspec.Raw()
    clusters: msgspec.Raw = msgspec.Raw()
    embedding: msgspec.Raw = msgspec.Raw()

    def values(self) -> Iterator[msgspec.Raw]:
        yield from (*self.states, *self.steps, self.metadata, self.clusters, self.embedding)
        for inner in (*self.queries, *self.episodes):
            yield from inner.values()


_REQUEST = _Outline | Annotated[list[_Outline], msgspec.Meta(max_length=limits.MAX_BATCH_EPISODES)]


def check_length(size: float) -> None:
    if size > limits.MAX_BODY_BYTES:
        raise TooLarge(f"The body is past the limit of {limits.MAX_BODY_BYTES} bytes")


def check(body: bytes, media_type: str) -> None:
    if len(body) <= SMALL_BYTES:
        return
    check_length(len(body))
    count = _count_json if media_type == wire.JSON else _count_msgpack
    items, parts, longest = count(body)
    if items > limits.MAX_BODY_ITEMS:
        raise TooLarge(f"The body's lists and mappings are past the limit of {limits.MAX_BODY_ITEMS} items")
    if parts > limits.MAX_BODY_PARTS:
        raise TooLarge(f"The body is past the limit of {limits.MAX_BODY_PARTS} lists, mappings and strings")
    if longest > _LONGEST_LIST:
        raise TooLarge(f"One list or mapping in the body is past the limit of {_LONGEST_LIST} items")
    if parts > _FEWEST_PARTS_A_STATE * limits.MAX_STEPS or items > limits.MAX_VALUE_ITEMS:
        for value in _values(body, media_type):
            if len(value) > limits.MAX_VALUE_ITEMS and count(bytes(value))[0] > limits.MAX_VALUE_ITEMS:
                raise TooLarge(
                    f"One state, step or field in the body is past the limit of {limits.MAX_VALUE_ITEMS} items"
                )


def _values(body: bytes, media_type: str) -> Iterator[msgspec.Raw]:
    request: _Outline | list[_Outline] = wire.decode(body, _REQUEST, media_type)  # type: ignore[arg-type]
    return (_Outline(episodes=request) if isinstance(request, list) else request).values()


def _count_json(body: bytes) -> tuple[int, int, int]:
    """Punctuation within strings counts too, which errs on the safe side."""
    commas = brackets = quotes = 0
    for start in range(0, len(body), _STRIDE):
        piece = body[start : start + _STRIDE]
        commas += piece.count(b",")
        brackets += piece.count(b"[") + piece.count(b"{")
        quotes += piece.count(b'"')
    parts = brackets + quotes // 2
    is_in_doubt = _LONGEST_LIST <= commas < limits.MAX_BODY_ITEMS and parts <= limits.MAX_BODY_PARTS
    return commas + 1, parts, _longest_json(body) if is_in_doubt else 0


def _longest_json(body: bytes) -> int:
    """The most commas in one list or mapping, leaving out those in the piece where it began."""
    longest = depth = 0
    commas: Counter[int] = Counter()
    for start in range(0, len(body), _STRIDE):
        steps = np.frombuffer(body[start : start + _STRIDE].translate(_DEPTH_STEPS, _NO_PUNCTUATION), np.int8)
        depths = np.cumsum(np.concatenate([[depth], steps]))
        lowest = np.minimum.accumulate(depths)
        levels, counts = np.unique(depths[1:][(steps == 0) & (depths == lowest)[1:]], return_counts=True)
        commas.update(dict(zip(levels.tolist(), counts.tolist(), strict=True)))
        longest, depth = max([longest, *commas.values()]), depths[-1]
        commas = Counter({level: count for level, count in commas.items() if level <= lowest[-1]})
    return longest


def _msgpack_heads() -> list[tuple[int, int, bool, bool]]:
    """For each first byte: how many bytes give a size, what to add to it, and whether it is a part, and holds items."""
    heads = [(0, 0, False, False)] * 256
    for first, sizes in {0xCA: (4, 8), 0xCC: (1, 2, 4, 8), 0xD0: (1, 2, 4, 8)}.items():  # numbers
        heads[first : first + len(sizes)] = [(0, size, False, False) for size in sizes]
    heads[0x80:0xA0] = [(0, size, True, True) for size in range(16)] * 2  # short mappings, and lists
    heads[0xDC:0xE0] = [(width, 0, True, True) for width in (2, 4)] * 2
    heads[0xA0:0xC0] = [(0, size, True, False) for size in range(32)]  # text
    heads[0xD9:0xDC] = heads[0xC4:0xC7] = [(width, 0, True, False) for width in (1, 2, 4)]  # and bytes
    heads[0xD4:0xD9] = [(0, 1 + size, True, False) for size in (1, 2, 4, 8, 16)]  # extensions
    heads[0xC7:0xCA] = [(width, 1, True, False) for width in (1, 2, 4)]
    return heads


_HEADS = _msgpack_heads()


def _count_msgpack(body: bytes) -> tuple[int, int, int]:
    """It stops at a limit, and at the end of the first value."""
    items = parts = longest = place = 0
    waiting, end, most_items, most_parts = 1, len(body), limits.MAX_BODY_ITEMS, limits.MAX_BODY_PARTS
    while waiting and place < end:
        width, size, is_part, holds_items = _HEADS[first := body[place]]
        place += 1 + width
        waiting -= 1
        if width:
            size += int.from_bytes(body[place - width : place])
        if holds_items:
            items += size
            if size > longest and (longest := size) > _LONGEST_LIST:
                break
            waiting += size * 2 if first < 0x90 or first > 0xDD else size
        else:
            place += size
        if is_part and ((parts := parts + 1) > most_parts or items > most_items):
            break
    return items, parts, longest
