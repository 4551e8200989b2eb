"""What the classifiers see of each frame: H15's four kinds of input, normalised for each utterance."""

from functools import cache

import numpy as np
import scipy.fft

from bridge.features.filterbank import BANDS, WINDOW_SECONDS, mel_filters, power_spectra
from bridge.features.formants import FORMANTS, formants
from bridge.features.frames import FRAMES_PER_SECOND
from lexicons.arrays import Floats

_SHORT_WINDOW, _SHORT_CEPSTRA = 0.012, 13  # bursts are briefer than the usual window
# The bands in which voicing, sonorancy, syllabic peaks and frication show, in hertz.
_BANDS = ((0, 400), (640, 2800), (800, 1500), (1200, 2000), (2000, 3500), (3500, 5000), (5000, 8000))
_PITCH_HZ = 70, 400
_RATES, _SCALES, _REGIONS = (4, 10, 24), (0.08, 0.25), 3  # in hertz; in cycles for each mel band

KINDS = {
    "mfcc": BANDS + _SHORT_CEPSTRA,
    "formants": 2 * FORMANTS,
    "parameters": len(_BANDS) + 3,
    "rates": 2 * len(_RATES) * len(_SCALES) * _REGIONS,
}
WIDTH = sum(KINDS.values())
ENERGIES = slice(first := KINDS["mfcc"] + KINDS["formants"], first + len(_BANDS))  # short-window, as logs


def observe(samples: Floats, sampling_rate: int) -> Floats:
    """Of shape [frames, WIDTH], less the utterance's mean."""
    blocks = zip(
        *(power_spectra(samples, sampling_rate, w) for w in (WINDOW_SECONDS, _SHORT_WINDOW)), strict=True
    )
    bands, *rest = map(np.concatenate, zip(*(_static(a, b, sampling_rate) for a, b in blocks), strict=True))
    bands -= bands.mean(axis=0)
    observed = np.hstack([scipy.fft.dct(bands, norm="ortho"), *rest, _rates(bands)], dtype=np.float32)
    return observed - observed.mean(axis=0)


def _static(long: Floats, short: Floats, sampling_rate: int) -> tuple[Floats, ...]:
    """Of a block of frames: log mel energies, and all that needs no other frame."""
    bands, quick = (np.log(p @ mel_filters(sampling_rate, p.shape[1]) + 1) for p in (long, short))
    hertz, heights = formants(long + 1, sampling_rate)
    of_bands, frequencies = _band_sums(sampling_rate, short.shape[1])
    # Periodicity is the strongest echo at a pitch period, below 1 kHz and in the whole band.
    lags = slice(sampling_rate // _PITCH_HZ[1], sampling_rate // _PITCH_HZ[0])
    low = long[:, : 2000 * (long.shape[1] - 1) // sampling_rate]
    echoes = (p @ _echoes(long.shape[1], lags.start, lags.stop)[: p.shape[1]] for p in (low, long))
    periodicity = [
        echo.max(axis=1) / (p.sum(axis=1) + 1) for echo, p in zip(echoes, (low, long), strict=True)
    ]
    centroid = short @ frequencies / (short.sum(axis=1) + 1) / 1000
    parameters = np.column_stack([np.log(short @ of_bands + 1), centroid, *periodicity])
    cepstra = scipy.fft.dct(quick, norm="ortho")[:, :_SHORT_CEPSTRA]
    return bands, cepstra, np.log(hertz + 100), heights, parameters


@cache
def _band_sums(sampling_rate: int, bins: int) -> tuple[Floats, Floats]:
    frequencies = np.linspace(0, sampling_rate / 2, bins, dtype=np.float32)
    within = [(low <= frequencies) & (frequencies < high) for low, high in _BANDS]
    return np.array(within, np.float32).T, frequencies


@cache
def _echoes(bins: int, first: int, stop: int) -> Floats:
    return np.cos(np.pi * np.outer(np.arange(bins) / (bins - 1), np.arange(first, stop, 2))).astype(
        np.float32
    )


def _rates(bands: Floats) -> Floats:
    """The strength of ripples in the spectrogram that move up and down at several rates and scales."""
    centres = (np.arange(_REGIONS) + 0.5) * BANDS / _REGIONS
    distances = np.arange(BANDS)[:, None, None] - centres[:, None]
    ripples = np.exp(2j * np.pi * distances * _SCALES - (distances * _REGIONS / BANDS) ** 2 * 2).reshape(
        BANDS, -1
    )
    size = scipy.fft.next_fast_len(len(bands) + FRAMES_PER_SECOND // 2)
    spectra = scipy.fft.fft((ripples - ripples.mean(axis=0)).T.astype(np.complex64) @ bands.T, size)
    rates = np.outer((1, -1), _RATES).reshape(-1, 1, 1)
    relative = scipy.fft.fftfreq(size, 1 / FRAMES_PER_SECOND) / rates
    moving = scipy.fft.ifft(spectra * np.exp(-4 * (relative - 1) ** 2).astype(np.float32))[..., : len(bands)]
    return np.sqrt(np.abs(moving)).reshape(-1, len(bands)).T
