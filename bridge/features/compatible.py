"""Kaldi's and HTK's cepstra with their own options and defaults, for the models that those tools trained.

Both drop the frames that overhang the audio, so these front ends give up to two fewer than `frame_count`.
"""

from collections.abc import Callable
from typing import Annotated, Literal, NamedTuple

import msgspec
import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from bridge.features.cepstra import perceptual_cepstra
from bridge.features.dither import dither
from bridge.features.filterbank import FULL_SCALE, hertz, mel, triangles
from bridge.features.frames import FRAMES_PER_SECOND, frame_count
from lexicons import InputError
from lexicons.arrays import Floats

Kind = Literal["mfcc", "plp"]
Count = Annotated[int, msgspec.Meta(ge=1, le=256)]
Fraction = Annotated[float, msgspec.Meta(ge=0, le=1)]
Amount = Annotated[float, msgspec.Meta(ge=0, le=1e6)]
Hertz = Annotated[float, msgspec.Meta(ge=-1e6, le=1e6)]

_FRAMES_AT_ONCE = 256
_TINY = float(np.finfo(np.float32).eps)
_WINDOWS: dict[str, Callable[[int], Floats]] = {
    "hamming": np.hamming,
    "hanning": np.hanning,
    "povey": lambda length: np.hanning(length) ** 0.85,
    "rectangular": np.ones,
    "sine": lambda length: np.sin(np.pi * np.linspace(0, 1, length)),
    "blackman": np.blackman,
}


