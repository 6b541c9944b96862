"""What followed each exact state and window: the tallies of its actions, and the routes from it."""

from collections.abc import Iterable

from setle_memory.core.evidence import EvidenceTable, Keyed, Tally
from setle_memory.core.routes import Routes
from setle_memory.core.trace import Trace


class KnownStates:
    """An episode whose states occur nowhere else answers from its own columns, and is counted only when one
    of them recurs. With continuous observations that is seldom, and counting takes most of a kilobyte a step.
    """

    def __init__(self) -> None:
        self._uncounted: dict[int, Trace] = {}
        self._counted = EvidenceTable()
        self._routes: dict[str, Routes] = {}

    def add(self, trace: Trace) -> None:
        own = dict.fromkeys(trace.state_keys, trace)
        met = {self._uncounted[key] for key in self._uncounted.keys() & own.keys()}
        for other in sorted(met, key=lambda other: other.seq):
            self.remove(other)
            self._count(other)
        routes = self._routes.get(trace.task)
        repeats = met or len(own) <= trace.steps
        if repeats or self._counted.has_any(own) or (routes and routes.has_any(own)):
            self._count(trace)
        else:
            self._uncounted.update(own)

    def _count(self, trace: Trace) -> None:
        self._counted.add(trace.task, _keyed(trace))
        self._routes.setdefault(trace.task, Routes()).add(trace)

    def remove(self, trace: Trace) -> None:
        if self._uncounted.get(trace.state_keys[0]) is trace:
            for key in trace.state_keys:
                del self._uncounted[key]
            return
        self._counted.remove(trace.task, _keyed(trace))
        self._routes[trace.task].remove(trace)
        if not self._routes[trace.task]:
            del self._routes[trace.task]

    def at_state(self, state_key: int) -> tuple[Tally, ...]:
        if (sole := self._sole_step(state_key)) is None:
            return self._counted.under(state_key)
        trace, step = sole
        return (Tally.of(trace.task, trace.experience(step)),)

    def at_window(self, window_key: int, last_state_key: int) -> tuple[Tally, ...]:
        if (sole := self._sole_step(last_state_key)) is None:
            return self._counted.under(window_key)
        trace, step = sole
        return self.at_state(last_state_key) if trace.window_keys[step] == window_key else ()

    def routes_from(self, state_key: int, task: str) -> Iterable[tuple[int | None, float]]:
        """Each action that leads to a termination, with its value. The task has tallies at this state."""
        if (sole := self._sole_step(state_key)) is None:
            return self._routes[task].best_by_action(state_key)
        trace, step = sole
        return [(trace.actions[step], trace.returns[step])] if trace.terminated else []

    def _sole_step(self, state_key: int) -> tuple[Trace, int] | None:
        """The one step taken from this state, if its episode is uncounted."""
        if (trace := self._uncounted.get(state_key)) is None:
            return None
        step = trace.state_keys.index(state_key)
        return (trace, step) if step < trace.steps else None


def _keyed(trace: Trace) -> Keyed:
    for step in range(trace.steps):
        seen = trace.experience(step)
        yield trace.window_keys[step], seen
        yield trace.state_keys[step], seen
