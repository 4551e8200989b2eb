import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexicons import Language, Lexicon
from lexicons.graphones.model import END, GraphoneModel
from lexicons.graphones.pairing import paired
from lexicons.graphones.training import train_graphones, with_exceptions
from lexicons.languages import pronouncing

ENGLISH = Language.load("en")
SYLLABLES = {"ca": "K A", "ci": "S I", "ta": "T A", "hi": "I", "xa": "K S A", "si": "S I"}


def toy_word(syllables):
    """The last vowel is stressed."""
    *others, last = " ".join(SYLLABLES[syllable] for syllable in syllables).split()
    return "".join(syllables), (*(phone + "0" * (phone in "AI") for phone in others), last + "1")


TOY = [toy_word(own) for size in (1, 2, 3) for own in itertools.product(SYLLABLES, repeat=size)]


@pytest.fixture(scope="module")
def toy_model():
    return train_graphones([pair for n, pair in enumerate(TOY) if n % 7], order=4, most_ngrams=150)


def test_letters_are_paired_with_their_phones():
    paths = paired([*TOY, ("x", ("E", "K", "S"))])
    spelled = {("".join(c for c, _ in path), sum((own for _, own in path), ())) for path in paths}
    assert spelled == set(TOY)
    assert [("c", ("K",)), ("a", ("A0",)), ("t", ("T",)), ("a", ("A1",))] in paths


def test_a_stored_model_reads_unseen_words_and_remembers_exceptions(toy_model, tmp_path):
    with_exceptions(toy_model, [TOY[0], ("tata", ("S", "I1"))]).save(tmp_path / "toy.npz")
    model = GraphoneModel.load(tmp_path / "toy.npz")
    assert [(word, model.phones(word)) for word, _ in TOY[::7]] == TOY[::7]
    assert model.inventory.exceptions == {"tata": "S I1"}
    assert (model.phones("tata"), model.phones("taz")) == (("S", "I1"), ())


def test_a_pruned_model_is_still_a_distribution(toy_model):
    states = np.arange(len(toy_model.tree.costs))
    assert len(states) <= 155
    _, costs = toy_model._steps(states, END, len(toy_model.inventory.graphones) + 2)
    assert np.exp(-costs).sum(axis=1) == pytest.approx(1, abs=0.2)  # costs are rounded


def test_english_needs_no_extra(monkeypatch):
    monkeypatch.setattr(pronouncing, "has_g2p", lambda: False)
    expected = {
        "of": ["AH1 V"],
        "blorping": ["B L AO1 R P IH0 NG"],
        "café-goer": ["K AE2 F EY1 G OW1 AXR0"],
        "x.a.b": ["EH1 K S EY1 B IY1"],
        "u.'s": ["Y UW1 Z"],
        "th~": ["TH"],
    }
    lexicon = Lexicon.from_words([*expected, "東京", "b2b"], "en")
    assert {e.word.plain: list(map(lexicon.spell, lexicon[e.word.plain])) for e in lexicon} == expected
    assert all(entry.guessed for entry in lexicon)


def test_a_namesake_with_other_phones_does_not_use_the_model():
    assert pronouncing.graphone_model(Language(name="en", phones={"a": ENGLISH.phones["AA"]})) is None


@given(st.text(max_size=20) | st.text("aehqxé'.-~", max_size=12))
def test_any_word_gets_english_phones_or_none(word):
    entries = pronouncing.by_graphones(word, pronouncing.graphone_model(ENGLISH), ENGLISH)
    assert all(entry.phones and {p.base for p in entry.phones} <= ENGLISH.phones.keys() for entry in entries)
    assert entries or not (word.isascii() and word.isalpha() and set("aeiou") & set(word[:2]))
