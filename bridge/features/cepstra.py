"""The MFCC and PLP front ends: 13 liftered cepstra, the first of which follows loudness."""

from collections.abc import Callable

import numpy as np

from bridge.features.filterbank import BANDS, Warp, band_edges, hertz, mel_energies
from lexicons.arrays import Floats

CEPSTRA = 13
_ORDERS = np.arange(CEPSTRA)
_LIFTER = 1 + 11 * np.sin(np.pi * _ORDERS / 22)
_DCT = np.cos(np.pi / BANDS * np.outer(np.arange(BANDS) + 0.5, _ORDERS)) * np.sqrt(
    (1 + (_ORDERS > 0)) / BANDS
)
_LIFTERED_DCT = (_DCT * _LIFTER).astype(np.float32)


def mfcc(samples: Floats, sampling_rate: int, warp: Warp = 1.0) -> Floats:
    energies = mel_energies(samples, sampling_rate, warp=warp)
    return (np.log(energies).reshape(-1, BANDS) @ _LIFTERED_DCT).reshape(*energies.shape[:-1], CEPSTRA)


def plp(samples: Floats, sampling_rate: int, warp: Warp = 1.0) -> Floats:
    """Perceptual linear prediction: the cepstrum of an all-pole fit to the loudness spectrum."""
    energies = mel_energies(samples, sampling_rate, warp=warp)
    centres = hertz(band_edges(sampling_rate)[1:-1])
    cepstra = perceptual_cepstra(energies.reshape(-1, BANDS), centres, CEPSTRA - 1, np.cbrt)
    return (cepstra * _LIFTER).astype(np.float32).reshape(*energies.shape[:-1], CEPSTRA)


def perceptual_cepstra(
    energies: Floats, centres: Floats, order: int, compress: Callable[[Floats], Floats]
) -> Floats:
    """From [frames, bands] with those centres in hertz: the log gain, then `order` cepstra."""
    square, orders = centres**2, np.arange(order + 1)
    equal_loudness = (square / (square + 1.6e5)) ** 2 * (square + 1.44e6) / (square + 9.61e6)
    spectrum = np.pad(compress(energies * equal_loudness), ((0, 0), (1, 1)), mode="edge")
    predictor, error = levinson(np.fft.irfft(spectrum).T[: order + 1])
    cepstra = np.empty_like(predictor)
    cepstra[0] = np.log(error)
    for n in range(1, order + 1):
        cepstra[n] = -predictor[n] - orders[1:n] @ (cepstra[1:n] * predictor[n - 1 : 0 : -1]) / n
    return cepstra.T


def levinson(autocorrelation: Floats) -> tuple[Floats, Floats]:
    """The prediction polynomial [order, frames] and residual energy of all frames at once."""
    predictor, error = np.zeros(autocorrelation.shape), autocorrelation[0].copy()
    predictor[0] = 1
    for n in range(1, len(predictor)):
        reflection = -(predictor[:n] * autocorrelation[n:0:-1]).sum(axis=0) / error
        predictor[1 : n + 1] += reflection * predictor[n - 1 :: -1]
        error *= np.maximum(1 - reflection**2, 1e-5)
    return predictor, error
