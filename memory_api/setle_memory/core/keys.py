"""Keys that no encoder changes. They are stored, so changing one is a change of format."""

import re
import struct
from collections.abc import Sequence

import numpy as np
import xxhash

from setle import limits, wire
from setle.checks import Array
from setle.records import Episode, State, Step

NODE_ID = re.compile("[0-9a-f]{16}")


def state_key(state: State) -> int:
    objects = state.objects
    return xxhash.xxh3_64_intdigest(
        b"".join((state.features.tobytes(), objects.features.tobytes(), objects.positions.tobytes()))
    )


def step_key(step: Step) -> int:
    return xxhash.xxh3_64_intdigest(
        wire.encode((step.action, step.params, step.reward, step.interaction, step.participants))
    )


def window_key(state_keys: Sequence[int], step_keys: Sequence[int]) -> int:
    keys = (*state_keys, *step_keys)
    return xxhash.xxh3_64_intdigest(struct.pack(f"<{len(keys)}Q", *keys))


def moment_keys(state_keys: Sequence[int], step_keys: Sequence[int]) -> list[int]:
    """The key of the window that ends at each state."""
    starts = (max(0, end + 1 - limits.WINDOW_STATES) for end in range(len(state_keys)))
    return [window_key(state_keys[start : end + 1], step_keys[start:end]) for end, start in enumerate(starts)]


def node_ids(first_vectors: Array) -> list[str]:
    return [*map(xxhash.xxh3_64_hexdigest, row_bytes(first_vectors))]


def row_bytes(matrix: Array) -> list[bytes]:
    rows: list[bytes] = np.frombuffer(matrix.tobytes(), f"V{4 * matrix.shape[1]}").tolist()
    return rows


def fingerprint(episode: Episode) -> str:
    return xxhash.xxh3_128_hexdigest(wire.encode(episode.without_thumbnails()))
