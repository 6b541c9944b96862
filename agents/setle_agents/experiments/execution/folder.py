"""An experiment's folder: finished results, kept so that no interruption can damage them."""

import contextlib
import hashlib
import shutil
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import filelock
import msgspec

from setle import InvalidInput, StoreLocked, UnsupportedFormat
from setle_encoder.whole_files import write_whole

FORMAT_VERSION = 1

R = TypeVar("R")

_MARKER = ".setle-experiment"


class _Stamp(msgspec.Struct):
    format: int


class _Stored(_Stamp):
    job: Any
    result: msgspec.Raw


def key_of(job: msgspec.Struct) -> str:
    """Equal for equal settings under one release of setle, however a file spelled or ordered them."""
    identity = [version("setle"), type(job).__name__, job]
    return hashlib.sha256(msgspec.json.encode(identity, order="sorted")).hexdigest()[:24]


class Folder:
    """`scratch` is emptied whenever the folder is opened or closed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.scratch = path / _MARKER / "scratch"

    def load(self, key: str, kind: type[R]) -> R | None:
        """None where the job has to run: it never finished, or its file is not a whole result."""
        path = self._result_path(key)
        try:
            content = path.read_bytes()
            if (found := msgspec.json.decode(content, type=_Stamp).format) != FORMAT_VERSION:
                raise UnsupportedFormat(
                    f"{path} has format version {found}; this setle reads {FORMAT_VERSION}. Use another --out"
                )
            return msgspec.json.decode(msgspec.json.decode(content, type=_Stored).result, type=kind)
        except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
            return None

    def save(self, key: str, job: msgspec.Struct, result: bytes) -> None:
        stored = _Stored(FORMAT_VERSION, job, msgspec.Raw(result))
        self.write(self._result_path(key), msgspec.json.encode(stored))

    def forget(self, key: str) -> None:
        self._result_path(key).unlink(missing_ok=True)

    def write(self, name: str | Path, content: bytes) -> Path:
        """Replace a file in one step, so that a reader finds the old content or all of the new."""
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, content, drafts=self.scratch)
        return path

    def _result_path(self, key: str) -> Path:
        return self.path / "results" / f"{key}.json"


@contextlib.contextmanager
def open_folder(path: Path) -> Iterator[Folder]:
    """Hold a folder that is new, empty or an experiment's, so that nobody else's file is ever replaced."""
    folder = Folder(path.expanduser().resolve())
    marker = folder.path / _MARKER
    try:
        folder.path.mkdir(parents=True, exist_ok=True)
        if not marker.is_dir() and any(folder.path.iterdir()):
            raise InvalidInput(f"{path} holds files that are not an experiment's. Choose another --out")
        marker.mkdir(exist_ok=True)
        held = filelock.FileLock(marker / "lock", blocking=False).acquire()
    except filelock.Timeout:
        raise StoreLocked(f"Another experiment is running in {path}. Wait, or choose another --out") from None
    except OSError as error:
        raise InvalidInput(f"Cannot use {path} for the results: {error.strerror}") from None
    with held:
        shutil.rmtree(folder.scratch, ignore_errors=True)
        folder.scratch.mkdir(exist_ok=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder.scratch, ignore_errors=True)
