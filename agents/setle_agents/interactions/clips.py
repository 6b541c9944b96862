"""A ball meets a tool: five frames around their first contact."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from setle_agents.create.coordinates import normalised_to_pixels, units_to_normalised
from setle_agents.create.drawing.camera import Camera
from setle_agents.create.physics.scene import TICK
from setle_agents.create.play import Throw
from setle_encoder.interactions.network import SIDE, Clips

TICKS_FROM_CONTACT = (-24, 0, 16, 32, 48)

_SHRINK = 2
_VIEW = SIDE * _SHRINK


class Footage(NamedTuple):
    """The same throws twice. A hidden tool still acts, so only the ball's path tells what it is."""

    shown: Clips
    hidden: Clips


def film(throws: Sequence[Throw], on_clip: Callable[[], None] = lambda: None) -> Footage:
    clips = np.empty((2, len(throws), len(TICKS_FROM_CONTACT), SIDE, SIDE, 3), np.uint8)
    for index, throw in enumerate(throws):
        clips[:, index] = _film(throw)
        on_clip()
    return Footage(*clips)


def _film(throw: Throw) -> Clips:
    """The view is fixed on the place where the ball makes contact."""
    contact = throw.first_contact() or round(throw.distance / throw.speed / TICK)
    scene, ball, tool = throw.stage()
    cameras = Camera(scene), Camera(scene, hide=[tool])
    frames, corner = [], (0, 0)
    for offset in TICKS_FROM_CONTACT:
        scene.advance(max(contact + offset, 0) - scene.tick)
        frames.append([camera.frame() for camera in cameras])
        if not offset:
            centre = normalised_to_pixels(units_to_normalised(tuple(ball.position)))
            corner = np.rint(centre - (_VIEW - 1) / 2).astype(int).clip(0, len(frames[0][0]) - _VIEW).tolist()
    top, left = corner
    views = np.array(frames).swapaxes(0, 1)[:, :, top : top + _VIEW, left : left + _VIEW]
    strip = Image.fromarray(views.reshape(-1, _VIEW, 3)).reduce(_SHRINK)
    return np.asarray(strip).reshape(2, -1, SIDE, SIDE, 3)
