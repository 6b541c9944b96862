"""Heavy models by source: a Hugging Face name, a local path, or the URL of a worker that hosts one.

Imports wait until one is asked for, so that an agent that uses none, or a worker's, never loads torch.
"""

import os

from setle import checks
from setle_encoder.perception.crops import Embedder
from setle_encoder.perception.segments import Segmenter
from setle_encoder.worker.devices import choose_accelerator

_REMOTE = ("http://", "https://")


def sam(source: str) -> Segmenter:
    if (source := _text("weights", source)).startswith(_REMOTE):
        from setle_encoder.worker.vision.client import HostedSam

        return HostedSam(source)
    from setle_encoder.perception.pretrained.sam import SamSegmenter

    return SamSegmenter(source, _device())


def image_model(source: str) -> Embedder:
    if (source := _text("crops", source)).startswith(_REMOTE):
        from setle_encoder.worker.vision.client import HostedImageModel

        return HostedImageModel(source)
    from setle_encoder.perception.pretrained.image_model import ImageModel

    return ImageModel(source, _device())


def _text(field: str, source: object) -> str:
    if not source or not isinstance(source, str | os.PathLike):
        raise checks.refuse(field, "a Hugging Face name, a path or a worker's URL", source)
    return str(source)


def _device() -> str:
    return choose_accelerator(os.environ.get("SETLE_DEVICE", "auto")) or "cpu"
