"""Models that others trained. They need the `vision` extra, and importing one loads torch."""

import importlib.util

from setle.errors import MissingExtra

if not all(
    map(importlib.util.find_spec, ("huggingface_hub", "segment_anything", "torchvision", "transformers"))
):
    raise MissingExtra.of("Running SAM or an image model", "vision")
