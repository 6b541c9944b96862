"""What the episode loop needs from an agent."""

from typing import Any, NamedTuple, Protocol

from setle import Episode, Recall, Window
from setle.queries import RecallOptions


class Situation(NamedTuple):
    """`recall` is None where the agent asked for none."""

    observation: Any
    window: Window
    recall: Recall | None


class Agent(Protocol):
    def begin(self, observation: Any, *, learning: bool) -> None:
        """An episode starts. One that is not for learning will not be stored."""

    def request(self) -> RecallOptions | None:
        """The options of this step's one recall."""

    def act(self, situation: Situation) -> Any:
        """An action of the environment."""

    def finish(self, episode: Episode) -> None: ...
