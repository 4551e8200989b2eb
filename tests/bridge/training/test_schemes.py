"""Every scheme and kind of silence through the one trainer, decoder and aligner, on synthetic speech."""

from dataclasses import replace

import numpy as np
import pytest

import bridge
from bridge import Settings, Utterance
from bridge.demo.synthesis import WORDS, speak
from lexicons import Grammar, Lexicon, schemes
from lexicons.plugins import plugin_names
from tests.sampling import sampled

pytestmark = pytest.mark.usefixtures("half_stages")
QUICK = Settings(stages=("mono", "tri"), speeds=())


def noisy(samples):
    return 0.5 * np.pad(samples, 3000) + np.random.default_rng(0).normal(0, 0.002, len(samples) + 6000)


def word_error(model, spoken, **options):
    lattices = bridge.Recognizer(model, Grammar.from_words(WORDS, repeat=True), **options).decode_all(
        spoken / "test"
    )
    return bridge.score(spoken / "test", {lattice.id: lattice.best().text for lattice in lattices}).wer


@pytest.mark.parametrize("scheme", sampled(plugin_names("schemes"), 2))
def test_each_scheme_trains_is_stored_decodes_and_aligns(spoken, tmp_path, scheme):
    settings = QUICK.with_schemes("bpe:size=40" if scheme == "bpe" else scheme)
    bridge.train(spoken / "train", spoken / "lexicon.txt", settings).save(tmp_path)
    model = bridge.Model.load(tmp_path)
    assert word_error(model, spoken) < 15
    assert set(model.lexicon_for(spoken / "lexicon.txt").phones) == set(model.lexicon.phones)
    alignment = bridge.Aligner(model).align(
        Utterance.from_samples(noisy(speak("seven two", "en-us+m2")), 16000, "seven two")
    )
    assert len(alignment.syllables) == (0 if scheme == "bpe" else 3)
    assert " ".join(s.label for s in alignment.syllables) in ("", " ".join(p.label for p in alignment.phones))


def test_a_unit_has_states_for_each_of_its_phones(spoken):
    model = bridge.train(spoken / "train", spoken / "lexicon.txt", QUICK.with_schemes("syllable-units"))
    assert model.acoustic.tying.topologies["{S_IH1_K_S}"].states == 12


def test_phrase_final_words_are_learned_and_recognised_without_labels(spoken, flat_lm):
    model = bridge.train(spoken / "train", schemes.final_rhyme(Lexicon.read(spoken / "lexicon.txt")))
    said = [x.best().tagged_words for x in bridge.Recognizer(model, flat_lm).decode_all(spoken / "test")]
    last, others = [words[-1] for words in said], [word for words in said for word in words[:-1]]
    shares = [np.mean([bool(word.tag("final")) for word in words]) for words in (others, last)]
    assert shares[0] < 0.1 < 0.3 < shares[1]


def test_a_speaking_mode_in_the_transcripts_is_recognised(spoken, flat_lm):
    def styled(corpus):
        for n, u in enumerate(bridge.read_corpus(corpus)):
            text = " ".join(word + "[mode=hyper]" * (n % 2) for word in u.text.split())
            samples = speak(u.text, f"en-us+{'whisper' if n % 2 else u.speaker}")
            yield replace(Utterance.from_samples(noisy(samples), 16000, text, u.id), speaker=u.speaker)

    model = bridge.train(
        list(styled(spoken / "train")), spoken / "lexicon.txt", QUICK.with_schemes("speaking-mode")
    )
    lattices = bridge.Recognizer(model, flat_lm).decode_all(list(styled(spoken / "test")))
    assert [{w.tag("mode") for w in x.best().tagged_words} for x in lattices] == [{None}, {"hyper"}] * 5


@pytest.mark.parametrize("silence", ["learned", "multipath"])
def test_other_silences_train_and_decode(model, spoken, engine, silence):
    assert word_error(model, spoken, silence=silence, engine=engine) < 5
    assert (
        word_error(
            bridge.train(spoken / "train", spoken / "lexicon.txt", QUICK.changed(silence=silence)), spoken
        )
        < 15
    )


def test_training_learns_where_pauses_fall(model):
    after = {word: model.lexicon[word][0].pauses.after for word in ("call", "please")}
    assert after["call"] < 0.5 < 0.8 < after["please"]


def test_multipath_silence_takes_a_pause_between_syllables(model):
    whole = Utterance.from_samples(noisy(speak("zero", "en-us+m2", 130)), 16000, "zero")
    cut = round(16000 * bridge.Aligner(model).align(whole).syllables[1].start)
    samples = np.insert(whole.load(16000), cut, noisy(np.zeros(0)))
    first, second = (
        bridge.Aligner(model, silence="multipath", strict=True)
        .align(Utterance.from_samples(samples, 16000, "zero"))
        .syllables
    )
    assert (first.end, second.start) == pytest.approx((cut / 16000, (cut + 6000) / 16000), abs=0.05)


def test_unknown_words_are_guessed_and_listed(pbridge, model, spoken, tmp_path):
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus/a.wav").write_bytes((spoken / "test/m7/m7-00.wav").read_bytes())
    (tmp_path / "corpus/a.txt").write_text("Fine, " + (spoken / "test/m7/m7-00.txt").read_text())
    assert pbridge("align", spoken / "model", tmp_path / "corpus", tmp_path / "out", "--strict")[0] == 0
    assert (tmp_path / "out/guessed.txt").read_text().startswith("fine F[word_position=initial] AY1")
    assert pbridge("align", spoken / "model", tmp_path / "corpus", tmp_path / "strict", "--no-guess")[0] == 1


def test_a_language_alone_is_enough_and_a_model_gives_a_lang_directory(pbridge, spoken, tmp_path):
    (tmp_path / "quick.toml").write_text(
        'stages = ["mono", "tri"]\nspeeds = []\n[silence]\nprobability = 0.3\n'
    )
    options = ["--language", "en", "--scheme", "stress", "--config", tmp_path / "quick.toml"]
    assert pbridge("train", spoken / "train", tmp_path / "model", *options)[0] == 0
    assert word_error(tmp_path / "model", spoken) < 15
    assert pbridge("lang", tmp_path / "model", tmp_path / "lang", "--silence", "learned")[0] == 0
    assert Lexicon.read(tmp_path / "lang").entries == bridge.Model.load(tmp_path / "model").lexicon.entries
