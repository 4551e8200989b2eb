"""A detector of creaky voice: glottal pulses that are irregular, or far sparser than the speaker's usual."""

import numpy as np

from bridge.features.pitch import HOP, RATE, Pitch, downsampled, smoothed, track_pitch
from lexicons.arrays import Floats, sigmoid

THRESHOLD = 0.5
_LOWEST_MODAL_HZ = 80.0
_FRAMES_AT_ONCE, _CONTEXT = 4096, 8


def creak_scores(samples: Floats, sampling_rate: int, pitch: Pitch | None = None) -> Floats:
    """One score in [0, 1] for each frame. `pitch` saves tracking the same samples again."""
    f0, voicing, energy = pitch or track_pitch(samples, sampling_rate)
    if not len(f0):
        return np.empty(0, np.float32)
    usual = max(float(np.nanmedian(f0)) if np.isfinite(f0).any() else 0, _LOWEST_MODAL_HZ)
    signal = downsampled(np.asarray(samples, np.float32), sampling_rate)
    signal = np.pad(signal, (_CONTEXT * HOP, (_CONTEXT + 1) * HOP), mode="symmetric")
    blocks = [
        _envelope(signal[first * HOP : (min(first + _FRAMES_AT_ONCE, len(f0)) + 2 * _CONTEXT) * HOP], usual)
        for first in range(0, len(f0), _FRAMES_AT_ONCE)
    ]
    depth, level = np.concatenate(blocks, axis=1)
    # Noise is aperiodic too, so that cue is capped: it needs distinct pulses beside it.
    log_odds = np.minimum(12 * (0.8 - voicing), 2) + 6 * (np.minimum(depth, 1.2) - 0.6)
    log_odds += 10 * np.clip(np.nan_to_num(np.log2(usual / f0)) - 0.4, 0, 0.4)
    loud = level - max(np.percentile(level, 98) - 7, -17)
    sonorant = level - energy + 1.0  # most of the energy lies below 2 kHz
    gate = np.minimum(2 * loud, 4 * sonorant)
    return smoothed(sigmoid(log_odds) * sigmoid(gate), 7).astype(np.float32)


def _envelope(signal: Floats, usual_hz: float) -> Floats:
    """For each frame within the context: how deeply log power swings between pulses, and its level.

    Smoothing over two usual periods flattens modal voice, and leaves slower pulses standing.
    """
    pulses = np.log(smoothed(np.diff(signal, prepend=signal[0]) ** 2, int(2 * RATE / usual_hz) | 1) + 1e-12)
    swings = (pulses - smoothed(pulses, 3 * HOP + 1)) ** 2
    depth = np.sqrt(smoothed(swings.reshape(-1, HOP).mean(axis=1), 3))
    level = np.log(smoothed(signal.reshape(-1, HOP).var(axis=1), 3) + 1e-12)
    return np.stack([depth, level])[:, _CONTEXT:-_CONTEXT]
