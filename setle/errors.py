"""The one family of errors. Each is raised alike in-process and over HTTP."""

import contextlib
from collections.abc import Iterator
from typing import ClassVar


class SetleError(Exception):
    """Base of every error that setle raises on purpose."""

    status: ClassVar[int] = 500


class InvalidInput(SetleError, ValueError):
    """A value is malformed, or past a stated limit. Nothing was stored."""

    status = 422


class SchemaMismatch(InvalidInput):
    """Vector sizes or the perceiver differ from those that the namespace holds."""


class TooLarge(InvalidInput):
    """A request body is past the limit."""

    status = 413


class NotFound(SetleError, LookupError):
    """No such episode, task or encoder."""

    status = 404


class Conflict(SetleError):
    """The id already names something different."""

    status = 409


class EncoderMismatch(Conflict):
    """An embedding does not belong to an encoder that this namespace can search with."""


class Unauthorized(SetleError):
    """The API key is missing or wrong."""

    status = 401


class Forbidden(SetleError):
    """The caller may not make this request."""

    status = 403


class Unavailable(SetleError):
    """The service, its store or its worker cannot answer now. Retrying is safe."""

    status = 503


class Overloaded(Unavailable):
    """The service works, but a queue of its is full. Nothing was done, and waiting helps."""


class StorageFull(SetleError):
    """The store's disk has no room. Nothing was stored, and only making room helps."""

    status = 507


class StoreLocked(SetleError):
    """Another process has the embedded store open."""


class UnsupportedFormat(SetleError):
    """Stored data has a format version that this release cannot read. It was left untouched."""

    status = 422


class MissingExtra(SetleError, ImportError):
    """A feature needs an optional dependency."""

    @classmethod
    def of(cls, feature: str, extra: str) -> "MissingExtra":
        return cls(f'{feature} needs the `{extra}` extra. In a clone of setle, run: pip install ".[{extra}]"')


@contextlib.contextmanager
def naming(place: str) -> Iterator[None]:
    """Puts the place in front of an error's message, and keeps its class."""
    try:
        yield
    except SetleError as error:
        raise type(error)(f"{place}: {error}") from None


def error_named(name: str) -> type[SetleError]:
    """The class that a server named in its answer."""
    found = globals().get(name)
    return found if isinstance(found, type) and issubclass(found, SetleError) else SetleError
