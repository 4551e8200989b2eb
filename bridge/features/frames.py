"""The frame clock, and what a front end must be."""

from typing import Protocol

from lexicons.arrays import Floats

FRAMES_PER_SECOND = 100


class FrontEnd(Protocol):
    def __call__(self, samples: Floats, sampling_rate: int, /) -> Floats:
        """From mono samples in [-1, 1], `frame_count` rows of features. Row t describes t to t + 1 frames.

        For VTLN it must also take `warp`: a number, or a tuple for [frames, warps, features].
        """


def frame_count(samples: int, sampling_rate: int, rate: int = FRAMES_PER_SECOND) -> int:
    hop = sampling_rate // rate
    return (samples + hop // 2) // hop
