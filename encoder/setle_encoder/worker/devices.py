"""Which accelerator to use, if any."""

import ctypes
import sys

from setle import checks
from setle.errors import InvalidInput

DEVICES = ("auto", "cpu", "cuda", "mps")


def choose_accelerator(device: str) -> str | None:
    """The torch device, or None for the CPU. "auto" takes CUDA, then MPS, then the CPU."""
    if device not in DEVICES:
        raise checks.refuse("device", f"one of {', '.join(DEVICES)}", device)
    found = None if device == "cpu" else _accelerator()
    if device not in ("auto", "cpu", found):
        raise InvalidInput(f"torch finds no {device} device here. Leave out `--device` to use what there is")
    return found


def _accelerator() -> str | None:
    if sys.platform == "linux":
        try:  # with no driver there is nothing to find, and torch would cost seconds and 500 MB
            ctypes.CDLL("libcuda.so.1")
        except OSError:
            return None
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else None
