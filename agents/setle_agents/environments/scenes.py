"""Pictures of whole scenes, perceived alike in every domain, so that CREATE and MiniGrid can share a namespace."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from setle import PerceiverSpec
from setle_agents import interactions
from setle_agents.environments.world import ImageField
from setle_encoder.interactions.files import Interactions
from setle_encoder.perception.registry import make_perceiver

# Written by `setle train-interactions --seed 0`. Train it again whenever CREATE's drawings or physics change.
BUNDLED_INTERACTIONS = Path(interactions.__file__).with_name("bundled.safetensors")

_SAME_INTERACTION = 0.98


class SceneField(ImageField):
    """An image perceiver, and the ConvLSTM's embedding of each tool, from the option `interactions`.

    The ConvLSTM's version is in the id even where a domain has no tools: a namespace holds a single id.
    """

    def __init__(self, name: str, options: Mapping[str, Any]) -> None:
        options = dict(options)
        self.interactions = Interactions.load(str(options.pop("interactions", BUNDLED_INTERACTIONS)))
        super().__init__(make_perceiver(name, **options))

    @property
    def spec(self) -> PerceiverSpec:
        own = super().spec
        return replace(
            own, id=f"{own.id}+{self.interactions.version}", interaction_threshold=_SAME_INTERACTION
        )
