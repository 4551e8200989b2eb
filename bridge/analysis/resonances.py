"""The formants of vowels, as the roots of a linear predictor (S5)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bridge.features.frames import FRAMES_PER_SECOND
from bridge.features.pitch import track_pitch
from lexicons.arrays import Floats

FORMANTS = 2
CEILING_HZ = 5500
_HZ_A_PAIR_OF_POLES = 917
_WINDOW_SECONDS, _ENERGY_SECONDS = 0.025, 0.0018
_PLACES = np.linspace(0.35, 0.65, 5)  # of the windows' centres in a vowel
_PREEMPHASIS_HZ = 50
_LOWEST_HZ, _WIDEST_HZ = 150, 700  # other roots shape the spectrum's slope
_HIGHEST_F1_HZ = 1400  # above it, F1 was missed
_WINDOWS_AT_ONCE = 256


def vowel_frequencies(samples: Floats, sampling_rate: int, spans: Floats) -> Floats:
    """F0, F1 and F2 in hertz for each row of start and end: medians over the middle of the vowel.

    They are NaN where most of that is unvoiced or lacks a formant. The predictor has poles for the whole
    band, so the rate should be twice the highest formant wanted.
    """
    times = (spans[:, :1] + np.diff(spans) * _PLACES).ravel()
    f0 = np.append(track_pitch(samples, sampling_rate).f0, np.nan)
    f0 = f0[np.clip((times * FRAMES_PER_SECOND).astype(int), 0, len(f0) - 1)]
    found, voiced = np.full((len(times), 1 + FORMANTS), np.nan), np.flatnonzero(np.isfinite(f0))
    for first in range(0, len(voiced), _WINDOWS_AT_ONCE):
        own = voiced[first : first + _WINDOWS_AT_ONCE]
        found[own, 1:] = _lowest_roots(_predictors(samples, sampling_rate, times[own]), sampling_rate)
    found[:, 0] = f0
    found[np.isnan(found).any(axis=1) | (found[:, 1] > _HIGHEST_F1_HZ)] = np.nan
    by_vowel = found.reshape(len(spans), len(_PLACES), -1)
    measured = np.isfinite(by_vowel[..., 0]).mean(axis=1) > 0.5
    medians = np.full((len(spans), 1 + FORMANTS), np.nan)
    medians[measured] = np.nanmedian(by_vowel[measured], axis=1)
    return medians


def _predictors(samples: Floats, sampling_rate: int, times: Floats) -> Floats:
    """By weighted linear prediction: a sample's error counts by the energy just before it.

    That discounts the glottal pulses, which would draw the roots of a high voice to its harmonics.
    """
    length, lag = (round(seconds * sampling_rate) for seconds in (_WINDOW_SECONDS, _ENERGY_SECONDS))
    order = 2 * round(sampling_rate / 2 / _HZ_A_PAIR_OF_POLES)
    places = (times * sampling_rate).astype(int)[:, None] + np.arange(-lag - order - 1, length) - length // 2
    frames = samples.take(places, mode="clip").astype(float)
    frames = frames[:, 1:] - np.exp(-2 * np.pi * _PREEMPHASIS_HZ / sampling_rate) * frames[:, :-1]
    energy = np.cumsum(frames[:, order - 1 : -1] ** 2, axis=1)
    weights = (energy[:, lag:] - energy[:, :-lag]) * np.hamming(length)
    delayed = np.ascontiguousarray(sliding_window_view(frames[:, lag:], length, axis=1)[:, ::-1])
    products = (delayed * weights[:, None]) @ delayed.transpose(0, 2, 1)
    products += np.eye(order + 1) * (1e-9 * products[:, :1, :1] + 1e-30)
    return np.linalg.solve(products[:, 1:, 1:], products[:, 1:, :1])[..., 0]


def _lowest_roots(predictors: Floats, sampling_rate: int) -> Floats:
    companions = np.tile(np.eye(predictors.shape[1], k=-1), (len(predictors), 1, 1))
    companions[:, 0] = predictors
    roots = np.linalg.eigvals(companions)
    hertz = np.angle(roots) * sampling_rate / (2 * np.pi)
    sharp = abs(roots) > np.exp(-np.pi * _WIDEST_HZ / sampling_rate)
    is_formant = sharp & (hertz > _LOWEST_HZ) & (hertz < sampling_rate / 2 - _LOWEST_HZ)
    return np.sort(np.where(is_formant, hertz, np.nan), axis=1)[:, :FORMANTS]
