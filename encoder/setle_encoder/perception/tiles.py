"""Objects from a rendered egocentric grid, such as MiniGrid's. It sees pixels and nothing else."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from setle import checks
from setle.checks import Array
from setle.perception import Pictures
from setle.records import Objects, PerceiverSpec, State

_SHAPE_SIDE = 4
_LARGEST_TILE = 128
_UNLIT = 0.1
_COLOUR_WEIGHT = 0.35


class TilePerceiver:
    """Every lit tile is an object, placed in tiles from the viewer: x to the right, y ahead.

    The viewer stands at the bottom centre. Its own tile, which shows what it carries, and the tile ahead
    are the local context. The state's vector is the mean colour of each tile.
    """

    def __init__(self, tile_size: int = 8) -> None:
        if checks.integer("tile_size", tile_size, _SHAPE_SIDE, _LARGEST_TILE) % _SHAPE_SIDE:
            raise checks.refuse("tile_size", f"a multiple of {_SHAPE_SIDE}", tile_size)
        self._tile_size = tile_size
        # Tiles are drawn without noise, and a carried key differs from empty hands by a few pixels.
        self.spec = PerceiverSpec(f"tiles-1:{tile_size}", object_threshold=0.99999)
        self._seen = _Tiles(b"", [], tile_size)

    def reset(self) -> None:
        pass

    def perceive(self, observation: Any) -> State:
        frame, size = np.asarray(observation), self._tile_size
        if (
            frame.dtype != np.uint8
            or frame.shape[2:] != (3,)
            or frame.shape[0] % size
            or frame.shape[1] % size
        ):
            expected = f"a uint8 RGB image made of {size} x {size} tiles"
            raise checks.refuse("observation", expected, f"{frame.dtype} {frame.shape}")
        rows, columns = frame.shape[0] // size, frame.shape[1] // size
        pixels = frame.reshape(rows, size, columns, size * 3).swapaxes(1, 2).tobytes()
        length = size * size * 3
        tiles = [_describe(pixels[start : start + length], size) for start in range(0, len(pixels), length)]
        lit = [index for index, (_, descriptor) in enumerate(tiles) if descriptor]
        self._seen = _Tiles(pixels, lit, size)
        own = (rows - 1) * columns + columns // 2
        colours = np.frombuffer(b"".join([colour for colour, _ in tiles]), np.float32)
        if not lit:
            return State(colours)
        features = np.frombuffer(b"".join([tiles[index][1] for index in lit]), np.float32)
        objects = Objects(features.reshape(len(lit), -1), _positions(rows, columns)[lit])
        return State(
            colours, objects, tuple([lit.index(tile) for tile in (own - columns, own) if tile in lit])
        )

    def thumbnails(self) -> Pictures:
        return self._seen


@dataclass(slots=True)
class _Tiles:
    pixels: bytes
    lit: list[int]
    size: int

    def __getitem__(self, index: int) -> Any:
        return np.frombuffer(self.pixels, np.uint8).reshape(-1, self.size, self.size, 3)[self.lit[index]]


@functools.cache
def _positions(rows: int, columns: int) -> Array:
    row, column = np.divmod(np.arange(rows * columns), columns)
    return np.stack((column - columns // 2, rows - 1 - row), axis=1).astype(np.float32)


@functools.lru_cache(maxsize=4096)
def _describe(pixels: bytes, size: int) -> tuple[bytes, bytes]:
    """A tile's mean colour and its descriptor, as float32 bytes. An unlit tile has no descriptor.

    Shape is measured without regard to colour and weighs more, so that two keys are nearer each other
    than a key and a door of one colour.
    """
    tile = np.frombuffer(pixels, np.uint8).reshape(-1, 3) / 255
    mean = tile.mean(axis=0)
    colour = (mean - 0.4).astype(np.float32).tobytes()
    if mean.max() < _UNLIT:
        return colour, b""
    ink = tile - tile[tile.sum(axis=1).argmin()]
    strength = np.linalg.norm(ink, axis=1)
    if flat := not strength.any():
        shape, edges, paint = np.zeros(_SHAPE_SIDE**2), np.zeros(_SHAPE_SIDE**2), mean
    else:
        coverage = (strength / strength.max()).reshape(size, size)
        shape, edges = _pooled(coverage), _pooled(np.hypot(*np.gradient(coverage)))
        paint = strength @ tile / strength.sum()
    chroma = (paint - paint.mean()) * 2
    parts = (
        0.8 * shape,
        0.6 * edges,
        [0.7 * flat],
        chroma * (1 if flat else _COLOUR_WEIGHT),
        [0.3 * mean.mean()],
    )
    return colour, np.concatenate(parts).astype(np.float32).tobytes()


def _pooled(image: Any) -> Any:
    block = len(image) // _SHAPE_SIDE
    pattern = image.reshape(_SHAPE_SIDE, block, _SHAPE_SIDE, block).mean(axis=(1, 3)).ravel()
    pattern -= pattern.mean()
    return pattern / (np.linalg.norm(pattern) + 1e-6)
