"""What holds for a whole frame: its ground colour and its coarse layout."""

import math
from typing import Any

import numpy as np

from setle import checks
from setle.checks import Array
from setle_encoder.compiling import Frame, Ints, compiled

LONGEST_SIDE = 4096
LAYOUT_SIDE = 4
LAYOUT_SIZE = LAYOUT_SIDE**2 * 3

_BLACK, _WHITE = 0x000000, 0xFFFFFF
_SAMPLING_STRIDE = 3
_LEAST_GROUND_SHARE = 0.05


def as_frame(observation: Any) -> Frame:
    """A contiguous, writable RGB array: one type, so that everything is compiled only once."""
    if not isinstance(observation, np.ndarray):
        raise checks.refuse("observation", "a uint8 RGB image", type(observation).__name__)
    shape = observation.shape
    if observation.dtype != np.uint8 or shape[2:] != (3,) or not 0 < min(shape) <= max(shape) <= LONGEST_SIDE:
        expected = f"a uint8 RGB image of shape (rows, columns, 3), at most {LONGEST_SIDE} a side"
        raise checks.refuse("observation", expected, f"{observation.dtype} {shape}")
    flags = observation.flags
    return observation if flags.c_contiguous and flags.writeable else observation.copy()


@compiled
def colour_at(frame: Frame, row: int, column: int) -> int:
    """As 0xRRGGBB."""
    red, green, blue = frame[row, column, 0], frame[row, column, 1], frame[row, column, 2]
    return np.int64(red) << 16 | np.int64(green) << 8 | np.int64(blue)  # type: ignore[return-value]


@compiled
def channels(colour: int) -> tuple[int, int, int]:
    return colour >> 16, colour >> 8 & 255, colour & 255


@compiled
def commonest(colours: Ints) -> tuple[int, int]:
    """The most frequent colour and its count."""
    size = 2 * len(colours) + 1
    keys, counts = np.zeros(size, np.int64), np.zeros(size, np.int64)
    best = slot = 0
    for colour in colours:
        if keys[slot] != colour or not counts[slot]:
            slot = colour * 2654435761 % size
            while counts[slot] and keys[slot] != colour:
                slot = (slot + 1) % size
            keys[slot] = colour
        counts[slot] += 1
        if counts[slot] > counts[best]:
            best = slot
    return keys[best], counts[best]


@compiled
def ground_of(frame: Frame) -> int:
    """What objects are drawn on: white or black if there is much of it, or else the commonest colour."""
    rows, columns = range(0, frame.shape[0], _SAMPLING_STRIDE), range(0, frame.shape[1], _SAMPLING_STRIDE)
    sample = np.zeros(len(rows) * len(columns), np.int64)
    count = white = black = 0
    for row in rows:
        for column in columns:
            sample[count] = colour = colour_at(frame, row, column)
            count += 1
            white += colour == _WHITE
            black += colour == _BLACK
    if max(white, black) >= _LEAST_GROUND_SHARE * count:
        return _WHITE if white > black else _BLACK
    return commonest(sample)[0]


@compiled
def layout_of(frame: Frame, ground: int) -> Array:
    """How far each channel is from the ground's, around 4 x 4 points. It changes smoothly as things move."""
    rows, columns, last = frame.shape[0], frame.shape[1], LAYOUT_SIDE - 1
    ink, base = np.zeros(LAYOUT_SIZE, np.float32), channels(ground)
    for row in range(rows):
        for column in range(columns):
            if colour_at(frame, row, column) == ground:
                continue
            y, x = (row + 0.5) / rows * last, (column + 0.5) / columns * last
            down, right, first = y - int(y), x - int(x), (int(y) * LAYOUT_SIDE + int(x)) * 3
            for channel in range(3):
                amount, above = abs(frame[row, column, channel] - base[channel]), first + channel
                below = above + LAYOUT_SIDE * 3
                ink[above] += amount * (1 - down) * (1 - right)
                ink[above + 3] += amount * (1 - down) * right
                ink[below] += amount * down * (1 - right)
                ink[below + 3] += amount * down * right
    for index in range(LAYOUT_SIZE):
        ink[index] = math.sqrt(ink[index] * last**2 / (255 * rows * columns))
    return ink
