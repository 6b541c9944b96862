"""Turn what callers pass into clean values, or say what was wrong with it."""

import itertools
import math
import operator
import re
import reprlib
from collections.abc import Iterable, Mapping, Sized
from typing import Any

import msgspec
import numpy as np

from setle import limits
from setle.errors import InvalidInput

Array = np.ndarray[tuple[int, ...], np.dtype[np.float32]]

NAMESPACE = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}")
NAMESPACE_RULE = "1 to 64 of A-Z a-z 0-9 _ . - that start with a letter, digit or _"

_FLOAT32 = np.dtype(np.float32)
_FLOAT32_MAX = float(np.finfo(np.float32).max)
_INT64_MAX = 2**63 - 1
_ID = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.:@=+-]{0,127}")
_NOT_TEXT = re.compile("[\x00\ud800-\udfff]")
_SURROGATE = re.compile("[\ud800-\udfff]")


class _Brief(reprlib.Repr):
    """`reprlib` would spell out all of any bytes, and sort all of a mapping, before it cuts them."""

    def repr_bytes(self, value: bytes, level: int) -> str:
        return self.repr_instance(value[: self.maxother], level)

    def repr_dict(self, value: dict[Any, Any], level: int) -> str:
        return super().repr_dict(dict(itertools.islice(value.items(), self.maxdict + 1)), level)


_BRIEF = _Brief()
_BRIEF.maxlevel = 3


def refuse(field: str, expected: str, got: object) -> InvalidInput:
    return InvalidInput(f"`{field}` must be {expected}; got {_BRIEF.repr(got)}")


def at_most(field: str, values: Sized, limit: int, unit: str = "entries") -> None:
    if len(values) > limit:
        raise refuse(field, f"at most {limit} {unit}", len(values))


def array(field: str, value: Any, ndim: int = 1) -> Array:
    """A finite float32 array that nobody can change afterwards."""
    if not _is_sealed(value):
        value = _sealed_copy(field, value)
    if value.ndim != ndim:
        raise InvalidInput(f"`{field}` must have {ndim} dimension(s); got shape {value.shape}")
    if value.shape[-1] > limits.MAX_VECTOR_SIZE:
        raise refuse(field, f"at most {limits.MAX_VECTOR_SIZE} numbers long", value.shape[-1])
    if 0 in np.isfinite(value).tobytes():  # for small arrays, several times quicker than `all`
        raise refuse(field, "finite in float32", float(value[~np.isfinite(value)][0]))
    checked: Array = value
    return checked


def vector(field: str, value: Any) -> Array:
    checked = array(field, value)
    if not checked.size:
        raise refuse(field, "at least one number", [])
    return checked


def _is_sealed(value: Any) -> bool:
    return type(value) is np.ndarray and isinstance(value.base, bytes) and value.dtype == _FLOAT32


def _sealed_copy(field: str, value: Any) -> Any:
    try:
        given = np.asarray(value)
    except (TypeError, ValueError):
        raise refuse(field, "numbers, in rows of one size", value) from None
    if given.dtype.kind not in "fiub":
        raise refuse(field, "numbers", value)
    if given.dtype != np.float32:
        with np.errstate(over="ignore"):  # an overflow becomes infinity, which is then refused
            given = given.astype(np.float32)
    return np.ndarray(given.shape, np.float32, given.tobytes())


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic | np.ndarray) and value.ndim == 0 else value


def number(field: str, value: Any, low: float = -_FLOAT32_MAX, high: float = _FLOAT32_MAX) -> float:
    if type(value) is not float:
        value = _plain(value)
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise refuse(field, "a number", value)
    if not low <= value <= high:
        raise refuse(field, f"a finite number from {low:g} to {high:g}", value)
    return float(value)


def integer(field: str, value: Any, low: int = -_INT64_MAX, high: int = _INT64_MAX) -> int:
    if type(value) is not int:
        value = _plain(value)
        if isinstance(value, bool) or not isinstance(value, int):
            raise refuse(field, "an integer", value)
    if not low <= value <= high:
        raise refuse(field, f"an integer from {low} to {high}", value)
    return operator.index(value)


def integers(field: str, values: Any, low: int = -_INT64_MAX, high: int = _INT64_MAX) -> tuple[int, ...]:
    if not isinstance(_plain(values), Iterable):
        raise refuse(field, "a list of integers", values)
    listed = list(values)
    at_most(field, listed, limits.MAX_INTEGERS)
    return tuple([integer(field, value, low, high) for value in listed])


def flag(field: str, value: Any) -> bool:
    if not isinstance(value := _plain(value), bool):
        raise refuse(field, "true or false", value)
    return value


def text(field: str, value: Any) -> str:
    if not isinstance(value, str) or not 0 < len(value) <= limits.MAX_TEXT or _NOT_TEXT.search(value):
        raise refuse(field, f"text of 1 to {limits.MAX_TEXT} characters, without NUL", value)
    return str(value)


def identifier(field: str, value: Any) -> str:
    if not isinstance(value, str) or not _ID.fullmatch(value):
        raise refuse(
            field, "1 to 128 of A-Z a-z 0-9 _ . : @ = + - that start with a letter, digit or _", value
        )
    return str(value)


def namespace(value: Any) -> str:
    if not isinstance(value, str) or not NAMESPACE.fullmatch(value):
        raise refuse("namespace", NAMESPACE_RULE, value)
    return str(value)


def weights(field: str, value: Any) -> dict[str, float]:
    if not isinstance(value, Mapping):
        raise refuse(field, "a mapping from names to numbers", value)
    at_most(field, value, limits.MAX_WEIGHTS)
    return {text(field, name): number(field, weight, 0) for name, weight in value.items()}


def json_object(field: str, value: Any) -> dict[str, Any]:
    """A copy made only of what JSON can carry, so that every store and wire returns it unchanged."""
    if not isinstance(value, Mapping):
        raise refuse(field, "a mapping", value)
    copy: dict[str, Any] = _JsonCopier(field).copy(field, value, limits.MAX_METADATA_DEPTH)
    if (size := len(msgspec.json.encode(copy))) > limits.MAX_METADATA_BYTES:
        raise refuse(field, f"at most {limits.MAX_METADATA_BYTES} bytes of JSON", size)
    return copy


class _JsonCopier:
    """Gives up as soon as what it has seen cannot fit the limit."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._least_bytes = 0

    def _spend(self, size: int) -> None:
        self._least_bytes += size
        if self._least_bytes > limits.MAX_METADATA_BYTES:
            raise InvalidInput(f"`{self._root}` must be at most {limits.MAX_METADATA_BYTES} bytes of JSON")

    def copy(self, field: str, value: Any, depth_left: int) -> Any:
        if isinstance(value, np.generic | np.ndarray):
            value = value.tolist()
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, str):
            self._spend(len(value))
            if not _SURROGATE.search(value):
                return str(value)
        if isinstance(value, int):
            return integer(field, value, -_INT64_MAX - 1, 2**64 - 1)
        if isinstance(value, float) and math.isfinite(value):
            return float(value)
        if not depth_left:
            raise InvalidInput(f"`{field}` is nested more than {limits.MAX_METADATA_DEPTH} deep")
        if isinstance(value, list | tuple):
            self._spend(2 * len(value))
            return [self.copy(field, item, depth_left - 1) for item in value]
        if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
            self._spend(2 * len(value))
            return {
                self.copy(field, key, 0): self.copy(f"{field}.{key[:64]}", item, depth_left - 1)
                for key, item in sorted(value.items())
            }
        expected = "text, a finite number, true, false, null, a list or a mapping with text keys"
        raise refuse(field, expected, value)
