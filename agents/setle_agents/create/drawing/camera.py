"""A scene's 84 x 84 frames with their ground truth, and the large smooth view for people."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from setle_agents.create.coordinates import WORLD, Point
from setle_agents.create.drawing.looks import LEATHER, disc, look
from setle_agents.create.drawing.raster import mesh, paint
from setle_agents.create.parts import MOVERS
from setle_agents.create.physics.scene import Scene
from setle_agents.create.physics.things import Role, Thing

Frame = NDArray[np.uint8]
Mask = NDArray[np.bool_]

_DEPTHS_PER_ROLE = 2**24
_NOTHING = -1
_SUPERSAMPLING = 2
_EVEN_WIDTH = frozenset({"disc", "subgoal"})  # rounder when centred between pixels


class Sighting(NamedTuple):
    """`visible` is a thing's pixels in the frame; `whole` is what they would be with nothing on top."""

    thing: Thing
    visible: Mask
    whole: Mask

    @property
    def occluded(self) -> bool:
        return bool((self.whole != self.visible).any())


class _Canvas:
    __slots__ = ("depths", "image")

    def __init__(self, image: Frame, depths: NDArray[np.int32]) -> None:
        self.image, self.depths = image, depths

    @classmethod
    def blank(cls, size: int = WORLD) -> "_Canvas":
        return cls(np.full((size, size, 3), 255, np.uint8), np.full((size, size), _NOTHING, np.int32))

    def draw(self, thing: Thing, index: int, *, snap: bool = True) -> None:
        part = thing.part
        x, y = thing.position
        # Snapped to the grid, a tool looks the same wherever it is put. Movers keep their exact place,
        # which can then be read to a fraction of a pixel. So do a level's bars, whose ends must meet.
        if snap and part.form not in MOVERS and (part.form != "bar" or thing.role is Role.TOOL):
            x, y = thing.origin
            if part.form in _EVEN_WIDTH:
                x, y = (x + 0.5) // 1, (y + 0.5) // 1
            else:
                x, y = x // 1 + 0.5, y // 1 + 0.5
        angle = thing.body.angle if thing.moves and part.form != "ball" else 0.0
        points, faces = look(part)
        paint(self.image, self.depths, points, faces, float(x), float(y), angle, _depth(thing, index))


def _depth(thing: Thing, index: int) -> int:
    return thing.role * _DEPTHS_PER_ROLE + index


class Camera:
    """Follows a scene as it changes, leaving out the things in `hide`. Static things are painted once."""

    def __init__(self, scene: Scene, hide: Collection[Thing] = ()) -> None:
        self._scene, self._hidden = scene, frozenset(hide)
        self._clear()

    def frame(self) -> Frame:
        """A new 84 x 84 x 3 array."""
        return self._compose().image

    def sightings(self) -> list[Sighting]:
        """Everything that lies in the frame, even if covered, in the scene's order."""
        depths = self._compose().depths
        found = []
        for index, thing in enumerate(self._scene.things):
            alone = _Canvas.blank()
            alone.draw(thing, index)
            whole = alone.depths != _NOTHING
            if thing not in self._hidden and whole.any():
                found.append(Sighting(thing, depths == _depth(thing, index), whole))
        return found

    def portrait(self, size: int, trails: Mapping[Thing, Sequence[Point]] | None = None) -> Frame:
        """An anti-aliased view for people. `trails` are past positions of balls, drawn as dots."""
        canvas = _Canvas.blank(size * _SUPERSAMPLING)
        for thing, trail in (trails or {}).items():
            red, green, blue = ((value + 255) // 2 for value in thing.part.colour or LEATHER)
            dot = mesh([disc(0, 0, 0.3, (red, green, blue))])
            for x, y in trail:
                paint(canvas.image, canvas.depths, *dot, float(x), float(y), 0.0, _NOTHING)
        for index, thing in enumerate(self._scene.things):
            if thing not in self._hidden:
                canvas.draw(thing, index, snap=False)
        return np.array(Image.fromarray(canvas.image).reduce(_SUPERSAMPLING))

    def _clear(self) -> None:
        self._backdrop = _Canvas.blank()
        self._moving: list[tuple[Thing, int]] = []
        self._seen = 0
        self._removals = self._scene.removals

    def _compose(self) -> _Canvas:
        if self._removals != self._scene.removals:
            self._clear()
        things = self._scene.things
        for index in range(self._seen, len(things)):
            thing = things[index]
            if thing in self._hidden:
                continue
            if thing.moves:
                self._moving.append((thing, index))
            else:
                self._backdrop.draw(thing, index)
        self._seen = len(things)
        canvas = _Canvas(self._backdrop.image.copy(), self._backdrop.depths.copy())
        for thing, index in self._moving:
            canvas.draw(thing, index)
        return canvas
