"""What each action led to in remembered moments like this one. The paper's agents do not read it."""

import numpy as np
import torch
from torch import Tensor, nn

from setle import Recall
from setle_encoder.set_encoder.features import AnyArray

# Routes that differ by a step differ by 1% in return, which is too little for a network to act on, so the second
# feature and the fourth bring that difference out.
_FEATURES = (
    "return of the best route from here",
    "the same, to the fourth power",
    "return of the route through this action",
    "starts the best route",
    "was tried in this very state",
    "never changed anything",
    "share of bad endings",
    "mean return",
)
_HIDDEN = 64


def evidence_of(recall: Recall | None, action_ids: AnyArray) -> AnyArray:
    """A row of features for each slot, through asinh."""
    evidence = recall.evidence if recall else []
    best = max((item.route_return for item in evidence if item.route_return is not None), default=0.0)
    rows = np.zeros((len(action_ids), len(_FEATURES)))
    rows[:, :2] = best, min(max(best, 0), 1) ** 4
    for item in evidence:
        rows[action_ids == item.action, 2:] = (
            item.route_return or 0.0,
            item.route_return == best and best > 0,
            item.basis in ("window", "state"),
            bool(item.tried and not item.changed),
            item.failed / (item.judged or 1),
            item.mean_return,
        )
    return np.arcsinh(rows, rows)


class EvidenceValue(nn.Module):
    """A term of Q(s, a), with the same weights for every action, so that what evidence means is learned once."""

    def __init__(self) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.zeros(len(_FEATURES)))
        self.hidden = nn.Linear(len(_FEATURES), _HIDDEN)
        self.output = nn.Parameter(torch.zeros(_HIDDEN))

    def forward(self, evidence: Tensor) -> Tensor:
        return evidence @ self.weights + torch.relu(self.hidden(evidence)) @ self.output
