"""What one update sees: whole episodes, unfinished ones and moments, with the neighbours that each should have."""

from typing import NamedTuple

import numpy as np

from setle_encoder.set_encoder.features import AnyArray
from setle_encoder.training import clips
from setle_encoder.training.actions import Agreement
from setle_encoder.training.clips import Clips
from setle_encoder.training.corpus import Corpus
from setle_encoder.training.settings import Settings

_MOST_STEPS = 48
_TASKS_A_BATCH = 6
_MOMENT_TASKS = 2  # few, so that a moment has close neighbours within its batch
# The weight and the temperature of each neighbour loss.
_UNFINISHED_OUTCOME, _MOMENT_OUTCOME, _MOMENT_ACTION = (0.06, 0.02), (0.1, 0.03), (0.15, 0.03)


class Neighbours(NamedTuple):
    """Square masks over some `rows` of a batch. Of a row's `allowed` neighbours, the `wanted` should be nearest."""

    rows: slice
    allowed: AnyArray
    wanted: AnyArray
    weight: float
    temperature: float


class Batch(NamedTuple):
    """`clips` has a whole episode for each of `classes`, then unfinished episodes, then moments."""

    clips: Clips
    classes: AnyArray
    neighbours: list[Neighbours]


class Sampler:
    """Tasks count alike, and so do the outcomes of a task, however many episodes each has."""

    def __init__(self, corpus: Corpus, episodes: AnyArray, settings: Settings) -> None:
        self._corpus = corpus
        self._settings = settings
        self._agree = Agreement(corpus)
        classes = corpus.classes[episodes]
        self._members = {int(name): episodes[classes == name] for name in np.unique(classes)}
        self._tasks = np.unique(corpus.tasks[episodes])

    def draw(self, rng: np.random.Generator) -> Batch:
        corpus, settings = self._corpus, self._settings
        tasks = rng.permutation(self._tasks)[:_TASKS_A_BATCH]
        finished, unfinished, sources = (
            self._episodes(tasks, settings.batch_episodes, rng),
            self._episodes(tasks, settings.batch_unfinished, rng),
            self._episodes(tasks[:_MOMENT_TASKS], settings.batch_moments, rng),
        )
        episodes = np.concatenate([finished, unfinished])
        ends = np.concatenate([corpus.lengths[finished], self._goal_times(unfinished, rng)])
        # Half lose their rewards, or those would be all that is learnt.
        stretches = clips.up_to(corpus, episodes, ends, _MOST_STEPS, rng.random(len(episodes)) < 0.5)
        moments = clips.moments(corpus, sources, rng.integers(self._goal_times(sources, rng) + 1))
        moment_rows, classes = slice(len(episodes), None), corpus.classes[finished]
        neighbours = [
            Neighbours(
                slice(len(finished), len(episodes)), *self._by_outcome(unfinished), *_UNFINISHED_OUTCOME
            ),
            Neighbours(moment_rows, *self._by_outcome(sources), *_MOMENT_OUTCOME),
            Neighbours(moment_rows, *self._by_action(moments), *_MOMENT_ACTION),
        ]
        return Batch(clips.joined(stretches, moments), classes, neighbours)

    def _episodes(self, tasks: AnyArray, count: int, rng: np.random.Generator) -> AnyArray:
        groups = [members for name, members in self._members.items() if name // 2 in tasks]
        each = max(2, count // len(groups))
        return np.concatenate([rng.choice(members, each, replace=len(members) < each) for members in groups])

    def _goal_times(self, episodes: AnyArray, rng: np.random.Generator) -> AnyArray:
        """When each reached its goal. A failure borrows the time of a success, so length is no clue."""
        corpus = self._corpus
        times: AnyArray = corpus.endings[episodes]
        for name in np.unique(classes := corpus.classes[episodes]):
            if name % 2 == 0 and name + 1 in self._members:
                rows = np.flatnonzero(classes == name)
                borrowed = corpus.endings[rng.choice(self._members[name + 1], len(rows))]
                times[rows] = np.minimum(times[rows], borrowed)
        return times

    def _by_outcome(self, episodes: AnyArray) -> tuple[AnyArray, AnyArray]:
        classes, elsewhere = self._corpus.classes[episodes], episodes[:, None] != episodes
        return elsewhere, elsewhere & (classes[:, None] == classes)

    def _by_action(self, moments: Clips) -> tuple[AnyArray, AnyArray]:
        """Among successes, a neighbour should have gone on in the same way."""
        elsewhere, alike = self._by_outcome(moments.episodes)
        successes, following = (
            self._corpus.successes[moments.episodes],
            clips.next_steps(self._corpus, moments),
        )
        allowed = elsewhere & successes[:, None] & successes
        return allowed, allowed & alike & self._agree(following[:, None], following)
