"""API keys, and what each may do."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from starlette.requests import Request

from setle import checks
from setle.errors import Forbidden, InvalidInput
from setle.secrets import secret

GRANT = "setle.grant"
"""Where the guard leaves the caller's `Grant` in a request's scope."""

_WRITES = {"read-only": False, "read-write": True}
_IN_NAMESPACE = re.compile(r"/(?:v1/namespaces|explore)/([^/]*)(.*)", re.DOTALL)
_POSTS_THAT_READ = frozenset({"/recall", "/recall-batches", "/search", "/encode"})
_COMMENT = re.compile(r"(^|\s)#.*")
READING_METHODS = frozenset({"GET", "HEAD"})


@dataclass(frozen=True)
class Grant:
    """`namespaces` is None for a key that is not confined."""

    writes: bool = True
    namespaces: frozenset[str] | None = None

    def covers(self, namespace: str) -> bool:
        return self.namespaces is None or namespace in self.namespaces

    def objection(self, method: str, path: str) -> Forbidden | None:
        if self.writes and self.namespaces is None:
            return None
        namespace, route = matched.groups() if (matched := _IN_NAMESPACE.match(path)) else (None, None)
        if namespace is not None and not self.covers(namespace):
            return Forbidden(f"This API key is confined to: {', '.join(sorted(self.namespaces or ()))}")
        if method in READING_METHODS or (method == "POST" and route in _POSTS_THAT_READ):
            return None
        if not self.writes:
            return Forbidden("This API key is read-only")
        return Forbidden("This API key writes only within its namespaces") if namespace is None else None


_EVERYTHING = Grant()


def may_see(request: Request, namespace: str) -> bool:
    """Whether a listing may show this namespace to the caller."""
    grant: Grant = request.scope.get(GRANT, _EVERYTHING)
    return grant.covers(namespace)


class Keys:
    """Holds digests only: no key can be printed, and the time of a look-up says nothing about one."""

    def __init__(self, variable: str, file: Path | None = None) -> None:
        self._grants: dict[bytes, Grant] = {}
        if key := secret(variable):
            if not key.isprintable():
                raise InvalidInput(f"{variable} must be one key, on one line")
            self._grants[_digest(key.encode())] = _EVERYTHING
        if file is not None:
            self._read(file)

    def __bool__(self) -> bool:
        return bool(self._grants)

    def grant(self, key: bytes) -> Grant | None:
        return self._grants.get(_digest(key))

    def _read(self, file: Path) -> None:
        try:
            text = file.read_text(encoding="utf-8-sig")
        except OSError as error:
            raise InvalidInput(f"Cannot read the keys file: {error.strerror}") from None
        except UnicodeDecodeError:
            raise InvalidInput(f"{file} is not UTF-8 text") from None
        lines = [_COMMENT.sub("", line).split() for line in text.split("\n")]
        if not any(lines):
            raise InvalidInput(f"{file} holds no keys")
        for number, words in enumerate(lines, 1):
            if words and (fault := self._add(*words)):
                raise InvalidInput(f"{file}, line {number}: {fault}")

    def _add(self, key: str, access: str = "", *rest: str) -> str | None:
        """What is wrong with the line, if anything. It repeats no word, as any of them may be a key."""
        if access.lower() not in _WRITES:
            return "expected a key, then read-only or read-write, then any namespaces"
        if not (key.isascii() and key.isprintable()):
            return "a key must be printable ASCII"
        if (digest := _digest(key.encode())) in self._grants:
            return "this key is given twice"
        names = [name for word in rest for name in word.split(",") if name]
        if not all(map(checks.NAMESPACE.fullmatch, names)):
            return f"a namespace must be {checks.NAMESPACE_RULE}. Name none to allow all"
        self._grants[digest] = Grant(_WRITES[access.lower()], frozenset(names) if rest else None)
        return None


def _digest(key: bytes) -> bytes:
    return hashlib.blake2s(key).digest()
