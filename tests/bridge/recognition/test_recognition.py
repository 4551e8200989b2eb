"""Decoding and alignment of synthetic speech."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import scipy.signal

import bridge
from bridge import Utterance
from bridge.demo.synthesis import speak
from bridge.recognition import passes
from lexicons import Entry, Lexicon, NgramModel, Phone, Word

STORED = Path(__file__).parent / "stored"


def noisy(samples):
    return 0.5 * samples + np.random.default_rng(0).normal(0, 0.002, len(samples))


def test_words_are_timed_where_they_were_put(model, flat_lm, engine):
    samples, spans = np.zeros(4800), []
    for word in ("nine", "nine", "nine"):
        sound = speak(word, "en-us+m2")
        loud = np.flatnonzero(abs(sound) > 0.02)
        spans.append((len(samples) + loud[[0, -1]]) / 16000)
        samples = np.concatenate([samples, sound, np.zeros(4800)])
    utterance = Utterance.from_samples(noisy(samples), 16000, "Nine, nine NINE.")
    alignment = bridge.Aligner(model, engine=engine).align(utterance)
    assert [word.label for word in alignment.words] == ["Nine,", "nine", "NINE."]
    assert [phone.label for phone in alignment.phones] == ["N", "AY1", "N"] * 3
    assert [word.end for word in alignment.words] == [phone.end for phone in alignment.phones[2::3]]
    best = bridge.Recognizer(model, flat_lm, engine=engine).decode(utterance).best()
    assert best.words == ["nine"] * 3
    assert all(0.5 < word.confidence <= 1 for word in best.intervals)
    for words in (alignment.words, best.intervals):
        np.testing.assert_allclose([(word.start, word.end) for word in words], spans, atol=0.06)


def test_results_do_not_depend_on_batch_order_or_jobs(model, spoken, flat_lm, engine, monkeypatch):
    utterances = bridge.read_corpus(spoken / "test").utterances
    lone = Utterance.from_samples(utterances[0].load(16000)[:3200], 16000, "", id="lone")

    def run(corpus, jobs):
        lattices = bridge.Recognizer(model, flat_lm, engine=engine, jobs=jobs).decode_all(corpus)
        alignments = bridge.Aligner(model, engine=engine, jobs=jobs).align_all(corpus)
        return {x.id: list(x) for x in lattices}, {x.utterance.id: x.phones for x in alignments}

    together = run([*utterances, lone], 1)
    assert [results["lone"] for results in run(lone, 1)] == [results["lone"] for results in together]
    monkeypatch.setattr(passes, "BATCH_SECONDS", 0.1)
    assert run([lone, *reversed(utterances)], 3) == together


def test_adaptation_fits_a_speaker_without_being_asked(model, spoken):
    def muffled(u):
        samples = scipy.signal.lfilter([0.3], [1, -0.7], u.load(16000))
        return replace(Utterance.from_samples(samples, 14500, u.text, u.id), speaker=u.speaker)

    def fit(model):
        corpus = map(muffled, bridge.read_corpus(spoken / "test"))
        return np.mean([alignment.log_likelihood for alignment in bridge.Aligner(model).align_all(corpus)])

    streams = tuple(replace(s, gmm=s.unadapted, unadapted=None) for s in model.acoustic.streams)
    assert fit(model) > fit(replace(model, acoustic=replace(model.acoustic, streams=streams))) + 2


def test_audio_too_short_for_the_grammar_is_flagged_partial(model, flat_lm, engine):
    lattice = bridge.Recognizer(model, flat_lm, engine=engine).decode(
        Utterance.from_samples(np.zeros(320), 16000)
    )
    assert (lattice.partial, lattice.best().words, lattice.times[-1]) == (True, [], 0.02)


def test_another_lexicon_may_bring_unseen_stress_and_tagged_words(model, spoken):
    word = Word("nine").tagged(prominent="1")
    lexicon = Lexicon(
        [
            Entry(word, tuple(map(Phone.parse, ["N", "AY2", "N"]))),
            *Lexicon.read(spoken / "lexicon.txt")["two"],
        ]
    )
    utterance = Utterance.from_samples(noisy(np.pad(speak("two nine", "en-us+m2"), 3000)), 16000)
    best = (
        bridge.Recognizer(model, NgramModel.flat(["two", "nine"]), lexicon=lexicon).decode(utterance).best()
    )
    assert (best.words, best.tagged_words[1]) == (["two", "nine"], word)


def test_a_saved_model_decodes_exactly_as_it_did(model, spoken, flat_lm, tmp_path):
    first = bridge.read_corpus(spoken / "test").utterances[0]
    before, after = (bridge.Recognizer(m, flat_lm).decode(first) for m in (model, spoken / "model"))
    assert list(before) == list(after)
    (tmp_path / "model.npz").write_bytes((spoken / "model/model.npz").read_bytes()[:-50])
    with pytest.raises(bridge.InputError, match="damaged"):
        bridge.Model.load(tmp_path)


def test_format_1_still_opens(flat_lm):
    """Never regenerate these files: a new format gets new ones beside them."""
    utterance = Utterance.from_samples(noisy(np.pad(speak("call two nine", "en-us+m2"), 3000)), 16000)
    assert bridge.Recognizer(STORED / "model-1.npz", flat_lm).decode(utterance).best().text == "call two nine"
    assert bridge.Lattice.load(STORED / "lattice-1.npz").best().text == "call two nine"
