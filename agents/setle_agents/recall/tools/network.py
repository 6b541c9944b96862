"""A perceptron with two hidden layers, small enough to ask a million times a second."""

import itertools
import math
from typing import Any

import numpy as np

from setle.checks import Array
from setle_encoder.compiling import kernel

WIDTH = 64
_AVERAGING = 0.01


class Network:
    """Trained by Adam. `layers` is a running average of the weights, which answers more steadily than they do.

    A layer is one matrix whose last row is the bias.
    """

    def __init__(self, inputs: int, outputs: int, rng: np.random.Generator) -> None:
        self._shapes = [
            (rows + 1, columns) for rows, columns in itertools.pairwise((inputs, WIDTH, WIDTH, outputs))
        ]
        size = sum(map(math.prod, self._shapes))
        self._flat = np.zeros((5, size), np.float32)
        self._weights, self.layers, self._gradients = map(self._as_layers, self._flat[:3])
        for weights in self._weights[:-1]:
            weights[:-1] = rng.normal(0, math.sqrt(1 / len(weights)), weights[:-1].shape)
        self.updates = 0

    def _as_layers(self, flat: Array) -> tuple[Array, ...]:
        parts = np.split(flat, np.cumsum([math.prod(shape) for shape in self._shapes])[:-1])
        return tuple(part.reshape(shape) for part, shape in zip(parts, self._shapes, strict=True))

    def forward(self, inputs: Array) -> list[Array]:
        """A batch's inputs, hidden activations and outputs."""
        activations = [inputs]
        for weights in self._weights:
            activations.append(activations[-1] @ weights[:-1])
            _finish(activations[-1], weights[-1], -1e30 if weights is self._weights[-1] else 0.0)
        return activations

    def descend(self, activations: list[Array], slopes: Array, rate: float) -> None:
        """One update, from `forward`'s answer and the loss's gradient at the outputs."""
        ones = np.ones(len(slopes), np.float32)
        for depth in reversed(range(len(self._weights))):
            np.matmul(activations[depth].T, slopes, out=self._gradients[depth][:-1])
            np.matmul(ones, slopes, out=self._gradients[depth][-1])
            if depth:
                slopes = slopes @ self._weights[depth][:-1].T
                slopes *= activations[depth] > 0
        self.updates += 1
        _adam(self._flat, rate * math.sqrt(1 - 0.99**self.updates), max(_AVERAGING, 1 / self.updates))


@kernel
def _finish(sums: Array, bias: Array, floor: float) -> None:
    for row in range(sums.shape[0]):
        for column in range(sums.shape[1]):
            sums[row, column] = max(sums[row, column] + bias[column], np.float32(floor))


@kernel
def _adam(flat: Any, rate: float, averaging: float) -> None:
    weights, average, gradient, mean, square = flat[0], flat[1], flat[2], flat[3], flat[4]
    for index in range(len(weights)):
        # The small terms keep unused weights away from subnormal numbers, which are very slow.
        mean[index] += np.float32(0.1) * (gradient[index] - mean[index]) + np.float32(1e-20)
        square[index] += np.float32(0.01) * (gradient[index] * gradient[index] - square[index]) + np.float32(
            1e-8
        )
        weights[index] -= np.float32(rate) * mean[index] / np.sqrt(square[index])
        average[index] += np.float32(averaging) * (weights[index] - average[index])


@kernel
def answer(layers: Any, inputs: Array, work: Array) -> None:
    """For one row of inputs. `work` is 3 x WIDTH, and its last row takes the outputs."""
    _layer(layers[0], inputs, work[0], np.float32(-1e30))
    _layer(layers[1], work[0], work[1], np.float32(0))
    _layer(layers[2], work[1], work[2], np.float32(0))


@kernel
def _layer(weights: Array, inputs: Array, out: Array, floor: np.float32) -> None:
    """Four rows a pass, so that the sums are seldom stored. So the inputs must be a multiple of four."""
    rows, columns = weights.shape[0] - 1, weights.shape[1]
    for column in range(columns):
        out[column] = weights[rows, column]
    for quarter in range(rows // 4):
        row = 4 * quarter
        a, b = max(inputs[row], floor), max(inputs[row + 1], floor)
        c, d = max(inputs[row + 2], floor), max(inputs[row + 3], floor)
        if a != 0 or b != 0 or c != 0 or d != 0:
            for column in range(columns):
                out[column] += (
                    a * weights[row, column]
                    + b * weights[row + 1, column]
                    + c * weights[row + 2, column]
                    + d * weights[row + 3, column]
                )
