"""The formants of vowels, as the roots of a linear predictor (S5)."""

import numpy as np

from bridge.features.cepstra import levinson
from lexicons.arrays import Floats

FORMANTS = 2
CEILING_HZ = 5500
_HZ_A_PAIR_OF_POLES = 917
_WINDOW_SECONDS = 0.025
_PLACES = np.linspace(0.35, 0.65, 5)  # of the windows' centres in a vowel
_PREEMPHASIS_HZ = 50
_LOWEST_HZ, _WIDEST_HZ = 150, 700  # other roots shape the spectrum's slope


def vowel_formants(samples: Floats, sampling_rate: int, spans: Floats) -> Floats:
    """F1 and F2 in hertz, or NaN, for each row of start and end: medians over the middle of the vowel.

    The predictor has poles for the whole band, so the rate should be twice the highest formant wanted.
    """
    length, order = round(_WINDOW_SECONDS * sampling_rate), 2 * round(sampling_rate / 2 / _HZ_A_PAIR_OF_POLES)
    signal = np.pad(np.asarray(samples, float), (length // 2 + 1, length))
    signal = signal[1:] - np.exp(-2 * np.pi * _PREEMPHASIS_HZ / sampling_rate) * signal[:-1]
    centres = (spans[:, :1] + np.diff(spans) * _PLACES).ravel() * sampling_rate
    frames = signal[np.clip(centres.round().astype(int), 0, len(samples))[:, None] + np.arange(length)]
    frames *= np.hamming(length)
    lags = np.array([np.einsum("ij,ij->i", frames[:, n:], frames[:, : length - n]) for n in range(order + 1)])
    lags[0] = lags[0] * (1 + 1e-9) + 1e-20
    found = _lowest_roots(levinson(lags)[0].T, sampling_rate).reshape(len(spans), len(_PLACES), FORMANTS)
    medians: Floats = np.sort(found, axis=1)[:, len(_PLACES) // 2]  # infinite if most windows lack it
    return np.where(np.isfinite(medians), medians, np.nan)


def _lowest_roots(predictors: Floats, sampling_rate: int) -> Floats:
    companions = np.tile(np.eye(predictors.shape[1] - 1, k=-1), (len(predictors), 1, 1))
    companions[:, 0] = -predictors[:, 1:]
    roots = np.linalg.eigvals(companions)
    hertz = np.angle(roots) * sampling_rate / (2 * np.pi)
    sharp = abs(roots) > np.exp(-np.pi * _WIDEST_HZ / sampling_rate)
    is_formant = sharp & (hertz > _LOWEST_HZ) & (hertz < sampling_rate / 2 - _LOWEST_HZ)
    return np.sort(np.where(is_formant, hertz, np.inf), axis=1)[:, :FORMANTS]
