"""What each action led to in remembered moments like this one. The paper's agents do not read it."""

import numpy as np
from msgspec.structs import replace

from setle import Recall
from setle.summary import RecallSummary
from setle_encoder.set_encoder.features import AnyArray

_ONE_ACTION = RecallSummary(range(1), 0)
_OVERALL = RecallSummary(range(0), 0).size
EVIDENCE_SIZE = _ONE_ACTION.size - _OVERALL + 2


def evidence_of(recall: Recall | None, action_ids: AnyArray) -> AnyArray:
    """A row for each slot: the wrapper's summary of its action, the best route's return, and whether it starts that.

    Routes that differ by a step differ by 1% in return, which a network would not tell apart by itself.
    """
    rows = np.zeros((len(action_ids), EVIDENCE_SIZE), np.float32)
    if recall is None:
        return rows
    routes = [item.route_return for item in recall.evidence if item.route_return is not None]
    best = max(routes, default=0.0)
    rows[:, -2] = np.arcsinh(best)
    for item in recall.evidence:
        summary = _ONE_ACTION(replace(recall, matches=[], evidence=[replace(item, action=0)]))
        slots = action_ids == item.action
        rows[slots, :-2] = summary[_OVERALL:]
        rows[slots, -1] = item.route_return == best
    return rows
