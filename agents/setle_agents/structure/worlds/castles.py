"""Castles of 16 rooms, each an upper level with four doors and three sublevels (section 3.1)."""

import itertools

import numpy as np

from setle_agents.structure.worlds.grid import CELLS, KEYS, NO_LABEL, SIDE, Layout, digits, outcomes_of
from setle_encoder.compiling import Ints

CASTLES = ("castle-independent", "castle-joint", "castle-mixed")
CASTLE_ROOMS = 16
TARGETS = np.array([(1, 2), (2, 5), (3, 1), (4, 3)]) @ np.array([SIDE, 1])

_LABELS = range(len(TARGETS))
STAGES = 7


def castle_layout(name: str, rng: np.random.Generator, *, diabolical: bool, published: bool) -> Layout:
    """`published` keeps two quirks of the castles behind the paper's figures, which its text does not describe.

    The diabolical independent castle repeats doors and lacks those that a room never uses. In the other joint
    castle, one upper mapping goes with three door sequences.
    """
    keys = rng.permutation(KEYS)
    bank = rng.permutation(keys[(np.arange(KEYS)[:, None] + np.arange(4)) % KEYS])
    independent = name == "castle-independent"
    door_sequences = _four_sequences(rng, 4, repeats=independent and diabolical and published)
    exit_triples = _four_sequences(rng, 3, repeats=independent)
    upper, doors, exits, *sublevels = _picks(name, rng, diabolical, published)

    mappings, goals = np.empty((2, CASTLE_ROOMS, STAGES), np.int64)
    mappings[:, ::2], mappings[:, 1::2] = upper[:, None], np.transpose(sublevels)
    goals[:, ::2], goals[:, 1::2] = door_sequences[doors], exit_triples[exits]
    labels = np.full((CASTLE_ROOMS, STAGES, CELLS), NO_LABEL)
    door_labels = rng.permutation(len(TARGETS))
    used = (goals[:, ::2, None] == door_labels).any(axis=1, keepdims=True)
    labels[:, ::2, TARGETS] = np.where(used, door_labels, NO_LABEL)
    labels[:, 1::2, TARGETS] = _LABELS
    return Layout(outcomes_of(bank[mappings]), labels, goals)


def _four_sequences(rng: np.random.Generator, length: int, *, repeats: bool) -> Ints:
    every = itertools.product(_LABELS, repeat=length) if repeats else itertools.permutations(_LABELS, length)
    return rng.choice(np.array(list(every)), 4, replace=False)


def _picks(name: str, rng: np.random.Generator, diabolical: bool, published: bool) -> list[Ints]:
    """For each room: its upper mapping, door sequence, exit triple and three sublevel mappings."""
    if name == "castle-independent":
        return [rng.permutation(digits("00000000 11111 22 3")) for _ in range(6)]
    if name == "castle-mixed":
        sublevels = [np.r_[digits("000 1234"), rng.permutation(digits("555 666 777"))] for _ in range(3)]
        shared = map(digits, ("000 1111 234562345", "000 1111 222223333", "000 1111 223332233"))
        return [*shared, *(rng.permutation(KEYS)[picks] for picks in sublevels)]
    if diabolical:
        return [digits("0123" * 4)] * 6
    upper = "0000 111 222222222"
    doors = "0000 000 111222333" if published else upper
    sublevel_rows = ("3333 444 555555555", "6666 777 555555555", "1111 777 222222222")
    return [digits(row) for row in (upper, doors, doors, *sublevel_rows)]
