"""What the wrappers for one environment and for many have in common: recalling and storing."""

import contextlib
import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
from gymnasium import spaces

from setle import checks
from setle.errors import Conflict, InvalidInput
from setle.memory import Memory
from setle.observations import ObservationLayout
from setle.patience import patiently
from setle.queries import RecallOptions, RecallQuery, query_of
from setle.recorder import Recorder
from setle.records import Episode, State
from setle.spaces import SpaceActions
from setle.summary import RecallSummary

T = TypeVar("T")


class Remembering:
    def __init__(
        self,
        memory: Memory,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        options: RecallOptions,
        *,
        store: bool,
        guidance: float,
        raw: bool,
    ) -> None:
        self.memory = memory
        self.store = store
        try:
            actions = SpaceActions(action_space)
        except InvalidInput:  # the user reads such actions, and the summary has no part for them
            actions = SpaceActions(spaces.Dict())
        self.guidance = checks.number("guidance", guidance, 0)
        if self.guidance and not actions.ids:
            raise checks.refuse("guidance", f"0 for {action_space}, which has no discrete actions", guidance)
        self._summarise = RecallSummary(actions.ids, actions.params_size)
        self._layout = ObservationLayout(observation_space, self._summarise.size, raw=raw)
        self._options: RecallOptions = {**self._summarise.options, **options}
        # A wrong option should not wait for the first reset.
        query_of(RecallQuery, [State(np.zeros(1, np.float32))], **self._options)
        self._has_answered = False
        self._unsent: list[Episode] = []

    def _ask(self, recall: Callable[..., T], about: Any) -> T:
        """Ask before `_send`: a last observation should not see its own episode when no other step did."""
        call = functools.partial(recall, about, **self._options)
        # A memory that has never answered is more likely misnamed than restarting.
        answer = patiently(call) if self._has_answered else call()
        self._has_answered = True
        return answer

    def _finish(self, recorder: Recorder, terminated: Any, truncated: Any, info: Mapping[str, Any]) -> None:
        episode = recorder.finish(terminated, truncated, info)
        if self.store:
            self._unsent.append(episode)

    def _send(self) -> None:
        """An episode that an outage held up stays here for the next call. One that is refused does not."""
        if not self.store:
            return
        if len(self._unsent) > 1:
            # If refused, they may only be too large together, and a bad one should not cost the others.
            with contextlib.suppress(InvalidInput, Conflict):
                patiently(self.memory.add_all, self._unsent)
                self._unsent = []
        refusal = None
        while self._unsent:
            try:
                patiently(self.memory.add_all, self._unsent[:1])
            except (InvalidInput, Conflict) as error:
                refusal = refusal or error
            del self._unsent[0]
        if refusal:
            raise refusal
