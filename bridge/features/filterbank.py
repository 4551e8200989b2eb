"""Mel filterbank energies, by Kaldi's conventions with `--snip-edges=false`."""

from collections.abc import Iterator
from functools import cache, lru_cache

import numpy as np
import scipy.fft

from bridge.features.dither import dither
from bridge.features.frames import FRAMES_PER_SECOND, frame_count
from bridge.runtime.jit import hot_kernel
from lexicons.arrays import Floats

BANDS = 23
WINDOW_SECONDS = 0.025
PREEMPHASIS = 0.97
LOWEST_HZ = 20.0
FULL_SCALE = 32768
WARP_RANGE = (0.5, 2.0)
_WARP_KNEE = 0.85  # of the highest frequency, above which a warp fades so that the band keeps its end
_FRAMES_AT_ONCE = 256  # so that the spectra stay in the processor's cache

Warp = float | tuple[float, ...]


def band_edges(sampling_rate: int, bands: int = BANDS) -> Floats:
    """In mels: band b rises from edge b, peaks at edge b + 1 and ends at edge b + 2."""
    low, high = mel(np.array([LOWEST_HZ, sampling_rate / 2]))
    return np.linspace(low, high, bands + 2)


def hertz(mels: Floats) -> Floats:
    return 700 * np.expm1(mels / 1127)


def mel(hz: Floats) -> Floats:
    return 1127 * np.log1p(hz / 700)


def mel_energies(
    samples: Floats,
    sampling_rate: int,
    seconds: float = WINDOW_SECONDS,
    rate: int = FRAMES_PER_SECOND,
    bands: int = BANDS,
    warp: Warp = 1.0,
) -> Floats:
    """Under a window of that length, at about that `rate` of frames.

    A warp divides frequencies. Several share the spectra, and give [frames, warps, bands].
    """
    count, first = frame_count(len(samples), sampling_rate, rate), 0
    energies = np.empty((count, np.size(warp) * bands), np.float32)
    for parts in _squared_parts(samples, sampling_rate, seconds, rate):
        filters = mel_filters(sampling_rate, parts.shape[1] // 2, 2, bands, warp)
        np.matmul(parts, filters, out=energies[first : (first := first + len(parts))])
    return np.maximum(energies, np.finfo(np.float32).eps, out=energies).reshape(count, *np.shape(warp), bands)


def power_spectra(samples: Floats, sampling_rate: int, seconds: float) -> Iterator[Floats]:
    """Under a window of that length, a block of frames at a time."""
    return (parts[:, ::2] + parts[:, 1::2] for parts in _squared_parts(samples, sampling_rate, seconds))


def _squared_parts(
    samples: Floats, sampling_rate: int, seconds: float, rate: int = FRAMES_PER_SECOND
) -> Iterator[Floats]:
    """The squares of the real and the imaginary part of each bin, in turn."""
    window = _povey(int(seconds * sampling_rate))
    hop, count = sampling_rate // rate, frame_count(len(samples), sampling_rate, rate)
    signal = np.asarray(samples, np.float32) * FULL_SCALE + dither(len(samples))
    signal = np.pad(signal, (len(window) // 2 - hop // 2, len(window)), mode="symmetric")
    buffer = np.zeros((min(count, _FRAMES_AT_ONCE), 1 << (len(window) - 1).bit_length()), np.float32)
    for first in range(0, count, _FRAMES_AT_ONCE):
        frames = buffer[: count - first]
        _cut_frames(signal[first * hop :], hop, window, frames)
        parts = scipy.fft.rfft(frames).view(np.float32)
        yield np.square(parts, out=parts)


@cache
def _povey(length: int) -> Floats:
    return (np.hanning(length) ** 0.85).astype(np.float32)


@lru_cache(maxsize=256)
def mel_filters(
    sampling_rate: int, bins: int, rows_per_bin: int = 1, bands: int = BANDS, warp: Warp = 1.0
) -> Floats:
    """Those of several warps lie side by side."""
    hz = np.stack([_warped(np.linspace(0, sampling_rate / 2, bins), own) for own in np.atleast_1d(warp)], 1)
    filters = triangles(hz, band_edges(sampling_rate, bands))
    return filters.reshape(bins, -1).repeat(rows_per_bin, axis=0).astype(np.float32)


def triangles(hz: Floats, edges: Floats) -> Floats:
    """The weight of each frequency in each band, whose edges are evenly spaced in mels."""
    return np.maximum(0, 1 - abs(mel(hz)[..., None] - edges[1:-1]) / (edges[1] - edges[0]))


def _warped(hz: Floats, warp: float) -> Floats:
    knee = _WARP_KNEE * hz[-1] * min(warp, 1)
    return hz if warp == 1 else np.interp(hz, [0, knee, hz[-1]], [0, knee / warp, hz[-1]])


@hot_kernel
def _cut_frames(signal: Floats, hop: int, window: Floats, frames: Floats) -> None:
    """Remove each frame's mean, pre-emphasise it and apply the window (whose first value is zero)."""
    for t in range(len(frames)):
        samples, frame = signal[t * hop : t * hop + len(window)], frames[t]
        total = np.float32(0)
        for n in range(len(window)):
            total += samples[n]
        offset = np.float32(total * (1 - PREEMPHASIS) / len(window))
        for n in range(len(window) - 1):
            frame[n + 1] = (samples[n + 1] - np.float32(PREEMPHASIS) * samples[n] - offset) * window[n + 1]
