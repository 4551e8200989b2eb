"""Audiovisual models on synthetic speech, whose "lips" are its own spectrum, a little early or late."""

import numpy as np
import pytest

import bridge
from bridge import Corpus, InputError, Settings
from bridge.acoustic.coupling import ARTICULATORS
from bridge.features.cepstra import mfcc
from bridge.recipes import in_noise

QUICK = Settings(stages=("mono",)).with_video()


@pytest.fixture(scope="module")
def filmed(spoken, tmp_path_factory):
    """A folder of one test and two training speakers, in which the label `lead` is in frames."""
    folder, random = tmp_path_factory.mktemp("filmed"), np.random.default_rng(0)
    for part, speakers in (("train", ("m1", "m2")), ("test", ("m7",))):
        (folder / part).mkdir()
        rows = ["id\tvideo\tvideo_rate\tlead\tspeaker\ttext"]
        for u in (u for u in bridge.read_corpus(spoken / part) if u.speaker in speakers):
            lead = (-4, 4, 0)[len(rows) % 3]
            seen = np.roll(mfcc(u.load(16000), 16000)[:, :5], -lead, axis=0)
            np.save(folder / part / f"{u.id}.npy", seen + random.normal(0, 1, seen.shape))
            (folder / part / f"{u.id}.wav").symlink_to(u.recording.audio.source)
            rows.append(f"{u.id}\t{u.id}.npy\t100\t{lead}\t{u.speaker}\t{u.text}")
        (folder / part / "utterances.tsv").write_text("\n".join(rows))
    (folder / "train/m1-00.npy").unlink()
    return folder


@pytest.fixture(scope="module")
def coupled(spoken, filmed):
    settings = QUICK.with_asynchrony(across="words")
    bridge.train_into(filmed / "train", filmed / "coupled", spoken / "lexicon.txt", settings, jobs=1)
    return filmed / "coupled"


def texts(recognizer, corpus):
    return {lattice.id: lattice.best().text for lattice in recognizer.decode_all(corpus)}


def test_a_coupled_model_finds_which_stream_is_ahead(coupled, filmed, tmp_path):
    for found in bridge.Aligner(coupled, refine=False).align_all(filmed / "test"):
        speech = slice(*(round(100 * time) for time in (found.words[0].start, found.words[-1].end)))
        ahead = np.diff(found.places[speech], axis=1)
        assert abs(ahead).max() <= 2
        assert ahead.mean() == pytest.approx(int(found.utterance.labels["lead"]) / 4, abs=0.6)
    pytest.importorskip("matplotlib")
    picture = bridge.show(
        found.utterance.recording.audio.source.parent / "m7-00.wav",
        asynchrony=coupled,
        out=tmp_path / "a.svg",
    )
    assert "<svg" in picture.read_text()


def test_the_coupling_is_learned_and_stored(coupled):
    coupling = bridge.Model.load(coupled).tying.coupling
    assert not np.allclose(coupling.table, coupling.untrained(len(coupling.table)).table)
    totals = np.exp(coupling.table).reshape(*coupling.table.shape[:-1], 2, -1).sum(axis=-1)
    assert np.allclose(totals, coupling.possible.reshape(*totals.shape[1:], -1).any(axis=-1))
    assert "m1-00\t" in (coupled / "without_video.tsv").read_text()
    assert "m1-00" not in (coupled / "failures.tsv").read_text()


def test_lips_help_in_noise_with_the_weights_that_tuning_finds(coupled, filmed, flat_lm, engine):
    noisy = in_noise(bridge.read_corpus(filmed / "test"), np.random.default_rng(0).normal(size=9999), -10)
    model, beams = bridge.Model.load(coupled), bridge.Beams(lattice_beam=1.0)
    heard = bridge.score(noisy, texts(bridge.Recognizer(model.weighted([1, 0]), flat_lm, beams=beams), noisy))
    tuned = bridge.tune_streams(model, noisy, flat_lm)
    recognizer = bridge.Recognizer(tuned.model, flat_lm, engine=engine, beams=beams)
    assert bridge.score(noisy, texts(recognizer, noisy)).wer == pytest.approx(tuned.wer, abs=0.01)
    assert tuned.wer < heard.wer / 2 and tuned.model.stream_weights[1] >= 0.5
    for weights in ([1], [0, 0], [-1, 2], [1, np.nan]):
        with pytest.raises(InputError, match=r"each stream \(mfcc, lips:5\)"):
            model.weighted(weights)


