"""An F0 tracker: peaks of the normalised cross-correlation (NCCF), joined by a Viterbi search."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
import soxr

from bridge.features.dither import dither
from bridge.features.frames import FRAMES_PER_SECOND, frame_count
from bridge.runtime.jit import hot_kernel, single
from lexicons.arrays import Floats, Ints

LOWEST_HZ, HIGHEST_HZ = 50, 600
RATE = 4000  # of the signal that is correlated
HOP = RATE // FRAMES_PER_SECOND

_WINDOW, _CANDIDATES = 96, 6
_SHORTEST_LAG, _LONGEST_LAG = RATE // HIGHEST_HZ, RATE // LOWEST_HZ + 1
_MARGIN = _WINDOW + _LONGEST_LAG
_NOISE = 2.0**-15  # of the dither: one step of 16 bits
_NOISE_PERIOD = 1 << 14
_TYPICAL_HZ = 150.0

# The search's costs, in units of correlation.
_THRESHOLD = 0.6  # what a frame earns by being unvoiced
_QUIET_DB, _PER_QUIET_DB = 25.0, 0.03  # and more, if it lies this far below the loud frames
_PER_OCTAVE_DOWN = 0.03  # a period's multiples correlate as well as it does
_PER_OCTAVE_JUMPED, _SWITCH = 0.7, 0.35
_USUAL_OCTAVES, _PER_UNUSUAL_OCTAVE = (-0.6, 1.1), 0.4  # from the median F0


class Pitch(NamedTuple):
    """One value for each frame."""

    f0: Floats  # in hertz; NaN where unvoiced
    voicing: Floats  # the correlation of one period with the next, in [0, 1]
    energy: Floats  # the natural log of the mean square


def track_pitch(samples: Floats, sampling_rate: int) -> Pitch:
    """From mono samples in [-1, 1], at 4 kHz or more."""
    count, hop = frame_count(len(samples), sampling_rate), sampling_rate // FRAMES_PER_SECOND
    if not count:
        return Pitch(*np.empty((3, 0), np.float32))
    samples = np.ascontiguousarray(samples, np.float32)
    signal = np.pad(np.convolve(downsampled(samples, sampling_rate), _band_pass()), _MARGIN)
    signal = signal[len(_band_pass()) // 2 :]
    octaves, heights = np.zeros((2, count, _CANDIDATES), np.float32)
    power = np.empty(count, np.float32)
    _find_peaks(signal, octaves, heights, power, *np.empty((2, 2 * _MARGIN), np.float32))

    level = 10 * np.log10(power)
    quiet = np.maximum(np.percentile(level, 98) - _QUIET_DB, -75) - level
    unvoiced = -_THRESHOLD - _PER_QUIET_DB * np.maximum(quiet, 0)
    costs = np.where(heights > 0, _PER_OCTAVE_DOWN * (math.log2(_TYPICAL_HZ) - octaves) - heights, np.inf)
    chosen = _search(octaves, costs, unvoiced)
    if np.isfinite(chosen).any():
        relative = octaves - np.nanmedian(chosen)
        unusual = abs(relative - np.clip(relative, *_USUAL_OCTAVES))
        chosen = _search(octaves, costs + _PER_UNUSUAL_OCTAVE * np.minimum(unusual, 0.6), unvoiced)

    _mean_squares(samples, hop, power)
    energy = np.log(power + (1 + dither(count, _NOISE_PERIOD) ** 2) * np.float32(_NOISE**2))
    f0 = np.exp2(chosen) * np.float32(sampling_rate / (hop * FRAMES_PER_SECOND))
    return Pitch(f0, np.minimum(heights.max(axis=1), 1), energy)


def pitch_features(samples: Floats, sampling_rate: int) -> Floats:
    """Smoothed log F0 without gaps (a constant, if nothing is voiced), voicing and log energy."""
    f0, voicing, energy = track_pitch(samples, sampling_rate)
    contour = smoothed(interpolated(np.log(f0), math.log(_TYPICAL_HZ)), 5)
    # Correlations crowd below one, and Fisher's transform spreads them out.
    return np.stack([contour, np.arctanh(0.99 * voicing), energy], axis=1).astype(np.float32)


def interpolated(values: Floats, default: float) -> Floats:
    """With straight lines through the NaNs, and level ones at the ends."""
    known = np.flatnonzero(~np.isnan(values))
    if not len(known):
        return np.full(len(values), default)
    return np.interp(np.arange(len(values)), known, values[known])


def smoothed(values: Floats, frames: int) -> Floats:
    """By a Hann window that covers an odd number of frames."""
    if not len(values):
        return values
    window = np.hanning(frames + 2)[1:-1]
    return np.convolve(np.pad(values, frames // 2, mode="edge"), window / window.sum(), mode="valid")


def downsampled(samples: Floats, sampling_rate: int) -> Floats:
    """Dithered, and with `HOP` samples to a frame even where the rate is no multiple of the frame rate."""
    signal = soxr.resample(samples, sampling_rate // FRAMES_PER_SECOND, HOP, quality="LQ")
    return signal + dither(len(signal), _NOISE_PERIOD) * np.float32(_NOISE)


@cache
def _band_pass() -> Floats:
    """Rumble correlates at every lag, and high harmonics make peaks too sharp to be sampled."""
    taps = np.arange(-48, 49)
    low, rumble = (np.exp(-0.5 * (taps / width) ** 2) for width in (0.9, 14.0))
    return (low / low.sum() - rumble / rumble.sum()).astype(np.float32)


def _search(octaves: Floats, costs: Floats, unvoiced: Floats) -> Floats:
    """Log F0 along the cheapest path."""
    totals = np.column_stack([costs, unvoiced]).astype(np.float32)
    chosen = np.empty(len(totals), np.float32)
    _viterbi(octaves, totals, np.zeros(totals.shape, np.int8), chosen)
    return chosen


@hot_kernel
def _find_peaks(
    signal: Floats, octaves: Floats, heights: Floats, power: Floats, nccf: Floats, sums: Floats
) -> None:
    """Each frame's best peaks. At every lag, the two windows lie evenly about the frame's centre."""
    for t in range(len(power)):
        near = signal[_MARGIN + t * HOP + HOP // 2 - _MARGIN // 2 - 1 :]
        sums[0] = total = 0.0
        for n in range(_MARGIN + 2):
            total += near[n] * near[n]
            sums[n + 1] = total
        power[t] = total / (_MARGIN + 2) + 1e-20
        for lag in range(_SHORTEST_LAG - 1, _LONGEST_LAG + 2):
            first = (_LONGEST_LAG + 2 - lag) // 2
            early, late, product = near[first:], near[first + lag :], single(0)
            for n in range(_WINDOW):
                product += early[n] * late[n]
            before = sums[first + _WINDOW] - sums[first]
            after = sums[first + lag + _WINDOW] - sums[first + lag]
            nccf[lag] = product / (math.sqrt(abs(before * after)) + 1e-4 * total + 1e-20)
        for lag in range(_SHORTEST_LAG, _LONGEST_LAG + 1):
            left, middle, right = nccf[lag - 1], nccf[lag], nccf[lag + 1]
            if middle > 0 and left < middle >= right:
                shift = (right - left) / (2 * (2 * middle - left - right))
                height, weakest = middle + (right - left) * shift / 4, 0
                for slot in range(1, _CANDIDATES):
                    if heights[t, slot] < heights[t, weakest]:
                        weakest = slot
                if height > heights[t, weakest] + 0.05 * (heights[t, weakest] > 0):  # short lags win ties
                    heights[t, weakest], octaves[t, weakest] = height, math.log2(RATE / (lag + shift))


@hot_kernel
def _viterbi(octaves: Floats, totals: Floats, previous: Ints, chosen: Floats) -> None:
    """`totals` comes in as each state's own cost. The last state is the unvoiced one."""
    state = _CANDIDATES
    for t in range(len(totals)):
        lowest = math.inf
        for now in range(_CANDIDATES + 1):
            if t and totals[t, now] < math.inf:
                best = math.inf
                for before in range(_CANDIDATES + 1):
                    if now == _CANDIDATES or before == _CANDIDATES:
                        step = _SWITCH * (now != before)
                    else:
                        step = _PER_OCTAVE_JUMPED * abs(octaves[t, now] - octaves[t - 1, before])
                    if totals[t - 1, before] + step < best:
                        best, previous[t, now] = totals[t - 1, before] + step, before
                totals[t, now] += best
            if totals[t, now] < lowest:
                lowest, state = totals[t, now], now
        for now in range(_CANDIDATES + 1):
            totals[t, now] -= lowest  # or an hour's sum would swamp the differences
    for t in range(len(totals) - 1, -1, -1):
        chosen[t] = math.nan if state == _CANDIDATES else octaves[t, state]
        state = previous[t, state]


@hot_kernel
def _mean_squares(samples: Floats, hop: int, power: Floats) -> None:
    """About the local mean, over three frames."""
    for t in range(len(power)):
        near, total, squares = samples[max(t - 1, 0) * hop : (t + 2) * hop], 0.0, 0.0
        for n in range(len(near)):
            total += near[n]
            squares += near[n] * near[n]
        power[t] = max(squares / len(near) - (total / len(near)) ** 2, 0.0)
