import numpy as np
import pytest

from bridge.features import creak
from bridge.features.creak import THRESHOLD, creak_scores
from bridge.features.frames import frame_count

RATE = 16000
NOISE = np.random.default_rng(0).normal(0, 0.05, RATE)


def vowel(hz, jitter=0.005):
    """A second of synthetic voice: pulses that ring at two formants."""
    times = np.cumsum(np.random.default_rng(1).lognormal(-np.log(hz), jitter, 2 * hz))
    pulses, t = np.zeros(RATE), np.arange(400) / RATE
    pulses[(times[times < 1] * RATE).astype(int)] = 0.1
    ring = np.exp(-300 * t) * (np.sin(2 * np.pi * 600 * t) + 0.5 * np.sin(2 * np.pi * 1300 * t))
    return np.convolve(pulses, ring)[:RATE] + NOISE / 200


@pytest.mark.parametrize("modal", [90, 130, 220])
@pytest.mark.parametrize("creaky", [(55, 0.25), (40, 0.005)], ids=["irregular", "slow"])
def test_creak_is_told_from_modal_voice(modal, creaky):
    scores = creak_scores(np.concatenate([vowel(modal), vowel(*creaky), vowel(modal)]), RATE)
    assert scores[5:90].max() < THRESHOLD and scores[210:-5].max() < THRESHOLD
    # Some jittered periods come near those of the lowest modal voice.
    assert np.mean(scores[105:195] > THRESHOLD) > (0.8 if modal > 100 else 0.6)


@pytest.mark.parametrize("samples", [np.zeros(RATE), NOISE, NOISE[:80], NOISE[:0]])
def test_silence_and_noise_are_not_creak(samples):
    scores = creak_scores(samples, RATE)
    assert len(scores) == frame_count(len(samples), RATE)
    assert ((scores >= 0) & (scores < THRESHOLD)).all()


def test_blocks_leave_no_seams(monkeypatch):
    samples = np.concatenate([vowel(120), vowel(55, 0.25)])
    whole = creak_scores(samples, RATE)
    monkeypatch.setattr(creak, "_FRAMES_AT_ONCE", 30)
    np.testing.assert_allclose(creak_scores(samples, RATE), whole, atol=1e-5)
