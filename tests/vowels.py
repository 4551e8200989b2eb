"""Synthetic vowels whose formants are known: glottal pulses through a cascade of resonators."""

import numpy as np
from scipy.signal import lfilter

RATE = 16000
# F1 to F3 of a man's vowels, in round figures.
VOWELS = {
    "IY": (270, 2290, 3010),
    "IH": (390, 1990, 2550),
    "EH": (530, 1840, 2480),
    "AE": (660, 1720, 2410),
    "AH": (640, 1190, 2390),
    "AA": (730, 1090, 2440),
    "AO": (570, 840, 2410),
    "UH": (440, 1020, 2240),
    "UW": (300, 870, 2240),
}


def vowel(formants, f0, seconds=0.15, scale=1.0, seed=0):
    """With noise 40 dB down. `scale` shortens the vocal tract."""
    random = np.random.default_rng(seed)
    phase = np.cumsum(f0 * np.linspace(1.03, 0.97, round(seconds * RATE)) / RATE) % 1
    flow = np.where(phase < 0.4, np.sin(np.pi * phase / 0.8) ** 2, np.cos(np.pi * (phase - 0.4) / 0.32))
    samples = np.diff(np.where(phase < 0.56, flow, 0), prepend=0)
    for hertz, width in zip((*formants, 3500, 4500, 5500), (70, 90, 150, 200, 250, 400), strict=True):
        pole = np.exp((-np.pi * width + 2j * np.pi * hertz * scale) / RATE)
        samples = lfilter([1], [1, -2 * pole.real, abs(pole) ** 2], samples)
    samples = 0.1 * (samples / samples.std() + random.normal(0, 0.01, len(samples)))
    return samples.astype(np.float32)
