import numpy as np
import pytest
import scipy.linalg

from bridge import Utterance
from bridge.features.cepstra import mfcc, plp
from bridge.features.extraction import FeatureSource, extract
from bridge.features.filterbank import band_edges, hertz, mel_energies
from bridge.features.lda import LdaStatistics
from bridge.features.projection import Projection
from bridge.runtime.executors import Workers

NOISE = np.convolve(np.random.default_rng(0).normal(0, 0.1, 48_077), [1, 0.5], "same").astype(np.float32)


@pytest.mark.parametrize("rate", [8000, 16000])
def test_mfccs_match_lhotses_kaldi_compatible_ones(rate):
    import lhotse

    config = lhotse.MfccConfig(sampling_rate=rate, high_freq=0, num_filters=23, num_ceps=13)
    expected = lhotse.Mfcc(config).extract(NOISE * 32768, rate)
    np.testing.assert_allclose(mfcc(NOISE, rate), expected, atol=0.15)  # ours are dithered


def test_plp_is_the_cepstrum_of_the_all_pole_fit():
    square = hertz(band_edges(16000)[1:-1]) ** 2
    weights = (square / (square + 1.6e5)) ** 2 * (square + 1.44e6) / (square + 9.61e6)
    bands = np.pad((mel_energies(NOISE, 16000)[7] * weights) ** (1 / 3), 1, mode="edge")
    lags = np.fft.ifft(np.concatenate([bands, bands[-2:0:-1]])).real[:13]
    predictor = scipy.linalg.solve_toeplitz(lags[:-1], lags[1:])
    spectrum = (lags[0] - predictor @ lags[1:]) / abs(np.fft.fft([1, *-predictor], 4096)) ** 2
    expected = np.fft.ifft(np.log(spectrum)).real[:13] * (1 + 11 * np.sin(np.pi * np.arange(13) / 22))
    np.testing.assert_allclose(plp(NOISE, 16000)[7], expected, atol=1e-4)


@pytest.mark.parametrize("front_end", [mfcc, plp])
@pytest.mark.parametrize(("samples", "frames"), [(80, 1), (239, 1), (240, 2), (16000, 100)])
def test_silence_and_tiny_files_give_finite_frames(front_end, samples, frames):
    features = front_end(np.zeros(samples, np.float32), 16000)
    assert features.shape == (frames, 13)
    assert np.isfinite(features).all()


def test_deltas_are_slopes_and_do_not_cross_utterances():
    time = np.arange(20, dtype=np.float32)
    frames = np.concatenate([time**2, np.full(5, 7, np.float32)])[:, None]
    projected = Projection.deltas(1)(frames, np.array([0, 20, 25]))
    np.testing.assert_allclose(
        projected[4:16], np.column_stack([time**2, 2 * time, 2 + 0 * time])[4:16], atol=1e-3
    )
    np.testing.assert_allclose(projected[20:], [[7, 0, 0]] * 5, atol=1e-5)


def test_lda_finds_the_direction_that_separates_classes():
    random = np.random.default_rng(1)
    labels, mixing = random.integers(2, size=4000), random.normal(size=(3, 3))
    hidden = random.normal(size=(4000, 3)) + np.outer(labels, [0, 4, 0])
    features = (hidden @ mixing).astype(np.float32)
    halves = [LdaStatistics.of(features[part], labels[part], 2) for part in (slice(1000), slice(1000, None))]
    projected = features @ (halves[0] + halves[1]).estimate(1)[0]
    assert abs(np.corrcoef(projected, hidden[:, 1])[0, 1]) > 0.995
    assert projected[labels == 0].std() == pytest.approx(1, abs=0.05)


def test_normalisation_pools_a_speaker_and_ignores_gain():
    def features(gain):
        speaker = [
            Utterance.from_samples(gain * part, 16000) for part in (NOISE[:16000], 0.2 * NOISE[16000:])
        ]
        (speech,), _ = extract([speaker], [FeatureSource("mfcc", "variance")], 16000, Workers())
        return speech.streams[0]

    np.testing.assert_allclose(
        [features(1).mean(axis=0), features(1).std(axis=0)], [[0] * 13, [1] * 13], atol=1e-3
    )
    assert features(1)[:100, 0].mean() > 1
    np.testing.assert_allclose(features(1), features(2), atol=0.1)
