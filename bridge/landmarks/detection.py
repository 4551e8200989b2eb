"""From the detectors' posteriors to landmarks in time, and how far those agree with a reference."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bridge.features.frames import FRAMES_PER_SECOND
from bridge.landmarks.inventory import CLOSURE, DETECTORS, GLIDE, PEAK, RELEASE
from lexicons.arrays import Floats

TYPES = CLOSURE, RELEASE, PEAK, GLIDE
THRESHOLD = 0.4
_APART = 3  # frames within which a landmark has no rival of its type


class Landmark(NamedTuple):
    time: float  # seconds from the start of the utterance
    type: str  # closure, release, peak or glide
    manner: str = ""  # of a closure or release: stop, fricative or nasal
    confidence: float = 1.0

    @property
    def label(self) -> str:
        return f"{self.manner} {self.type}".strip()


def find_landmarks(posteriors: Floats, threshold: float = THRESHOLD) -> list[Landmark]:
    """A landmark lies between two frames, at a peak of the posterior of its type."""
    posteriors = np.pad(posteriors[:, : len(DETECTORS)], ((1, 1), (0, 0)))
    between, found = (posteriors[:-1] + posteriors[1:]) / 2, []
    names = [name.rpartition(" ")[::2] for name in DETECTORS]
    for type in TYPES:
        members = [n for n, (_, own) in enumerate(names) if own == type]
        windows = np.lib.stride_tricks.sliding_window_view(
            np.pad(between[:, members].sum(axis=1), _APART), 2 * _APART + 1
        )
        peaks = np.flatnonzero((windows.argmax(axis=1) == _APART) & (windows[:, _APART] > threshold))
        centres = peaks + windows[peaks] @ np.arange(-_APART, _APART + 1) / windows[peaks].sum(axis=1)
        for peak, centre in zip(peaks.tolist(), centres.tolist(), strict=True):
            manner, height = names[members[between[peak, members].argmax()]][0], windows[peak, _APART]
            found.append(
                Landmark(round(centre / FRAMES_PER_SECOND, 4), type, manner, min(float(height), 1.0))
            )
    return sorted(found)


def count_matches(reference: Iterable[Landmark], found: Iterable[Landmark], tolerance: float = 0.02) -> int:
    """The most pairs of one type that lie within the tolerance, using no landmark twice."""
    expected, got = (sorted((x.type, x.time) for x in own) for own in (reference, found))
    matches = i = j = 0
    while i < len(expected) and j < len(got):
        if expected[i][0] == got[j][0] and abs(expected[i][1] - got[j][1]) <= tolerance + 1e-9:
            matches, i, j = matches + 1, i + 1, j + 1
        else:
            i, j = (i + 1, j) if expected[i] < got[j] else (i, j + 1)
    return matches
