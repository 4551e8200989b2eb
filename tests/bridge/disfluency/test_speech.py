"""The scheme `disfluency` on synthetic speech."""

import re

import numpy as np
import pytest

import bridge
from bridge.demo.synthesis import DICTIONARY, speak
from lexicons import Grammar, Lexicon, schemes

WORDS = ["seven", "two", "one", "five", "uh", "um"]
SOUNDS = {"SE[VEN]": "seh", "sev-": "sevv", "fi-": "fie"}


@pytest.fixture
def lexicon(tmp_path):
    (tmp_path / "lexicon.txt").write_text(DICTIONARY + "to T UW1\ntongue T AH1 NG\n")
    return Lexicon.read(tmp_path / "lexicon.txt")


def said(text, pauses=3000, speed=160):
    samples = 0.5 * np.pad(speak(" ".join(SOUNDS.get(w, w) for w in text.split()), "en-us+m2", speed), pauses)
    samples += np.random.default_rng(0).normal(0, 0.002, len(samples))
    return bridge.Utterance.from_samples(samples, 16000, text, text.replace(" ", "_"))


def test_a_hyphenated_fragment_begins_words_of_the_dictionary(lexicon):
    made = schemes.disfluency(lexicon.with_counts({"Sev-": 1, "to-": 1, "kw-": 1, "two--": 1, "-": 1}))
    assert made.spell(made["sev-"][0]) == "S EH1 V"
    assert {made.spell(entry) for entry in made["to-"]} == {"T", "T AH1", "T UW1"}
    assert "K W" in map(made.spell, made["kw-"])
    assert made["two--"] == made["two"]


def test_filled_pauses_are_recognised_and_fragments_aligned(lexicon):
    random = np.random.default_rng(0)
    texts = [" ".join(random.permutation([*WORDS, "sev-"])[: random.integers(2, 6)]) for _ in range(60)]
    corpus = [
        said(text, random.integers(1500, 5000, 2), int(random.integers(130, 200)))
        for text in dict.fromkeys(texts)
    ]
    settings = bridge.Settings(stages=("mono",), speeds=()).with_schemes("disfluency")
    model = bridge.train(corpus, lexicon, settings, jobs=1)

    recognizer = bridge.Recognizer(model, Grammar.from_words(WORDS, repeat=True))
    for text in ("one um five uh two", "uh seven um one"):
        assert recognizer.decode(said(text)).best().text == text

    text = "two SE[VEN] uh sev- um fi- seven"  # two of the fragments are new since training
    alignment = bridge.Aligner(model, strict=True).align(said(text))
    assert [word.label for word in alignment.words] == text.split()
    phones = " ".join(phone.label for phone in alignment.phones)
    assert re.fullmatch("T UW1 S EH1 (V )?PV S EH1 V PV PN F AY. S EH1 V AH0 N", phones)
