"""Deltas, splicing, LDA and MLLT are all one thing: a matrix applied to a window of frames."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bridge.features.codebook import corners, quantized
from lexicons import InputError
from lexicons.arrays import Floats, Ints

_FRAMES_AT_ONCE = 2048


def splice(features: Floats, bounds: Ints, frames: Ints, context: int) -> Floats:
    """These frames with `context` neighbours on either side. At utterance `bounds`, frames repeat."""
    utterances = np.searchsorted(bounds, frames, side="right")[:, None]
    rows = np.clip(
        frames[:, None] + np.arange(-context, context + 1), bounds[utterances - 1], bounds[utterances] - 1
    )
    return features.take(rows, axis=0).reshape(len(frames), (2 * context + 1) * features.shape[1])


@dataclass(frozen=True, eq=False)
class Projection:
    context: int
    matrix: Floats  # [outputs, spliced inputs]
    codebook: Floats | None = None  # by which the outputs are then quantised

    @property
    def dimension(self) -> int:
        return len(self.matrix) if self.codebook is None else corners(len(self.codebook)).shape[1]

    @classmethod
    def deltas(cls, dimension: int, windows: Sequence[int] = (2, 2)) -> "Projection":
        """The features, their regression slopes over a window's frames either side, and so on."""
        filters = [np.ones(1)]
        for window in windows:
            steps = np.arange(-window, window + 1)
            filters.append(np.convolve(filters[-1], steps / (steps @ steps)))
        taps = np.array([np.pad(taps, sum(windows[n:])) for n, taps in enumerate(filters)])
        return cls(sum(windows), np.kron(taps, np.eye(dimension)).astype(np.float32))

    def __call__(self, features: Floats, bounds: Ints) -> Floats:
        if (spliced := features.shape[1] * (2 * self.context + 1)) != self.matrix.shape[1]:
            raise InputError(
                f"the model takes {self.matrix.shape[1]} features, but its front end gives {spliced}"
            )
        projected = np.empty((len(features), len(self.matrix)), np.float32)
        for first in range(0, len(features), _FRAMES_AT_ONCE):
            frames = np.arange(first, min(first + _FRAMES_AT_ONCE, len(features)))
            np.matmul(
                splice(features, bounds, frames, self.context),
                self.matrix.T,
                out=projected[first : frames[-1] + 1],
            )
        return projected if self.codebook is None else quantized(projected, self.codebook)

    def then(self, matrix: Floats) -> "Projection":
        return Projection(self.context, (matrix @ self.matrix).astype(np.float32))
