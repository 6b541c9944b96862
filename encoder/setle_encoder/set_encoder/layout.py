"""Which nodes and edges a batch of graphs has. It follows from the shape of the windows alone."""

import functools
from collections.abc import Sequence
from typing import Generic, NamedTuple

import numpy as np

from setle.records import Window
from setle_encoder.set_encoder.features import A, AnyArray

PLACE_SIZE = 10
META_PATHS = ("SET-State-Object-Interaction-Affordance", "SET-State-Affordance-State")

# How much a state, an affordance and an interaction count in a read-out, before attention.
_KIND_WEIGHTS = np.array([1.0, 0.2, 0.2])
HAS_PARTICIPANTS, HAS_INTERACTION = 1, 2
_MOST_CACHED_STEPS = 32


class Span(NamedTuple):
    """One graph: `steps` steps and their states, from these rows of the features on."""

    first_state: int
    first_step: int
    steps: int


class Layout(NamedTuple, Generic[A]):
    """All graphs' nodes in one list: states, then affordances, then interactions.

    Messages come from sources: those nodes, followed by the features' groups of objects.
    """

    rows: A  # each node's row among the features' states, steps and interactions, joined
    places: A  # each node's kind and place in time
    graphs: A  # each node's graph
    priors: A  # each node's weight before attention: the newer, the larger
    edges: A  # a row of sources and a row of target nodes
    path_sources: A
    path_targets: A  # meta-path * number of graphs + graph
    path_weights: A
    newest: A  # each graph's last state


def whole_spans(windows: Sequence[Window]) -> list[Span]:
    """A graph for each window."""
    spans, first_step = [], 0
    for index, window in enumerate(windows):
        spans.append(Span(first_step + index, first_step, len(window.steps)))
        first_step += len(window.steps)
    return spans


def layout_of(windows: Sequence[Window], spans: Sequence[Span] | None = None) -> Layout[AnyArray]:
    """The layout of the spans, by default one for each window. It may be shared, so do not write to it."""
    traits = traits_of(windows)
    state_rows = len(traits) + len(windows)
    build = _cached_build if state_rows <= _MOST_CACHED_STEPS else build_layout
    return build(traits, state_rows, tuple(spans or whole_spans(windows)))


def traits_of(windows: Sequence[Window]) -> bytes:
    """A byte for each step, which says what nodes and edges it has."""
    return bytes(
        [
            bool(step.participants) * HAS_PARTICIPANTS + (step.interaction is not None) * HAS_INTERACTION
            for window in windows
            for step in window.steps
        ]
    )


def build_layout(step_traits: bytes, state_rows: int, spans: tuple[Span, ...] | AnyArray) -> Layout[AnyArray]:
    traits = np.frombuffer(step_traits, np.uint8)
    first_state, first_step, lengths = np.array(spans, np.int64).T
    newest = np.cumsum(lengths + 1) - 1

    state_graphs = np.arange(len(spans)).repeat(lengths + 1)
    states = np.arange(len(state_graphs))
    state_ages = newest[state_graphs] - states
    state_times = lengths[state_graphs] - state_ages
    state_row = first_state[state_graphs] + state_times

    # A node belongs to a state, and takes its graph and time: a step's nodes belong to its outcome.
    after = np.flatnonzero(state_times)
    affordances = len(states) + np.arange(len(after))
    step_row = first_step[state_graphs[after]] + state_times[after] - 1
    interacting = np.flatnonzero(traits[step_row] & HAS_INTERACTION)
    interactions = len(states) + len(after) + np.arange(len(interacting))
    interaction_row = (np.cumsum(traits & HAS_INTERACTION > 0) - 1)[step_row[interacting]]
    owners = np.concatenate([states, after, after[interacting]])
    kinds = np.arange(3).repeat([len(states), len(after), len(interacting)])
    graphs, ages = state_graphs[owners], state_ages[owners]
    priors = _KIND_WEIGHTS[kinds] / (1 + 2 * ages)

    objects, participants = len(owners) + state_row, len(owners) + state_rows + step_row
    edges = [
        (objects, states),  # HAS_OBJECT
        (participants, affordances),  # TAKES_PART
        (participants[interacting], interactions),  # CONTRIBUTES
        (interactions, affordances[interacting]),  # PRODUCES
        (after - 1, affordances),  # INFLUENCES
        (affordances, after),  # OUTCOME
    ]
    # The object path gathers each state's objects and the affordances that objects lead to.
    reached = affordances[traits[step_row] > 0]
    on_paths = np.concatenate([states, reached, after])
    paths = np.arange(2).repeat([len(states) + len(reached), len(after)])
    path_targets = paths * len(spans) + graphs[on_paths]
    path_weights = priors[on_paths] / np.bincount(graphs, priors)[graphs[on_paths]]

    return Layout(
        np.concatenate([state_row, state_rows + step_row, state_rows + len(traits) + interaction_row]),
        _places(kinds, ages, state_times[owners]),
        graphs,
        priors.astype(np.float32)[:, None],
        np.concatenate(edges, axis=1),
        np.concatenate([objects, reached, after]),
        path_targets,
        path_weights.astype(np.float32)[:, None],
        newest,
    )


_cached_build = functools.lru_cache(maxsize=512)(build_layout)


def _places(kinds: AnyArray, ages: AnyArray, times: AnyArray) -> AnyArray:
    """One-hot kind, one-hot age for the last four states, and three smooth measures of order."""
    places = np.zeros((len(kinds), PLACE_SIZE), np.float32)
    nodes = np.arange(len(kinds))
    places[nodes, kinds] = 1
    places[nodes, 3 + np.minimum(ages, 3)] = 1
    places[:, 7] = 1 / (1 + ages)
    places[:, 8] = 1 / (1 + times)
    places[:, 9] = ages / (1 + ages + times)
    return places
