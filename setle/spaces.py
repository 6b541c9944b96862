"""Default perception for any Gymnasium space: observations as flat vectors, actions as ids or params."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import xxhash
from gymnasium import spaces

from setle import checks
from setle.errors import InvalidInput
from setle.perception import Transition
from setle.records import PerceiverSpec, State, Step

TEXT_SIZE = 32
_LONGEST_ONE_HOT = 1024
_MOST_PIXELS = 32 * 32
_MOST_UNPOOLED = 8192
_MOST_JOINT_ACTIONS = 256
_FARTHEST = 1e38

Flatten = Callable[[Any], Any]


class SpacePerceiver:
    """A state is the observation as one vector, without objects.

    Choices become one-hot, text becomes hashed words, and a large image is averaged down to 32 x 32 or less.
    """

    spec = PerceiverSpec("space-1")

    def __init__(self, space: spaces.Space[Any]) -> None:
        self._flatten = _flattener(space)

    def reset(self) -> None:
        pass

    def perceive(self, observation: Any) -> State:
        return State(self._flatten(observation))


def _flattener(space: spaces.Space[Any]) -> Flatten:
    """Never a lambda, so that a wrapped environment can be pickled."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return functools.partial(_joined, [(key, _flattener(part)) for key, part in parts_of(space)])
    if isinstance(space, spaces.Box):
        return _box_flattener(space)
    if is_text(space):
        return words
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        choices = int(space.n if isinstance(space, spaces.Discrete) else space.nvec.sum())
        if choices > _LONGEST_ONE_HOT:
            return _bits
    _fixed_size(space, "a `perceiver` that makes states")
    return functools.partial(spaces.flatten, space)


def _joined(parts: list[tuple[Any, Flatten]], value: Any) -> Any:
    return np.concatenate([flatten(value[key]) for key, flatten in parts] or [[]])


def parts_of(space: "spaces.Dict | spaces.Tuple[Any]") -> Iterable[tuple[Any, spaces.Space[Any]]]:
    return space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)


def is_text(space: spaces.Space[Any]) -> bool:
    return isinstance(space, spaces.Text) or (space.dtype is not None and space.dtype.kind == "U")


def _fixed_size(space: spaces.Space[Any], remedy: str) -> int:
    try:
        return spaces.flatdim(space)
    except (ValueError, NotImplementedError):
        raise InvalidInput(f"{space} has no vector of fixed size. Pass {remedy} from it") from None


def _box_flattener(space: spaces.Box) -> Flatten:
    shape = space.shape
    if len(shape) > 1 and math.prod(sorted(shape)[-2:]) > _MOST_PIXELS:
        if space.dtype == np.uint8:
            return _pooled_pixels
        if math.prod(shape) > _MOST_UNPOOLED:
            return _pooled_numbers
    return np.ravel if space.is_bounded() else _finite_vector


def _pooled_pixels(frame: Any) -> Any:
    return _pooled(np.asarray(frame, np.float32) / 255)


def _pooled_numbers(frame: Any) -> Any:
    return _pooled(_finite(frame))


def _finite_vector(value: Any) -> Any:
    return _finite(value).ravel()


def _finite(value: Any) -> Any:
    """An unbounded Box may hold infinity, as a range finder that sees nothing does."""
    return np.clip(np.asarray(value, np.float64), -_FARTHEST, _FARTHEST)


def _pooled(frame: Any) -> Any:
    for axis, length in enumerate(frame.shape):
        if (width := math.ceil(length / 32)) > 1:
            frame = np.add.reduceat(frame, np.arange(0, length, width), axis) / width
    return frame.ravel()


def _bits(choices: Any) -> Any:
    return np.unpackbits(np.asarray(choices, "<i8").reshape(-1).view(np.uint8))


@functools.lru_cache(maxsize=1024)
def words(text: str) -> Any:
    """Words count most, so that similar texts are near. The whole text counts too, so that order matters."""
    codes = [xxhash.xxh3_64_intdigest(item.encode(errors="replace")) for item in (*text.split(), f" {text}")]
    signs = _bits(np.array(codes, np.uint64).view(np.int64)).reshape(len(codes), -1)[:, :TEXT_SIZE] * 2.0 - 1
    return signs.sum(axis=0) / math.sqrt(TEXT_SIZE * len(codes))


