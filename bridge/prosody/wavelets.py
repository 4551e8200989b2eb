"""Peaks and valleys that persist across the scales of a wavelet transform (Suni et al., 2017)."""

import math
from typing import NamedTuple

import numpy as np
import scipy.fft

from bridge.runtime.jit import hot_kernel
from lexicons.arrays import Floats, Ints

SCALES_PER_OCTAVE = 4


class Lines(NamedTuple):
    """Lines of maximum amplitude, in order of their first scale's peaks."""

    frames: Ints  # half way up each
    strengths: Floats  # the sum of the coefficients along each

    def strongest(self, starts: Floats | Ints, ends: Floats | Ints) -> "Lines":
        """One for each of some spans that do not overlap. An empty span has strength zero at its middle."""
        frames, strengths = ((starts + ends) // 2).astype(np.int64), np.zeros(len(starts))
        order = np.argsort(self.strengths, kind="stable")
        span = np.searchsorted(starts, self.frames[order], side="right") - 1
        inside = (span >= 0) & (self.frames[order] < ends[span])
        kept, span = order[inside], span[inside]
        frames[span], strengths[span] = self.frames[kept], self.strengths[kept]  # the last one stays
        return Lines(frames, strengths)


def scales_around(unit: float, lowest: float, highest: float) -> Floats:
    """From `lowest` to `highest` octaves above the scale whose main lobe is `unit` frames wide."""
    return unit / 2 * np.exp2(np.arange(lowest, highest, 1 / SCALES_PER_OCTAVE))


def transform(signal: Floats, scales: Floats) -> Floats:
    """By the Mexican hat, of shape [scales, frames]. Equal swings give equal coefficients at any scale."""
    margin = int(3 * scales[-1]) + 1
    size = scipy.fft.next_fast_len(len(signal) + 2 * margin, real=True)
    padded = np.pad(signal.astype(np.float32), (margin, size - len(signal) - margin), mode="edge")
    squares = np.square(np.outer(scales, 2 * np.pi * scipy.fft.rfftfreq(size)), dtype=np.float32)
    response = squares * np.exp(-0.5 * np.minimum(squares, 60))
    return scipy.fft.irfft(scipy.fft.rfft(padded) * response, size)[:, margin : margin + len(signal)].copy()


def maximum_lines(coefficients: Floats, scales: Floats) -> Lines:
    finest = coefficients[0]
    peaks = 1 + np.flatnonzero((finest[:-2] < finest[1:-1]) & (finest[1:-1] >= finest[2:]))
    paths = np.repeat(peaks[:, None], len(scales), axis=1)
    strengths, lengths = finest[peaks].astype(float), np.ones(len(peaks), np.int64)
    _climb(coefficients, scales, paths, strengths, lengths)
    return Lines(paths[np.arange(len(peaks)), (lengths - 1) // 2], strengths / SCALES_PER_OCTAVE)


@hot_kernel
def _climb(coefficients: Floats, scales: Floats, paths: Ints, strengths: Floats, lengths: Ints) -> None:
    """Each line goes uphill to a near peak of the next scale. Where several meet, the strongest goes on."""
    for level in range(1, len(scales)):
        row, rival = coefficients[level], -1
        for line in range(len(paths)):
            if lengths[line] < level:
                continue
            at = paths[line, level - 1]
            step = 1 if at + 1 < len(row) and row[at + 1] > row[at] else -1
            while 0 <= at + step < len(row) and row[at + step] > row[at]:
                at += step
            if abs(at - paths[line, level - 1]) >= 4 * math.sqrt(scales[level]) or not 0 < at < len(row) - 1:
                continue
            if rival >= 0 and paths[rival, level] == at:
                if strengths[rival] >= strengths[line]:
                    continue
                lengths[rival] = level
            paths[line, level], lengths[line], rival = at, level + 1, line
        for line in range(len(paths)):
            if lengths[line] > level:
                strengths[line] += row[paths[line, level]]
