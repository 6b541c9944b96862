"""Writing a file so that an earlier one stays whole until the new one is."""

import os
from pathlib import Path


def write_whole(path: Path, data: bytes) -> None:
    draft = path.with_name(f"{path.name}.{os.getpid()}.partial")
    draft.write_bytes(data)
    draft.replace(path)
