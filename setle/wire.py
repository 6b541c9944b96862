"""One schema, two encodings: JSON for people, and msgpack with raw little-endian float32 for programs."""

import codecs
import contextlib
import functools
import json
from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec
import numpy as np

from setle import checks, limits
from setle.errors import InvalidInput
from setle.records import NO_OBJECTS, Object, Objects

JSON = "application/json"
MSGPACK = "application/msgpack"

T = TypeVar("T")

_FLOAT32 = np.dtype("<f4")
_LONGEST_MESSAGE = 600
_LARGEST_SEARCH_FOR_NAN = 4 * 2**20


def _to_builtin(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Objects):
        return list(value)
    raise checks.refuse("value", "a record, a number, text, a list or a mapping", value)


def _to_binary(value: Any) -> Any:
    if type(value) is np.ndarray:
        return value.tobytes()
    if type(value) is Objects:
        return [len(value), value.features.tobytes(), value.positions.tobytes()] if len(value) else []
    return _to_builtin(value)


def _from_wire(kind: Any, value: Any) -> Any:
    if kind is Objects:
        return _objects(value)
    if type(value) is bytes:
        return np.frombuffer(value, _FLOAT32)
    if type(value) is list:
        checks.at_most("vector", value, limits.MAX_VECTOR_SIZE, "numbers long")
    if type(value) is not list or not set(map(type, value)) <= {int, float}:
        raise checks.refuse("vector", "a list of numbers", value)
    return checks.array("vector", value)


def _objects(value: Any) -> Objects:
    match value:
        case [int(count), bytes(features), bytes(positions)]:
            return Objects(_matrix(count, features), _matrix(count, positions))
        case []:
            return NO_OBJECTS
        case list():
            checks.at_most("objects", value, limits.MAX_OBJECTS, "a state")
    try:
        return Objects.of(msgspec.convert(value, list[Object], dec_hook=_from_wire))
    except msgspec.ValidationError as error:
        raise InvalidInput(str(error).replace(" - at `$", " - in `objects")) from None


def _matrix(rows: int, data: bytes) -> checks.Array:
    if rows < 1 or len(data) % (4 * rows):
        raise checks.refuse("objects", f"whole float32 rows for {rows} objects", f"{len(data)} bytes")
    return np.ndarray((rows, len(data) // (4 * rows)), _FLOAT32, data)


_ENCODERS: dict[str, msgspec.json.Encoder | msgspec.msgpack.Encoder] = {
    JSON: msgspec.json.Encoder(enc_hook=_to_builtin),
    MSGPACK: msgspec.msgpack.Encoder(enc_hook=_to_binary),
}
_PLAIN_MSGPACK = msgspec.msgpack.Encoder(enc_hook=_to_builtin)


@functools.cache
def _decoder(kind: Any, media_type: str) -> msgspec.json.Decoder[Any] | msgspec.msgpack.Decoder[Any]:
    if media_type == JSON:
        return msgspec.json.Decoder(kind, dec_hook=_from_wire)
    return msgspec.msgpack.Decoder(kind, dec_hook=_from_wire)


def encode(value: Any, media_type: str = MSGPACK) -> bytes:
    return _ENCODERS[media_type].encode(value)


def decode(data: bytes, kind: type[T], media_type: str = MSGPACK) -> T:
    """The checked record in `data`. Raises `InvalidInput`, naming the field."""
    if media_type == JSON:
        data = data.removeprefix(codecs.BOM_UTF8)
    if not data:
        raise InvalidInput(f"The body is empty; expected {kind.__name__}")
    try:
        decoded: T = _decoder(kind, media_type).decode(data)  # type: ignore[arg-type]
    except (msgspec.ValidationError, UnicodeDecodeError) as error:
        raise InvalidInput(_shortened(str(error))) from None
    except msgspec.DecodeError as error:
        if media_type == JSON and len(data) <= _LARGEST_SEARCH_FOR_NAN:
            _name_any_nan(data, kind)
        raise InvalidInput(str(error)) from None
    except RecursionError:
        raise InvalidInput("The body is nested too deeply") from None
    return decoded


def _shortened(message: str) -> str:
    """It may repeat an unknown field's name, of any length. Its end says where."""
    half = _LONGEST_MESSAGE // 2
    return message if len(message) <= _LONGEST_MESSAGE else f"{message[:half]}...{message[-half:]}"


def _name_any_nan(data: bytes, kind: type[Any]) -> None:
    """Python's `json` writes NaN and Infinity, which are not JSON. Their field says more than a byte offset."""
    with contextlib.suppress(json.JSONDecodeError, UnicodeError, OverflowError, RecursionError):
        decode(_PLAIN_MSGPACK.encode(json.loads(data, parse_int=lambda digits: int(digits[:40]))), kind)


def as_record(value: T | Mapping[str, Any], kind: type[T]) -> T:
    """`value` itself, or the record that a mapping in the JSON form describes."""
    if isinstance(value, kind):
        return value
    if not isinstance(value, Mapping):
        raise checks.refuse(kind.__name__.lower(), f"a setle.{kind.__name__} or a mapping", value)
    try:
        data = _PLAIN_MSGPACK.encode(dict(value))
    except (OverflowError, RecursionError, UnicodeEncodeError) as error:
        raise InvalidInput(f"`{kind.__name__.lower()}` cannot be stored: {error}") from None
    return decode(data, kind)
