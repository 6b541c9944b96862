"""Encodes windows and whole episodes in batches of bounded size."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from setle import limits
from setle.checks import Array
from setle.records import Window
from setle.sizes import Sizes
from setle_encoder.hosting import EMBEDDING_SIZE, EpisodeEmbeddings
from setle_encoder.set_encoder.features import AnyArray, Features, features_of
from setle_encoder.set_encoder.layout import Layout, Span, layout_of, whole_spans

# Rows of 64 floats in a batch. Its activations then stay in the CPU's cache.
BATCH_ROWS = 4_096
# A state is a node of several moments, with the affordance that led to it.
_ROWS_A_STATE = 4 * limits.WINDOW_STATES

T = TypeVar("T")


class Runner(Protocol):
    """One version of the encoder, loaded."""

    @property
    def sizes(self) -> Sizes: ...

    def run(self, features: Features[AnyArray], layout: Layout[AnyArray]) -> tuple[Array, Array]:
        """An embedding for each graph, and the sum of each group of objects."""


class _Piece(NamedTuple):
    """States `start` to `stop` of an episode. The window begins at `first`, as their moments need."""

    episode: int
    window: Window
    first: int
    start: int
    stop: int


def rows_of(window: Window) -> int:
    """A measure of the work to encode it."""
    return sum([_ROWS_A_STATE + len(state.objects.features) for state in window.states])


def encode_batch(runner: Runner, windows: Sequence[Window]) -> Array:
    """A row for each window, from one run."""
    return runner.run(features_of(windows, runner.sizes), layout_of(windows))[0]


def encode_episodes(runner: Runner, episodes: Sequence[Window], batch_rows: int) -> list[EpisodeEmbeddings]:
    """Moments first, piece by piece. The whole episodes then reuse those sums of objects.

    So each object is read once, and the objects of a long episode are never all in memory at 64 floats each.
    """
    moments = [np.empty((len(episode.states), EMBEDDING_SIZE), np.float32) for episode in episodes]
    state_sums = [np.empty_like(rows) for rows in moments]
    step_sums = [np.empty_like(rows[1:]) for rows in moments]
    pieces = (
        piece for index, episode in enumerate(episodes) for piece in _pieces(index, episode, batch_rows)
    )
    for batch in batched(pieces, lambda piece: rows_of(piece.window), batch_rows):
        windows = [piece.window for piece in batch]
        places = whole_spans(windows)
        spans = [span for piece, place in zip(batch, places, strict=True) for span in _moments(piece, place)]
        embeddings, sums = runner.run(features_of(windows, runner.sizes), layout_of(windows, spans))
        of_steps, done = sums[sum(len(window.states) for window in windows) :], 0
        for (episode, _, first, start, stop), (state, step, steps) in zip(batch, places, strict=True):
            moments[episode][start:stop] = embeddings[done : done + stop - start]
            state_sums[episode][first:stop] = sums[state : state + steps + 1]
            step_sums[episode][first : stop - 1] = of_steps[step : step + steps]
            done += stop - start

    wholes: list[Array] = []
    for indices in batched(range(len(episodes)), lambda index: 4 * len(moments[index]), batch_rows):
        windows = [episodes[index] for index in indices]
        sums = np.concatenate([part[index] for part in (state_sums, step_sums) for index in indices])
        wholes.extend(runner.run(features_of(windows, runner.sizes, sums), layout_of(windows))[0])
    return [EpisodeEmbeddings(*pair) for pair in zip(wholes, moments, strict=True)]


def batched(items: Iterable[T], cost: Callable[[T], int], limit: int) -> Iterator[list[T]]:
    """Runs of items that cost at most `limit` together. An item that costs more is alone in its run."""
    batch: list[T] = []
    total = 0
    for item in items:
        own = cost(item)
        if batch and total + own > limit:
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += own
    if batch:
        yield batch


def _pieces(index: int, episode: Window, batch_rows: int) -> Iterator[_Piece]:
    start = 0
    for states in batched(episode.states, lambda state: _ROWS_A_STATE + len(state.objects), batch_rows):
        first, stop = max(0, start + 1 - limits.WINDOW_STATES), start + len(states)
        yield _Piece(
            index, Window(episode.states[first:stop], episode.steps[first : stop - 1]), first, start, stop
        )
        start = stop


def _moments(piece: _Piece, place: Span) -> Iterator[Span]:
    for end in range(piece.start - piece.first, piece.stop - piece.first):
        begin = max(0, end + 1 - limits.WINDOW_STATES)
        yield Span(place.first_state + begin, place.first_step + begin, end - begin)
