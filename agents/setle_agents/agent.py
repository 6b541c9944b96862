"""What the episode loop needs from an agent."""

from typing import Any, NamedTuple, Protocol, runtime_checkable

from numpy.typing import NDArray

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


class Snapshot(NamedTuple):
    """Everything that a learner needs to carry on: arrays, and values that JSON can hold."""

    arrays: dict[str, NDArray[Any]]
    values: dict[str, Any]

    @classmethod
    def of(cls, **parts: "Snapshot") -> "Snapshot":
        arrays = {
            f"{name}.{key}": array for name, part in parts.items() for key, array in part.arrays.items()
        }
        return cls(arrays, {name: part.values for name, part in parts.items()})

    def part(self, name: str) -> "Snapshot":
        start = f"{name}."
        arrays = {
            key.removeprefix(start): array for key, array in self.arrays.items() if key.startswith(start)
        }
        return Snapshot(arrays, self.values.get(name, {}))


@runtime_checkable
class Learner(Protocol):
    """What an agent with weights of its own has besides."""

    def arrive(self, situation: Situation, *, terminated: bool) -> None:
        """The last state of an episode for learning. Unless it terminated, it has a value, and so a recall."""

    def metrics(self) -> list[dict[str, float]]:
        """A row for each stretch of training, with its `env_steps`."""

    def snapshot(self) -> Snapshot:
        """Taken between episodes."""

    def restore(self, snapshot: Snapshot) -> None: ...
