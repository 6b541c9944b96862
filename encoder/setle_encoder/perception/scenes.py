"""States from pictures of scenes."""

from typing import Any

from setle import checks, limits
from setle.records import Objects, PerceiverSpec, State
from setle_encoder.perception.components.segmenter import ComponentSegmenter
from setle_encoder.perception.frames import as_frame, ground_of, layout_of
from setle_encoder.perception.segments import SAME_OBJECT, Segmenter, describe


class ScenePerceiver:
    """An object is a descriptor of its colour and shape (`segments.Look` reads one) and a position.

    A position is the object's centre, to a fraction of a pixel: x runs from -1 at the frame's left edge to 1 at
    its right edge, and y from -1 at the bottom to 1 at the top. The state's vector is the frame's coarse layout.
    """

    def __init__(self, segmenter: Segmenter, max_objects: int) -> None:
        self._segmenter = segmenter
        self._max_objects = checks.integer("max_objects", max_objects, 1, limits.MAX_OBJECTS)
        self.spec = PerceiverSpec(segmenter.id, object_threshold=SAME_OBJECT)

    def reset(self) -> None:
        self._segmenter.reset()

    def perceive(self, observation: Any) -> State:
        frame = as_frame(observation)
        ground = ground_of(frame)
        found = self._segmenter.segment(frame, ground).largest(self._max_objects)
        return State(layout_of(frame, ground), Objects(*describe(found.measures, *frame.shape[:2])))


def components(max_objects: int = 128) -> ScenePerceiver:
    return ScenePerceiver(ComponentSegmenter(), max_objects)
