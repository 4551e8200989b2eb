"""Training on synthetic speech."""

import logging
from dataclasses import replace

import numpy as np
import pytest

import bridge
from bridge import Settings, StreamSettings
from bridge.demo.synthesis import speak
from bridge.training.transcripts import spelled_out
from lexicons import Lexicon

pytestmark = pytest.mark.usefixtures("half_stages")


def word_error(model, spoken, lm):
    lattices = bridge.Recognizer(model, lm).decode_all(spoken / "test")
    return bridge.score(spoken / "test", {lattice.id: lattice.best().text for lattice in lattices}).wer


def test_the_default_is_an_adaptive_model_with_trained_transitions(model, spoken, flat_lm):
    acoustic = model.acoustic
    assert acoustic.is_adaptive
    assert len(acoustic.tying.streams[0].splits) > 0
    np.testing.assert_allclose(np.exp(acoustic.transitions).sum(axis=1), 1)
    bases = np.array(acoustic.tying.root_bases)[acoustic.tying.durations.leaf_roots]
    frames = {base: (1 / np.exp(acoustic.transitions[bases == base, 1])).mean() for base in ("AY", "AH")}
    assert frames["AY"] > 1.3 * frames["AH"]
    assert word_error(model, spoken, flat_lm) < 5


def test_the_model_does_not_depend_on_jobs_or_order(spoken, tmp_path, monkeypatch):
    monkeypatch.setattr("bridge.training.shards.SHARD_SECONDS", (15, 15))
    utterances = bridge.read_corpus(spoken / "train").utterances[::3]
    for jobs in (1, 3):
        bridge.train(utterances[:: 2 - jobs], spoken / "lexicon.txt", jobs=jobs).save(tmp_path / str(jobs))
    assert (tmp_path / "1/model.npz").read_bytes() == (tmp_path / "3/model.npz").read_bytes()


@pytest.mark.parametrize(
    "settings",
    [
        Settings(method="baum-welch", speeds=(), stages=("mono", "tri")),
        Settings(left_context=2, right_context=2, stages=("mono", "tri")),
        Settings(left_context=1, right_context=0, states=4, skips=True, schemes=(), stages=("mono", "sat")),
        Settings(stages=("mono",), sampling_rate=8000),
        Settings(speeds=()).with_features("plp"),
    ],
)
def test_other_settings_recognise_too(spoken, flat_lm, settings):
    assert word_error(bridge.train(spoken / "train", spoken / "lexicon.txt", settings), spoken, flat_lm) < 15


def test_each_stream_has_its_own_tree(spoken, flat_lm, tmp_path):
    second = StreamSettings(features="plp", weight=0.3, tags=(), leaves=90, transform=False)
    bridge.train(
        spoken / "train", spoken / "lexicon.txt", Settings(streams=(StreamSettings(), second), speeds=())
    ).save(tmp_path)
    model = bridge.Model.load(tmp_path)
    trees = model.acoustic.tying.streams
    assert trees[1].leaves == 90 != trees[0].leaves
    assert {question.key for question in trees[1].questions} == {"base"}
    assert [bool(stream.unadapted) for stream in model.acoustic.streams] == [True, False]
    assert word_error(model, spoken, flat_lm) < 10


def test_without_a_lexicon_letters_are_phones_and_new_words_are_spelled(spoken, flat_lm):
    model = bridge.train(spoken / "train", settings=Settings(speeds=()))
    assert word_error(model, spoken, flat_lm) < 15
    alignment = bridge.Aligner(model).align(
        bridge.Utterance.from_samples(speak("fine", "en-us"), 16000, "Fine!")
    )
    assert [phone.label for phone in alignment.phones] == list("fine")


def test_one_file_is_enough_and_none_is_explained(spoken, caplog):
    one = bridge.read_corpus(spoken / "train").utterances[0]
    with caplog.at_level(logging.WARNING):
        model = bridge.train(one, spoken / "lexicon.txt")
    assert "No transcript uses these phones" in caplog.text
    assert [word.label for word in bridge.Aligner(model).align(one).words] == one.text.split()
    with pytest.raises(bridge.InputError, match="not in the lexicon: xyzzy"):
        bridge.train(
            bridge.Utterance.from_samples(np.zeros(8000), 16000, "xyzzy"),
            spoken / "lexicon.txt",
            Settings(guess=False),
        )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("left_contxt = 2", "did you mean `left_context`"),
        ("leaves = 200", r"under \[\[streams\]\]"),
        ("states = 0", r"\$.states"),
        ('stages = ["sat"]', "must begin with mono"),
        ('[[streams]]\nfeatures = "mfc"', "mfcc, pitch, plp"),
        ("\nstates 3", "line 2"),
    ],
)
def test_bad_settings_are_refused_with_the_cure(tmp_path, text, message):
    (tmp_path / "train.toml").write_text(text)
    with pytest.raises(bridge.InputError, match=f"train.toml: .*{message}"):
        bridge.Settings.read(tmp_path / "train.toml")


def test_noises_and_numerals_cost_no_utterance(spoken):
    first, *rest = bridge.read_corpus(spoken / "test")
    lexicon = Lexicon.read(spoken / "lexicon.txt")
    corpus = spelled_out(bridge.Corpus([replace(first, text="[clears throat] Call 92, qx"), *rest]), lexicon)
    assert corpus.utterances == [replace(first, text="Call nine two qx"), *rest]
