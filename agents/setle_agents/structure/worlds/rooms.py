"""The four environments of plain rooms (Figs. 4-7)."""

import numpy as np

from setle_agents.structure.worlds.grid import CELLS, SIDE, Layout, digits, outcomes_of

_CORNERS = np.array([0, SIDE - 1, CELLS - SIDE, CELLS - 1])
_FOUR_MAPPINGS = "0123 5476 0176 5423"
_EIGHT_MAPPINGS = "0123 1230 2301 3012 4567 5674 6745 7456"

# The keys for left, up, down and right; then each context's mapping and corner.
ROOMS = {
    "independent": (_FOUR_MAPPINGS, "0011", "0303"),
    "joint": (_FOUR_MAPPINGS, "00112233", "00112233"),
    "mixed": (_EIGHT_MAPPINGS, "000 111 23456 23456", "000 333 11111 22222"),
    "conditional": (_EIGHT_MAPPINGS, "0123 0123 4567 4567", "0000 1111 2222 3333"),
}


def room_layout(name: str) -> Layout:
    bank, mappings, corners = map(digits, ROOMS[name])
    return Layout(
        outcomes_of(bank.reshape(-1, 4)[mappings, None]),
        np.tile(np.arange(CELLS), (len(mappings), 1, 1)),
        _CORNERS[corners, None],
    )
