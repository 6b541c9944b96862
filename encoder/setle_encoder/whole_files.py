"""Writing a file so that an earlier one stays whole until the new one is, and is on disk."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


@contextlib.contextmanager
def whole_file(path: Path, *, private: bool = False, drafts: Path | None = None) -> Iterator[BinaryIO]:
    """A draft that takes the place of `path` once the block ends well, and is removed otherwise.

    A `private` file is for its owner alone, and another keeps the permissions of the one that it replaces.
    The draft lies beside it, or in `drafts` on the same disk.
    """
    draft = (drafts or path.parent) / f"{path.name[:48]}.{uuid.uuid4().hex[:8]}.partial"
    try:
        draft.touch(0o600 if private else 0o666, exist_ok=False)
        with draft.open("wb") as stream:
            if path.exists() and not private:
                shutil.copymode(path, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, data: bytes, *, private: bool = False, drafts: Path | None = None) -> None:
    with whole_file(path, private=private, drafts=drafts) as stream:
        stream.write(data)
