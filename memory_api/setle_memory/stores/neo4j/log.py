"""The change log as nodes: appended under the namespace's lock, and followed without it.

Neo4j has no snapshots, so a reader can see part of a batch while it commits. The Namespace node therefore
keeps `settled`, where the latest batch began. Up to there, a gap in the numbers is a delete. Past it, a gap
is an entry that is not visible yet, and the reader asks again.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import neo4j
from setle.errors import Unavailable
from setle_memory.stores.changes import Embedded, Entry, episode_of, pack, unpack

PAGE = 200
_PAUSES = (0.001, 0.01, 0.05, 0.2, 0.5, 1.0, 2.0)


def change_row(entry: Entry) -> dict[str, Any]:
    seq, change = entry
    row = {"seq": seq, "data": pack(change), "episode_id": episode_of(change)}
    if isinstance(change, Embedded):
        row |= {"encoder": change.encoder, "whole": change.whole.tolist()}
    return row


def follow(read_page: Callable[[int], Sequence[neo4j.Record]], after: int) -> Iterator[Entry]:
    """The entries past `after`, given a function that runs `store/log` from a number."""
    pauses = iter(_PAUSES)
    while rows := read_page(after):
        start, head, settled = after, rows[0]["head"] or 0, rows[0]["settled"] or 0
        for _, _, seq, data in rows:
            if data is None or seq > min(head, max(after, settled) + 1):
                break
            yield (after := seq), unpack(data)
        if after >= head:
            return
        if after > start:
            pauses = iter(_PAUSES)
        elif pause := next(pauses, None):
            time.sleep(pause)
        else:
            raise Unavailable(f"The change log in Neo4j lacks entry {max(after, settled) + 1} of {head}")
