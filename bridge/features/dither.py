"""Noise that keeps digital silence finite. It is the same every time, so results repeat."""

from functools import cache

import numpy as np

from lexicons.arrays import Floats


def dither(length: int, period: int = 1 << 16) -> Floats:
    """Of unit variance."""
    return np.resize(_noise(period), length)


@cache
def _noise(length: int) -> Floats:
    return np.random.RandomState(0).standard_normal(length).astype(np.float32)  # a frozen algorithm
