"""Image perceivers by name."""

import importlib
import inspect
from typing import Any

from setle import checks
from setle.errors import InvalidInput
from setle.perception import Perceiver

# Named as text, so that choosing a light perceiver never imports torch.
PERCEIVERS = {
    "tiles": "setle_encoder.perception.tiles:TilePerceiver",
    "components": "setle_encoder.perception.scenes:components",
    "sam": "setle_encoder.perception.scenes:sam",
}


def make_perceiver(name: str, /, **options: Any) -> Perceiver:
    if name not in PERCEIVERS:
        raise checks.refuse("perceiver", f"one of {', '.join(PERCEIVERS)}", name)
    module, _, attribute = PERCEIVERS[name].partition(":")
    factory = getattr(importlib.import_module(module), attribute)
    known = inspect.signature(factory).parameters
    for option in options.keys() - known:
        raise InvalidInput(f"The perceiver {name} has no option {option!r}; it has {', '.join(known)}")
    perceiver: Perceiver = factory(**options)
    return perceiver
