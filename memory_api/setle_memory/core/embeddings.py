"""The episodes that one encoder has embedded, searchable at both levels."""

import numpy as np

from setle.checks import Array
from setle.queries import Level
from setle_encoder.hosting import EMBEDDING_SIZE
from setle_memory.core.index.key_slots import Keys
from setle_memory.core.index.match_index import MatchIndex
from setle_memory.core.keys import window_key
from setle_memory.core.trace import Trace
from setle_memory.stores.changes import Embedded


class Embeddings:
    def __init__(self, traces: dict[int, Trace]) -> None:
        self.episode_ids: set[str] = set()
        self.levels: dict[Level, MatchIndex] = {"moment": MatchIndex(traces), "episode": MatchIndex(traces)}

    def add(self, trace: Trace, entry: Embedded) -> None:
        self.episode_ids.add(trace.id)
        self.levels["moment"].add(trace, _moment_keys(trace), 0, entry.moments.reshape(-1, EMBEDDING_SIZE))
        self.levels["episode"].add(trace, _content_key(trace), trace.steps, entry.whole[None])

    def remove(self, trace: Trace) -> None:
        if trace.id in self.episode_ids:
            self.episode_ids.remove(trace.id)
            self.levels["moment"].remove(trace, 0)
            self.levels["episode"].remove(trace, trace.steps)

    def whole(self, trace: Trace) -> Array:
        vector: Array = self.levels["episode"].vectors(trace)[0]
        return vector


def _moment_keys(trace: Trace) -> Keys:
    return np.frombuffer(trace.window_keys.tobytes(), np.int64)


def _content_key(trace: Trace) -> Keys:
    return np.frombuffer(window_key(trace.window_keys, ()).to_bytes(8), np.int64)
