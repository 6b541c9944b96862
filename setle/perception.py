"""The seams between an environment and the memory's records."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

from setle.records import PerceiverSpec, State, Step


class Perceiver(Protocol):
    """Turns observations into states.

    It may also have a method `thumbnails()`, which gives the `Pictures` of the state that it last perceived.
    """

    @property
    def spec(self) -> PerceiverSpec:
        """Its id must change whenever its vectors would."""

    def reset(self) -> None:
        """Called before the first observation of each episode."""

    def perceive(self, observation: Any) -> State: ...


class Pictures(Protocol):
    """A uint8 image, or None, for each object of one state. A list will do.

    Few are ever asked for, and only later, so an implementation can put off its work until then.
    """

    def __getitem__(self, index: int, /) -> Any: ...


def pictures_of(perceiver: Perceiver) -> Pictures | None:
    """Those of the state that it last perceived, if it offers any."""
    offer = getattr(perceiver, "thumbnails", None)
    return offer() if offer else None


class Transition(NamedTuple):
    """One step of an environment, with both of its ends perceived."""

    observation: Any
    state: State
    action: Any
    reward: float
    next_observation: Any
    next_state: State
    info: Mapping[str, Any]


StepReader = Callable[[Transition], Step]
"""Describes a transition as a `Step`. An action id must mean the same in every episode."""
