import numpy as np
import pytest

from bridge.corpus.utterance import Utterance
from bridge.features.extraction import FeatureSource, extract
from bridge.features.frames import frame_count
from bridge.features.pitch import pitch_features, track_pitch
from bridge.runtime.executors import Workers

NOISE = np.random.default_rng(0).normal(0, 0.05, 48000)


def harmonics(f0, rate, first=1):
    """A synthetic voice with that F0 at each sample."""
    phase = 2 * np.pi * np.cumsum(f0) / rate
    return 0.1 * sum(np.sin(k * phase) / k for k in range(first, int(1900 / f0.max()) + 1))


@pytest.mark.parametrize("rate", [4000, 8000, 16000, 22050, 48000])
@pytest.mark.parametrize("low", [60, 110, 220, 360])
def test_a_glide_is_followed_at_any_rate(rate, low):
    f0 = np.geomspace(low, 1.5 * low, rate)
    found = track_pitch(harmonics(f0, rate) + NOISE[:rate] / 5, rate).f0
    hop = rate // 100
    assert len(found) == frame_count(rate, rate)
    np.testing.assert_allclose(found[3:-3], f0[hop // 2 :: hop][3 : len(found) - 3], rtol=0.015)


def test_a_missing_fundamental_is_found():
    f0 = track_pitch(harmonics(np.full(8000, 100.0), 8000, first=3), 8000).f0
    np.testing.assert_allclose(f0[3:-3], 100, rtol=0.01)


def test_noise_between_voices_is_unvoiced_and_the_front_end_bridges_it():
    low, high = (harmonics(np.full(8000, hz), 16000) for hz in (100.0, 150.0))
    samples = np.concatenate([low, NOISE[:8000], high])
    f0, voicing, energy = track_pitch(samples, 16000)
    assert np.isnan(f0[53:97]).all() and np.isfinite(f0[2:48]).all() and np.isfinite(f0[102:-2]).all()
    assert voicing[53:97].max() < 0.6 < voicing[2:48].min()
    assert energy[55:95].mean() == pytest.approx(np.log(0.05**2), abs=0.1)
    features = pitch_features(samples, 16000)
    assert features.dtype == np.float32 and features.shape == (150, 3)
    np.testing.assert_allclose(np.exp(features[[20, 75, 130], 0]), [100, 122.5, 150], rtol=0.03)


@pytest.mark.parametrize("samples", [np.zeros(8000), np.full(8000, 0.3), NOISE, NOISE[:80], NOISE[:0]])
def test_audio_without_a_voice_has_no_f0_and_finite_features(samples):
    assert np.isnan(track_pitch(samples, 16000).f0).all()
    features = pitch_features(samples, 16000)
    assert features.shape == (frame_count(len(samples), 16000), 3) and np.isfinite(features).all()


def test_an_unvoiced_utterance_leaves_its_speakers_f0_alone():
    voiced = Utterance.from_samples(harmonics(np.geomspace(220, 300, 16000), 16000), 16000)
    silent = Utterance.from_samples(np.zeros(32000), 16000)
    (alone, both), _ = extract(
        [[voiced], [voiced, silent]], [FeatureSource("pitch", "variance")], 16000, Workers()
    )
    first, second = both.split(both.streams[0])
    np.testing.assert_allclose(first[:, 0], alone.streams[0][:, 0], atol=1e-4)
    assert not second[:, 0].any()
    assert second[:, 2].max() < first[:, 2].min()  # silence is measured, and stays quiet
