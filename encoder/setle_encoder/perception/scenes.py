"""States from pictures of scenes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from setle import checks, limits
from setle.perception import Pictures
from setle.records import Objects, PerceiverSpec, State
from setle_encoder.compiling import Frame
from setle_encoder.perception import models
from setle_encoder.perception.components.segmenter import ComponentSegmenter
from setle_encoder.perception.crops import SAME_CROP, CropFeatures
from setle_encoder.perception.frames import as_frame, ground_of, layout_of
from setle_encoder.perception.segments import SAME_OBJECT, Segmenter, Segments, describe

_MAX_OBJECTS = 128
_MARGIN = 2


@dataclass(slots=True)
class _Cutouts:
    frame: Frame
    found: Segments

    def __getitem__(self, index: int) -> Frame:
        """The object on a transparent ground, with a margin."""
        pixels = self.found.pixels(index)
        inside = pixels - pixels.min(axis=0) + _MARGIN
        picture = np.zeros((*(inside.max(axis=0) + 1 + _MARGIN), 4), np.uint8)
        painted = np.full((len(pixels), 4), 255, np.uint8)
        painted[:, :3] = self.frame[pixels[:, 0], pixels[:, 1]]
        picture[inside[:, 0], inside[:, 1]] = painted
        return picture


class ScenePerceiver:
    """An object is a descriptor of its colour and shape (`segments.Look` reads one) and a position.

    A position is the object's centre, to a fraction of a pixel: x runs from -1 at the frame's left edge to 1 at
    its right edge, and y from -1 at the bottom to 1 at the top. The state's vector is the frame's coarse layout.

    Args:
        crops: An image model, as `models` names one. Its embedding of each object precedes the descriptor.
        once_per_episode: For static scenes: every state gets the objects of the episode's first frame.
        max_objects: A frame with more keeps its largest.
    """

    def __init__(
        self, segmenter: Segmenter, crops: str | None, once_per_episode: bool, max_objects: int
    ) -> None:
        self._segmenter = segmenter
        self._once = checks.flag("once_per_episode", once_per_episode)
        self._max_objects = checks.integer("max_objects", max_objects, 1, limits.MAX_OBJECTS)
        self._crops = None if crops is None else CropFeatures(models.image_model(crops))
        self._objects: Objects | None = None
        self._seen: _Cutouts | None = None
        name = f"{segmenter.id}:once" if self._once else segmenter.id
        if self._crops:
            self.spec = PerceiverSpec(f"{name}+{self._crops.id}", object_threshold=SAME_CROP)
        else:
            self.spec = PerceiverSpec(name, object_threshold=SAME_OBJECT)

    def reset(self) -> None:
        self._segmenter.reset()
        self._objects = None

    def perceive(self, observation: Any) -> State:
        frame = as_frame(observation)
        ground = ground_of(frame)
        if self._objects is None or not self._once:
            self._objects = self._find(frame, ground)
        return State(layout_of(frame, ground), self._objects)

    def thumbnails(self) -> Pictures | None:
        return self._seen

    def _find(self, frame: Frame, ground: int) -> Objects:
        found = self._segmenter.segment(frame, ground).largest(self._max_objects)
        self._seen = _Cutouts(frame, found)
        features, positions = describe(found.measures, *frame.shape[:2])
        if self._crops:
            features = self._crops.extend(features, frame, ground, found)
        return Objects(features, positions)


def components(
    crops: str | None = None, once_per_episode: bool = False, max_objects: int = _MAX_OBJECTS
) -> ScenePerceiver:
    return ScenePerceiver(ComponentSegmenter(), crops, once_per_episode, max_objects)


def sam(
    weights: str = "facebook/sam-vit-base",
    crops: str | None = None,
    once_per_episode: bool = False,
    max_objects: int = _MAX_OBJECTS,
) -> ScenePerceiver:
    return ScenePerceiver(models.sam(weights), crops, once_per_episode, max_objects)
