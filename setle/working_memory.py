"""The episode in progress."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from setle import limits
from setle.errors import SetleError
from setle.perception import Perceiver, StepReader, Transition, pictures_of
from setle.records import Episode, State, Step, Window
from setle.thumbnails import Album


class WorkingMemory:
    """Perceives an episode as it unfolds, and offers its last 4 states as the window to recall with."""

    def __init__(self, perceiver: Perceiver, read_step: StepReader) -> None:
        self._perceiver = perceiver
        self._read_step = read_step
        self._observation: Any = None
        self._states: list[State] = []
        self._steps: list[Step] = []
        self._album = Album(0)

    def begin(self, observation: Any) -> None:
        """Start an episode, forgetting any unfinished one, so that steps are never joined across a reset."""
        self.forget()
        self._perceiver.reset()
        self._observation = observation
        state = self._perceiver.perceive(observation)
        self._album = Album(self._perceiver.spec.object_threshold)
        self._keep(state)

    def forget(self) -> None:
        self._states, self._steps = [], []

    def _keep(self, state: State) -> None:
        self._states.append(state)
        if (pictures := pictures_of(self._perceiver)) is not None:
            self._album.offer(len(self._states) - 1, state, pictures)

    def require_episode(self) -> None:
        if not self._states:
            raise SetleError(
                "No episode is in progress; reset before stepping, and put any Autoreset outside"
            )

    def advance(self, action: Any, reward: Any, observation: Any, info: Mapping[str, Any]) -> None:
        self.require_episode()
        # Some environments pay in arrays of one number.
        reward = float(reward.item() if isinstance(reward, np.ndarray) and reward.size == 1 else reward)
        state = self._perceiver.perceive(observation)
        transition = Transition(self._observation, self._states[-1], action, reward, observation, state, info)
        self._steps.append(self._read_step(transition))
        self._observation = observation
        self._keep(state)

    @property
    def window(self) -> Window:
        return Window(self._states[-limits.WINDOW_STATES :], self._steps[1 - limits.WINDOW_STATES :])

    @property
    def rewards(self) -> list[float]:
        return [step.reward for step in self._steps]

    def finish(self, **fields: Any) -> Episode:
        """End the episode. `fields` are those of `Episode`: task, success, terminated and so on."""
        if "thumbnails" not in fields:
            fields["thumbnails"] = self._album.thumbnails()
        episode = Episode(self._states, self._steps, perceiver=self._perceiver.spec, **fields)
        self.forget()
        return episode
