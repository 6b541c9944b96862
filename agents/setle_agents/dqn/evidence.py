"""What each action led to in remembered moments like this one. The paper's agents do not read it."""

import numpy as np

from setle import Recall
from setle_encoder.set_encoder.features import AnyArray

EVIDENCE_SIZE = 7


def evidence_of(recall: Recall | None, action_ids: AnyArray) -> AnyArray:
    """A row for each slot, through asinh.

    Routes that differ by a step differ by 1% in return, so the action that starts the best one is marked.
    """
    evidence = recall.evidence if recall else []
    best = max((item.route_return for item in evidence if item.route_return is not None), default=0.0)
    rows = np.zeros((len(action_ids), EVIDENCE_SIZE))
    rows[:, 0] = best
    for item in evidence:
        rows[action_ids == item.action, 1:] = (
            item.route_return or 0.0,
            item.route_return == best,
            item.basis in ("window", "state"),
            bool(item.tried and not item.changed),
            item.failed / (item.judged or 1),
            item.mean_return,
        )
    return np.arcsinh(rows, rows)
