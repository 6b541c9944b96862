"""The step path: search and expand, from RAM alone."""

import math

from setle.answers import Basis, Encoding, Evidence, Recall
from setle.queries import RecallQuery
from setle.records import PerceiverSpec, State, Window
from setle_memory.core import expand, keys
from setle_memory.core.allowance import Allowance
from setle_memory.core.contents import Contents
from setle_memory.core.evidence import Tally, weigh
from setle_memory.core.index.match_index import Hit
from setle_memory.core.task_weights import TaskWeights
from setle_memory.core.trace import Context

_DEFAULT_PERCEIVER = PerceiverSpec()


def recall(contents: Contents, query: RecallQuery, encoding: Encoding, allowance: Allowance) -> Recall:
    hits = contents.embeddings[encoding.encoder].levels[query.level].search(encoding.embedding, query)
    allowance.spend(query, hits)
    perceiver = contents.perceiver or _DEFAULT_PERCEIVER
    weights = TaskWeights.of(query)
    moment = query.moment()
    return Recall(
        encoding.embedding,
        encoding.encoder,
        [expand.as_match(hit, query.level, query.next_steps, contents.objects) for hit in hits],
        expand.candidate_nodes(
            query, hits, query.level, query.max_nodes, contents.objects, contents.interactions, perceiver
        ),
        _evidence(contents, moment, hits, weights, perceiver),
        contents.affordances.weigh(weights, contents.objects) if query.affordances else None,
    )


def _evidence(
    contents: Contents, moment: Window, hits: list[Hit], weights: TaskWeights, perceiver: PerceiverSpec
) -> list[Evidence]:
    here = keys.state_key(moment.states[-1])
    at_state = contents.states.at_state(here)
    levels: list[tuple[Basis, tuple[Tally, ...]]] = []
    routes: dict[int | None, float] = {}
    if at_state:  # a window can only have been seen if its last state has
        window = keys.window_key([*map(keys.state_key, moment.states)], [*map(keys.step_key, moment.steps)])
        levels += [("window", contents.states.at_window(window, here)), ("state", at_state)]
        for task in {tally.task for tally in at_state if weights.on(tally.task)[1]}:
            for action, value in contents.states.routes_from(here, task):
                routes[action] = max(value, routes.get(action, -math.inf))
    if moment.states[-1].local:
        levels.append(("context", contents.contexts.under(_context(contents, moment.states[-1], perceiver))))
    nearest = [Tally.of(trace.task, trace.experience(step)) for trace, step, _ in hits if step < trace.steps]
    levels.append(("nearest", tuple(nearest)))
    return weigh(levels, weights, routes.get)


def _context(contents: Contents, state: State, perceiver: PerceiverSpec) -> Context:
    """An object that no stored node resembles is named "", under which nothing was ever counted."""
    vectors = state.objects.features.take(state.local, axis=0)
    return tuple(contents.objects.identify(vectors, perceiver.object_threshold))
