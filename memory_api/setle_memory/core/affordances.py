"""What each action did in each local context: the memory's model of the objects it has met."""

import heapq
import itertools
from collections.abc import Iterator

import msgspec

from setle import limits
from setle.answers import Affordance, Affordances, Ending
from setle_memory.core.shared_nodes import NodeTable
from setle_memory.core.task_weights import TaskWeights
from setle_memory.core.trace import Context, Trace

_EXAMPLES = 64

_Outcome = tuple[Context, int | None, Context, bool, Ending | None]


class _Seen(msgspec.Struct):
    count: float = 0
    judged: float = 0
    returns: float = 0.0
    ended: dict[int, str] = msgspec.field(default_factory=dict)


class AffordanceTable:
    def __init__(self) -> None:
        self._tasks: dict[str, dict[_Outcome, _Seen]] = {}

    def add(self, trace: Trace) -> None:
        for outcome, future_return in _outcomes(trace):
            outcomes = self._tasks.setdefault(trace.task, {})
            if (seen := outcomes.get(outcome)) is None:
                seen = outcomes[outcome] = _Seen()
            seen.count += 1
            seen.returns += future_return
            if outcome[-1] is not None:
                seen.ended[trace.seq] = trace.id

    def remove(self, trace: Trace) -> None:
        for outcome, future_return in _outcomes(trace):
            outcomes = self._tasks[trace.task]
            seen = outcomes[outcome]
            seen.count -= 1
            seen.returns -= future_return
            seen.ended.pop(trace.seq, None)
            if not seen.count:
                del outcomes[outcome]
            if not outcomes:
                del self._tasks[trace.task]

    def weigh(self, weights: TaskWeights, objects: NodeTable) -> Affordances:
        """The outcomes over all weighted tasks. Past the limit, endings come first and then the commonest."""
        sums: dict[_Outcome, _Seen] = {}
        for task, outcomes in self._tasks.items():
            dynamics, reward = weights.on(task)
            for outcome, seen in outcomes.items() if dynamics or reward else ():
                if (total := sums.get(outcome)) is None:
                    total = sums[outcome] = _Seen()
                total.count += dynamics * seen.count
                total.judged += reward * seen.count
                total.returns += reward * seen.returns
                if reward and seen.ended:
                    total.ended.update(itertools.islice(reversed(seen.ended.items()), _EXAMPLES))
        answers = [
            Affordance(
                *outcome,
                total.count,
                total.judged,
                total.returns / total.judged if total.judged else 0.0,
                tuple([total.ended[seq] for seq in sorted(total.ended)[-_EXAMPLES:]]),
            )
            for outcome, total in sums.items()
        ]
        if len(answers) > limits.MAX_AFFORDANCES:
            answers = heapq.nlargest(
                limits.MAX_AFFORDANCES,
                answers,
                lambda item: (item.ending is not None, item.count + item.judged),
            )
        named = [*dict.fromkeys(node for item in answers for node in item.context + item.next_context)]
        return Affordances(answers, dict(zip(named, objects.features[objects.slots(named)], strict=True)))


def _outcomes(trace: Trace) -> Iterator[tuple[_Outcome, float]]:
    for step, context, seen in trace.in_contexts():
        yield (context, seen.action, trace.contexts[step + 1], seen.changed, seen.ending), seen.future_return
