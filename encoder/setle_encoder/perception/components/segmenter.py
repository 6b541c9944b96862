"""The steps from a frame to its objects."""

import numpy as np

from setle_encoder.compiling import Frame
from setle_encoder.perception.components import discs, grouping, patches
from setle_encoder.perception.components.splitting import split
from setle_encoder.perception.segments import Segments, measure

_MOST_KNOWN_DISCS = 32


class ComponentSegmenter:
    """For scenes drawn in flat colours on a plain ground. It knows no palette and no list of shapes.

    Until `reset`, it remembers the paint and radius of each disc that it has seen in full. That is how a ball
    keeps its descriptor and its true centre while something covers it, or while it leaves the frame.
    """

    id = "components-1"

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._discs = np.zeros((0, 2))

    def segment(self, frame: Frame, ground: int) -> Segments:
        labels, points, starts, paints = patches.find_patches(frame, ground)
        bounds = patches.bounds_of(points, starts)
        parents, circles = discs.recognise(labels, points, starts, bounds, paints, self._discs)
        grouping.group(labels, points, starts, bounds, parents, circles)
        points, starts, roots = grouping.gather(points, starts, parents)
        measures = measure(frame, points, starts)
        if len(new := discs.settle(labels, points, starts, paints, circles, roots, measures)):
            known = dict.fromkeys(map(tuple, self._discs.tolist() + new.tolist()))
            self._discs = np.array(list(known)[:_MOST_KNOWN_DISCS])
        return split(frame, Segments(points, starts, measures))
