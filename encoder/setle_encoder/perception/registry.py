"""Image perceivers by name."""

import importlib
from typing import Any

from setle import checks
from setle.perception import Perceiver

# Named as text, so that choosing a light perceiver never imports torch.
PERCEIVERS = {
    "tiles": "setle_encoder.perception.tiles:TilePerceiver",
    "components": "setle_encoder.perception.scenes:components",
}


def make_perceiver(name: str, **settings: Any) -> Perceiver:
    if name not in PERCEIVERS:
        raise checks.refuse("perceiver", f"one of {', '.join(PERCEIVERS)}", name)
    module, _, factory = PERCEIVERS[name].partition(":")
    perceiver: Perceiver = getattr(importlib.import_module(module), factory)(**settings)
    return perceiver