def test_missing_video_falls_back_to_audio_and_the_wrong_video_fails(
    coupled, filmed, spoken, pbridge, tmp_path
):
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    for path in (filmed / "test").iterdir():
        (corpus / path.name).symlink_to(path)
    (corpus / "m7-00.npy").unlink(), (corpus / "m7-01.npy").unlink()
    np.save(corpus / "m7-01.npy", np.load(filmed / "test/m7-01.npy")[:-60])
    outs, reference = [tmp_path / name for name in "ab"], bridge.read_corpus(corpus)
    for out, weights in zip(outs, ("0.7,0.3", "0,1"), strict=True):
        flags = "--lm", spoken / "flat.arpa", "--stream-weights", weights, "--lattice-beam", 1
        status, printed, _ = pbridge("decode", coupled, corpus, out, *flags)
        assert status == 1 and "4 of 5" in printed and "m7-01: " in printed and "but its sound" in printed
        assert (out / "without_video.tsv").read_text().splitlines()[1].startswith("m7-00\t")
        assert bridge.score(reference, out).utterances["m7-00"].errors == 0
    status, printed, _ = pbridge("vote", *outs, outs[0], "--out", tmp_path / "voted")
    assert status == 1 and "4 of 5" in printed and "but its sound" in printed
    assert (tmp_path / "voted/text").read_text() == (outs[0] / "text").read_text()
    status, printed, _ = pbridge(
        "tune-streams", coupled, corpus, tmp_path / "tuned", "--lm", spoken / "flat.arpa"
    )
    assert status == 1 and "3 of 5" in printed
    assert sum(bridge.Model.load(tmp_path / "tuned").stream_weights) == pytest.approx(1)


def test_speech_without_video_adapts_only_the_ears(coupled, spoken):
    model = bridge.Model.load(coupled)
    adapted = bridge.adapt(model, Corpus(bridge.read_corpus(spoken / "test").utterances[:3]), strict=True)
    pairs = zip(model.acoustic.streams, adapted.acoustic.streams, strict=True)
    assert [np.allclose(old.gmm.means, new.gmm.means) for old, new in pairs] == [False, True]


def test_an_articulatory_model_needs_no_video(filmed, spoken, flat_lm, pbridge, tmp_path):
    (tmp_path / "quick.toml").write_text('stages = ["mono"]')
    flags = "--lexicon", spoken / "lexicon.txt", "--config", tmp_path / "quick.toml", "--slack", 1
    assert pbridge("train", filmed / "train", tmp_path / "m", "--asynchrony", "articulatory", *flags)[0] == 0
    model = bridge.Model.load(tmp_path / "m")
    assert {question.key for question in model.tying.streams[0].questions} == set(ARTICULATORS[1:])
    assert bridge.score(filmed / "test", texts(bridge.Recognizer(model, flat_lm), filmed / "test")).wer < 10
    status, _, refusal = pbridge("train", filmed / "train", tmp_path / "n", *flags)
    assert status == 2 and "needs a second stream" in refusal


def test_what_cannot_be_trained_is_refused(spoken):
    few = Corpus(bridge.read_corpus(spoken / "test").utterances[:2])
    with pytest.raises(InputError, match="no utterance has video"):
        bridge.train(few, spoken / "lexicon.txt", QUICK)
    with pytest.raises(InputError, match="--language"):
        bridge.train(few, None, Settings(stages=("mono",)).with_asynchrony(kind="articulatory"))