class SpaceActions:
    """Reads steps from any action space.

    Its discrete parts together make the action id, if they have at most 256 combinations (a lone
    `Discrete` may have any number). Everything else becomes params.
    """

    def __init__(self, space: spaces.Space[Any]) -> None:
        self._space = space
        leaves = _leaves(space, None)
        self._choices = [choice for leaf, _ in leaves for choice in _choices(leaf)]
        if (
            len(self._choices) > 1
            and math.prod(len(choice) for choice in self._choices) > _MOST_JOINT_ACTIONS
        ):
            self._choices = []
        self._in_id = [bool(self._choices and _choices(leaf)) for leaf, _ in leaves]
        self.params_size = sum(
            _fixed_size(leaf, "a `read_step` that makes steps")
            for (leaf, _), in_id in zip(leaves, self._in_id, strict=True)
            if not in_id
        )

    @property
    def ids(self) -> range:
        """Every action id; empty for a purely continuous space."""
        if len(self._choices) == 1:
            return self._choices[0]
        return range(math.prod(len(choice) for choice in self._choices) if self._choices else 0)

    def __call__(self, transition: Transition) -> Step:
        leaves = _leaves(self._space, transition.action)
        chosen = [np.ravel(value) for _, value in itertools.compress(leaves, self._in_id)]
        params: list[Any] = [
            spaces.flatten(*leaf) for leaf, in_id in zip(leaves, self._in_id, strict=True) if not in_id
        ]
        return Step(
            action=self._id(np.concatenate(chosen).tolist()) if chosen else None,
            params=np.concatenate(params) if params else None,
            reward=transition.reward,
            participants=transition.state.local,
        )

    def _id(self, chosen: list[Any]) -> int:
        if len(chosen) != len(self._choices) or any(
            value not in choice for value, choice in zip(chosen, self._choices, strict=True)
        ):
            raise checks.refuse("action", f"in {self._space}", chosen)
        joint = 0
        for value, choice in zip(chosen, self._choices, strict=True):
            joint = joint * len(choice) + choice.index(value)
        return self.ids[joint]

    def action_of(self, step: Step) -> Any:
        """The action that a step was read from."""
        params: Any = np.empty(0) if step.params is None else step.params
        known = not self.ids if step.action is None else step.action in self.ids
        if not known or len(params) != self.params_size:
            raise checks.refuse("step", f"an action of {self._space}", (step.action, step.params))
        sizes = [len(choice) for choice in self._choices]
        places = () if step.action is None else np.unravel_index(self.ids.index(step.action), sizes)
        chosen = (choice[place] for choice, place in zip(self._choices, places, strict=True))
        values = []
        for (leaf, _), in_id in zip(_leaves(self._space, None), self._in_id, strict=True):
            if in_id:
                own = np.fromiter(chosen, leaf.dtype, len(_choices(leaf)))
                values.append(own.reshape(leaf.shape or ())[()])
            else:
                own, params = np.split(params, [spaces.flatdim(leaf)])
                values.append(spaces.unflatten(leaf, own))
        return _assembled(self._space, iter(values))


def _leaves(space: spaces.Space[Any], value: Any) -> list[tuple[spaces.Space[Any], Any]]:
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        return [(space, value)]
    return [
        leaf for key, part in parts_of(space) for leaf in _leaves(part, None if value is None else value[key])
    ]


def _assembled(space: spaces.Space[Any], leaves: Iterator[Any]) -> Any:
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        return next(leaves)
    parts = {key: _assembled(part, leaves) for key, part in parts_of(space)}
    return parts if isinstance(space, spaces.Dict) else tuple(parts.values())


def _choices(space: spaces.Space[Any]) -> list[range]:
    if isinstance(space, spaces.Discrete):
        return [range(int(space.start), int(space.start + space.n))]
    if isinstance(space, spaces.MultiDiscrete):
        return [range(low, low + n) for low, n in zip(space.start.flat, space.nvec.flat, strict=True)]
    return [range(2)] * math.prod(space.shape) if isinstance(space, spaces.MultiBinary) else []