class KaldiCepstra(msgspec.Struct, frozen=True):
    """`compute-mfcc-feats` or `compute-plp-feats`."""

    kind: Kind
    frame_length: Annotated[float, msgspec.Meta(ge=5, le=200)] = 25.0
    snip_edges: bool = True
    dither: Amount = 1.0
    remove_dc_offset: bool = True
    preemphasis_coefficient: Fraction = 0.97
    window_type: Literal["hamming", "hanning", "povey", "rectangular", "sine", "blackman"] = "povey"
    round_to_power_of_two: bool = True
    num_mel_bins: Count = 23
    low_freq: Hertz = 20.0
    high_freq: Hertz = 0.0
    num_ceps: Count = 13
    cepstral_lifter: Amount = 22.0
    use_energy: bool = True
    raw_energy: bool = True
    energy_floor: Amount = 0.0
    htk_compat: bool = False
    subtract_mean: bool = False
    lpc_order: Count = 12
    compress_factor: Fraction = 0.33333
    cepstral_scale: Amount = 1.0

    def __call__(self, samples: Floats, sampling_rate: int, /) -> Floats:
        length, hop = int(sampling_rate * self.frame_length / 1000), sampling_rate // FRAMES_PER_SECOND
        signal = np.asarray(samples, np.float32) * FULL_SCALE + self.dither * dither(len(samples))
        if not self.snip_edges:
            stop = (frame_count(len(samples), sampling_rate) - 1) * hop + length
            signal = np.pad(signal, (max(length // 2 - hop // 2, 0), length), mode="symmetric")[:stop]
        size = 1 << (length - 1).bit_length() if self.round_to_power_of_two else length
        high = self.high_freq if self.high_freq > 0 else sampling_rate / 2 + self.high_freq
        edges = _edges(self.low_freq, high, self.num_mel_bins, sampling_rate)
        filters = triangles(np.fft.rfftfreq(size, 1 / sampling_rate), edges)
        window = _WINDOWS[self.window_type](length)
        framing = _Framing(window, hop, size, self.remove_dc_offset, self.preemphasis_coefficient)
        bands, energy = framing.analysed(signal, filters, 2, self.raw_energy)
        if self.kind == "mfcc":
            cepstra = _cosine_transform(np.maximum(bands, _TINY), self.num_ceps)
            cepstra[:, 0] /= 1 if self.htk_compat else np.sqrt(2)
        else:
            cepstra = _plp(bands, edges, self.num_ceps, self.lpc_order, self.compress_factor)
            cepstra[:, 0] = np.maximum(cepstra[:, 0], 0)
            cepstra *= self.cepstral_scale
        cepstra *= _lifter(self.num_ceps, self.cepstral_lifter)
        if self.use_energy:
            cepstra[:, 0] = np.log(np.maximum(energy, max(self.energy_floor, _TINY)))
        if self.subtract_mean:
            cepstra -= cepstra.mean(axis=0)
        return np.roll(cepstra, -int(self.htk_compat), axis=1).astype(np.float32)


class HtkCepstra(msgspec.Struct, frozen=True):
    """`HCopy`'s static coefficients. The kind is as in `MFCC_0_Z`, and only `_0`, `_E` and `_Z` count."""

    kind: str
    windowsize: Annotated[float, msgspec.Meta(ge=5e4, le=2e6)] = 256000.0  # in units of 100 ns
    zmeansource: bool = False
    preemcoef: Fraction = 0.97
    usehamming: bool = True
    doublefft: bool = False
    usepower: bool = False
    numchans: Count = 20
    lofreq: Hertz = -1.0
    hifreq: Hertz = -1.0
    numceps: Count = 12
    ceplifter: Amount = 22.0
    cepscale: Amount = 1.0
    lpcorder: Count = 12
    compressfact: Fraction = 0.33
    rawenergy: bool = True
    enormalise: bool = True
    escale: Amount = 0.1
    silfloor: Amount = 50.0  # decibels below the loudest frame

    def __call__(self, samples: Floats, sampling_rate: int, /) -> Floats:
        base, *qualifiers = self.kind.split("_")
        length = int(self.windowsize * sampling_rate / 1e7)
        size = 1 << (length - 1).bit_length() + self.doublefft
        low, high = max(self.lofreq, 0), self.hifreq if self.hifreq >= 0 else sampling_rate / 2
        edges = _edges(low, high, self.numchans, sampling_rate)
        filters = triangles(np.fft.rfftfreq(size, 1 / sampling_rate), edges)
        # HTK leaves out the bin nearest to each end of the band.
        filters[: int(low * size / sampling_rate + 1.5)] = 0
        filters[int(high * size / sampling_rate + 0.5) :] = 0
        window = np.hamming(length) if self.usehamming else np.ones(length)
        framing = _Framing(window, sampling_rate // FRAMES_PER_SECOND, size, self.zmeansource, self.preemcoef)
        signal = np.asarray(samples, np.float32) * FULL_SCALE
        bands, energy = framing.analysed(signal, filters, 1 + self.usepower, self.rawenergy)
        bands, count = np.maximum(bands, 1), self.numceps + 1
        if base == "PLP":
            cepstra = _plp(bands, edges, count, self.lpcorder, self.compressfact)
        else:
            cepstra = _cosine_transform(bands, count)
        cepstra *= _lifter(count, self.ceplifter) * self.cepscale
        cepstra = np.roll(cepstra, -1, axis=1)[:, : self.numceps + ("0" in qualifiers)]
        if "Z" in qualifiers:
            cepstra -= cepstra.mean(axis=0)
        if "E" in qualifiers:
            energy = np.log(np.maximum(energy, _TINY))
            if self.enormalise:
                energy = 1 - np.minimum(energy.max() - energy, self.silfloor * np.log(10) / 10) * self.escale
            cepstra = np.column_stack([cepstra, energy])
        return cepstra.astype(np.float32)


class _Framing(NamedTuple):
    window: Floats
    hop: int
    size: int  # of the Fourier transform
    centred: bool  # whether each frame loses its mean
    preemphasis: float

    def analysed(self, signal: Floats, filters: Floats, power: int, raw: bool) -> tuple[Floats, Floats]:
        """Each frame's filter outputs, and its energy: if `raw`, before pre-emphasis and the window."""
        signal = np.pad(signal, (0, max(len(self.window) - len(signal), 0)), mode="symmetric")
        every = sliding_window_view(signal, len(self.window))[:: self.hop]
        window, filters = self.window.astype(np.float32), filters.astype(np.float32)
        bands, energy = np.empty((len(every), filters.shape[1])), np.empty(len(every))
        for first in range(0, len(every), _FRAMES_AT_ONCE):
            own = slice(first, first + _FRAMES_AT_ONCE)
            frames = every[own] - every[own].mean(axis=1, keepdims=True) if self.centred else every[own]
            shaped = (frames - self.preemphasis * np.column_stack([frames[:, 0], frames[:, :-1]])) * window
            energy[own] = np.square(frames if raw else shaped).sum(axis=1)
            bands[own] = abs(scipy.fft.rfft(shaped, self.size)) ** power @ filters
        return bands, energy


def _edges(low: float, high: float, bands: int, sampling_rate: int) -> Floats:
    if not 0 <= low < high <= sampling_rate / 2:
        raise InputError(f"audio at {sampling_rate} Hz has no band from {low:g} to {high:g} Hz")
    first, last = mel(np.array([low, high]))
    return np.linspace(first, last, bands + 2)


def _cosine_transform(bands: Floats, count: int) -> Floats:
    width = bands.shape[1]
    basis = np.cos(np.pi / width * np.outer(np.arange(width) + 0.5, np.arange(count)))
    return np.log(bands) @ basis * np.sqrt(2 / width)


def _plp(bands: Floats, edges: Floats, count: int, order: int, compression: float) -> Floats:
    if not count - 1 <= order <= bands.shape[1]:
        raise InputError(f"PLP's order must be from {count - 1} to {bands.shape[1]}, not {order}")
    bands = np.maximum(bands, _TINY)
    return perceptual_cepstra(bands, hertz(edges[1:-1]), order, lambda x: x**compression)[:, :count]


def _lifter(count: int, length: float) -> Floats:
    return 1 + length / 2 * np.sin(np.pi * np.arange(count) / (length or 1))
