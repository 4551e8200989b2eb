"""Formant frequencies and amplitudes: the lowest peaks of an all-pole fit to each frame's spectrum."""

from functools import cache

import numpy as np

from bridge.features.cepstra import levinson
from bridge.runtime.jit import hot_kernel
from lexicons.arrays import Floats

FORMANTS = 4
_TOP_HZ, _ORDER, _POINTS = 5000, 12, 128


def formants(power: Floats, sampling_rate: int) -> tuple[Floats, Floats]:
    """From power spectra of shape [frames, bins], in hertz and in natural logs of power."""
    top = min(_TOP_HZ, sampling_rate // 2)
    lags, waves = _bases(round(top * 2 / sampling_rate * (power.shape[1] - 1)))
    autocorrelation = lags @ power[:, : lags.shape[1]].T.astype(float)
    autocorrelation[0] *= 1 + 1e-6
    predictor, error = levinson(autocorrelation)
    parts = np.square(predictor.T.astype(np.float32) @ waves)
    envelope = np.log(error[:, None].astype(np.float32) / (parts[:, :_POINTS] + parts[:, _POINTS:] + 1e-9))
    places, heights = np.empty((2, len(power), FORMANTS), np.float32)
    _peaks(envelope, places, heights)
    return places * (top / _POINTS), heights


@cache
def _bases(bins: int) -> tuple[Floats, Floats]:
    """From a spectrum to its autocorrelation, and from a polynomial to its real and imaginary response."""
    orders = np.arange(_ORDER + 1)[:, None] * np.pi
    angles = orders * np.arange(_POINTS) / _POINTS
    waves = np.hstack([np.cos(angles), np.sin(angles)]).astype(np.float32)
    return np.cos(orders * np.arange(bins + 1) / bins) / bins, waves


@hot_kernel
def _peaks(envelope: Floats, places: Floats, heights: Floats) -> None:
    """A formant that is not found lies at the top of the range."""
    for t in range(len(envelope)):
        row, found = envelope[t], 0
        for n in range(1, len(row) - 1):
            if found < FORMANTS and row[n - 1] < row[n] >= row[n + 1]:
                places[t, found] = n + (row[n + 1] - row[n - 1]) / (
                    2 * (2 * row[n] - row[n - 1] - row[n + 1])
                )
                heights[t, found], found = row[n], found + 1
        for missing in range(found, FORMANTS):
            places[t, missing], heights[t, missing] = len(row), row[len(row) - 1]
