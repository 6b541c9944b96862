"""Objects from the Segment Anything Model's automatic masks (SETLE 3.2.2)."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from segment_anything import SamAutomaticMaskGenerator

from setle_encoder.compiling import Floats, Frame
from setle_encoder.perception.components.patches import find_patches
from setle_encoder.perception.frames import as_frame
from setle_encoder.perception.pretrained.fingerprint import fingerprint
from setle_encoder.perception.pretrained.sam_weights import load_sam
from setle_encoder.perception.segments import Segments

Mask = NDArray[np.bool_]

_PROMPTS_A_SIDE = 32
_PROMPTS_A_BATCH = 16  # each is decoded at 1024 x 1024
# Below the package's 0.88 and 0.95, which drop most lines one pixel wide.
_LEAST_QUALITY = 0.8
_LEAST_STABILITY = 0.7
_LARGEST_SHARE = 0.5
_SMALLEST_OBJECT = 3


class SamSegmenter:
    """It keeps nothing between frames, so one can serve many agents."""

    def __init__(self, source: str, device: str = "cpu") -> None:
        self._model = load_sam(source).to(device)
        self.id = f"sam-1:{fingerprint(self._model)}"

    def reset(self) -> None:
        pass

    def segment(self, frame: Frame, ground: int) -> Segments:
        ink = ink_of(as_frame(frame), ground)
        if not ink.any():
            return Segments.of(frame, [])
        generator = SamAutomaticMaskGenerator(
            self._model,
            points_per_side=None,
            point_grids=[prompts(ink)],
            points_per_batch=_PROMPTS_A_BATCH,
            pred_iou_thresh=_LEAST_QUALITY,
            stability_score_thresh=_LEAST_STABILITY,
        )
        found = sorted(generator.generate(frame), key=lambda mask: -mask["predicted_iou"])
        return objects_among((mask["segmentation"] for mask in found), frame, ink)


def ink_of(frame: Frame, ground: int) -> Mask:
    """What is drawn, less lone specks such as a grid's crossings, which one mask would gather into an object."""
    islands, _ = ndimage.label(find_patches(frame, ground)[0][1:-1, 1:-1] >= 0, np.ones((3, 3)))
    ink: Mask = (islands > 0) & (np.bincount(islands.ravel())[islands] >= _SMALLEST_OBJECT)
    return ink


def prompts(ink: Mask) -> Floats:
    """SAM's usual grid, as x and y from 0 to 1, with each point moved to the nearest ink in its cell.

    A cell of bare ground gets none, which saves most of the work, and no thin line falls between points.
    """
    places = (np.argwhere(ink) + 0.5) / ink.shape
    cells, within = np.divmod(places * _PROMPTS_A_SIDE, 1)
    nearest_first = np.hypot(*(within - 0.5).T).argsort(kind="stable")
    _, chosen = np.unique(cells[nearest_first] @ (_PROMPTS_A_SIDE, 1), return_index=True)
    return np.asarray(places[nearest_first[chosen], ::-1])


def objects_among(masks: Iterable[Mask], frame: Frame, ink: Mask) -> Segments:
    """SAM's masks nest and overlap. Best first, each keeps the ink that is left, if that is most of its own."""
    left, objects = ink.copy(), []
    for mask in masks:
        own = mask & left
        if mask.mean() <= _LARGEST_SHARE and own.sum() >= max((mask & ink).sum() / 2, _SMALLEST_OBJECT):
            objects.append(np.argwhere(own))
            left &= ~own
    return Segments.of(frame, objects)
