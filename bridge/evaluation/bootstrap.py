"""95% intervals, by resampling utterances."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lexicons.arrays import Ints

_RESAMPLES = 2000


def resampled(rows: Sequence[tuple[int, ...]]) -> Ints:
    """For each count that an utterance has, its total in each resample."""
    # Utterances with the same counts are interchangeable, so a resample is one multinomial draw.
    kinds, counts = np.unique(rows, axis=0, return_counts=True)
    return (np.random.default_rng(0).multinomial(counts.sum(), counts / counts.sum(), _RESAMPLES) @ kinds).T


def percent_interval(parts: Ints, wholes: Ints) -> tuple[float, float]:
    low, high = np.percentile(100 * parts / np.maximum(wholes, 1), [2.5, 97.5])
    return float(low), float(high)


def percentage(total: tuple[int, int], resamples: tuple[Ints, Ints]) -> dict[str, Any]:
    """Of a part in a whole, with its interval, as results are written."""
    interval = [round(bound, 1) for bound in percent_interval(*resamples)]
    return {"percent": round(float(100 * total[0] / max(total[1], 1)), 1), "interval": interval}
