"""A bound on the part of a recall's work that its query does not show, as it depends on what was stored."""

from setle import limits
from setle.errors import InvalidInput
from setle.queries import RecallQuery
from setle_memory.core import expand
from setle_memory.core.index.match_index import Hit


class Allowance:
    """For one call, however many windows it has."""

    def __init__(self, items: int | None = None) -> None:
        self._left = self._most = items or limits.MAX_EXPANDED_ITEMS

    def spend(self, query: RecallQuery, hits: list[Hit]) -> None:
        """Raises before anything is built."""
        for hit in hits if query.next_steps else ():
            following = expand.following(hit, query.level, query.next_steps)
            self._left -= hit.trace.offsets[following.stop] - hit.trace.offsets[following.start]
        for hit in hits if query.level == "episode" and query.max_nodes else ():
            self._left -= len(hit.trace.shared_objects) + len(hit.trace.interactions)
        if self._left < 0:
            raise InvalidInput(
                f"The matches would bring more than {self._most} objects and interactions. "
                "Lower `k` or `next_steps`, set `max_nodes` to 0, or recall fewer windows at once"
            )
