"""The rule and the trained labeller, on synthetic tones whose alignments are known."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from bridge import Alignment, Failure, InputError, Utterance
from bridge.corpus.labels import Interval
from bridge.prosody.fitting import fit_labeller
from bridge.prosody.labeller import LABELLER_FILE, Labeller
from bridge.prosody.measuring import measure_alignments
from bridge.prosody.wavelets import maximum_lines, scales_around, transform
from lexicons.archives import open_archive, save_archive
from lexicons.lookup import phrase_ends
from lexicons.prosody import LabelledWord, WordProsody

RATE = 8000
STORED = Path(__file__).parent / "stored/prosody-1.npz"


def hummed(text, accents=(), pauses=(), hz=120, id="hum"):
    """A hump of sound for each word. An accented one is higher, louder and longer."""
    parts, words = [np.zeros(RATE // 5)], []
    for number, token in enumerate(text.split()):
        accent, start = number in accents, sum(map(len, parts)) / RATE
        hump = np.sin(np.linspace(0, np.pi, RATE * (35 if accent else 20) // 100))
        phase = 2 * np.pi * np.cumsum(hz * (1 + (0.5 if accent else 0.02) * hump)) / RATE
        parts.append((0.05 + (0.3 if accent else 0.02) * hump) * (np.sin(phase) + np.sin(2 * phase) / 2))
        words.append(Interval(token, start, start + len(hump) / RATE))
        parts.append(np.zeros(RATE * 4 // 10 * (number in pauses)))
    utterance = Utterance.from_samples(np.concatenate([*parts, parts[0]]), RATE, text, id)
    phones = [word._replace(label="M") for word in words]
    return Alignment(utterance, words, [], phones, 0.0, [], np.zeros(0, int))


def changed(alignment, **changes):
    return replace(alignment, utterance=replace(alignment.utterance, **changes))


def words_of(alignment, labeller=None):
    (result,) = (labeller or Labeller()).label([alignment], jobs=1)
    return result.words


def trained(sentences, label, more=()):
    """On random strings of three words, whose labels are a function of the word."""
    random, alignments = np.random.default_rng(0), []
    for number in range(sentences):
        tokens = random.choice(["la", "di", "da"], 12)
        alignment = hummed(" ".join(tokens), set(random.integers(12, size=3)), id=f"s{number}")
        alignments.append(changed(alignment, prosody=tuple(map(label, tokens))))
    return fit_labeller([x for speaker in measure_alignments(alignments, 1) for x in speaker], more)


def test_lines_find_bumps_and_rank_them_by_height():
    frames, scales = np.arange(400), scales_around(30, -2, 1)
    signal = sum(height * np.exp(-(((frames - at) / 12) ** 2)) for at, height in [(100, 1), (290, 2)])
    lines = maximum_lines(transform(signal, scales), scales)
    found = lines.strongest(np.array([50, 240, 500]), np.array([150, 340, 600]))
    assert found.frames.tolist() == [100, 290, 550]
    assert found.strengths / found.strengths[0] == pytest.approx([1, 2, 0], abs=0.01)


def test_the_rule_finds_accents_and_a_pause():
    words = words_of(hummed("a b c d e f g h", accents={2, 5}, pauses={3}))
    assert [word.prominence for word in words] == [0, 0, 2, 0, 0, 2, 0, 0]
    assert np.argsort([word.boundary_probabilities[0] for word in words])[:2].tolist() == [7, 3]
    assert words[7].boundary == 2 and words[3].boundary > 0 == words[1].boundary
    assert [word.pause for word in words] == [0, 0, 0, 0.4, 0, 0, 0, 0.2]
    assert words[0].f0 == pytest.approx(121.5, abs=1.5) and words[2].f0_z > 1 > 0 > words[0].f0_z
    assert words[2].lengthening == pytest.approx(0.35 / (1.9 / 8), abs=0.01)
    assert all(sum(word.boundary_probabilities) == pytest.approx(1) for word in words)


def test_punctuation_makes_a_boundary_likelier():
    assert phrase_ends('. Well, "no!" she said — twice') == [1, 1, 0, 1, 0]
    plain, marked = (words_of(hummed(text))[1] for text in ("a b c d", "a b, c d"))
    assert marked.boundary_probabilities[2] > plain.boundary_probabilities[2]


def test_a_long_utterance_is_labelled_evenly_across_its_blocks():
    accents = range(2, 250, 5)
    words = words_of(hummed("la " * 250, accents))
    assert [number for number, word in enumerate(words) if word.prominence] == list(accents)


def test_f0_is_normalised_for_each_speaker_in_any_order():
    voices = {"a": ("low", 100), "b": ("high", 200), "c": ("low", 130), "d": ("high", 260)}
    hums = [changed(hummed("a b", hz=hz, id=id), speaker=speaker) for id, (speaker, hz) in voices.items()]
    results = list(Labeller().label([*hums, Failure("e", "lost")], jobs=1))
    assert results == list(Labeller().label([Failure("e", "lost"), *hums[::-1]], jobs=2))
    found = {x.alignment.utterance.id: x.words[0].f0_z for x in results[1:]}
    assert found == pytest.approx({"a": -1, "b": -1, "c": 1, "d": 1}, abs=0.05)


@pytest.mark.parametrize("text", ["a b c", "a", ""])
@pytest.mark.parametrize("noise", [0, 0.1])
def test_audio_without_a_voice_gives_finite_labels_and_no_f0(text, noise):
    alignment = hummed(text)
    samples = np.random.default_rng(0).normal(0, noise, round(alignment.utterance.duration * RATE))
    alignment = replace(alignment, utterance=Utterance.from_samples(samples, RATE, text))
    words = words_of(alignment, Labeller.load(STORED))
    assert [(word.word, word.f0, word.f0_z) for word in words] == [(x, None, None) for x in text.split()]
    assert all(
        np.isfinite([*w.boundary_probabilities, *w.prominence_probabilities, *w[-4:]]).all() for w in words
    )


def test_training_overrules_the_rule_and_leaves_an_unlabelled_kind_to_it(tmp_path):
    trained(60, lambda token: WordProsody(None, 2 * (token == "di"))).save(tmp_path)
    alignment = hummed("la di da la di la", accents={2})
    learned, by_rule = words_of(alignment, Labeller.load(tmp_path)), words_of(alignment)
    assert [word.prominence for word in by_rule] == [0, 0, 2, 0, 0, 0]
    assert [word.prominence for word in learned] == [0, 2, 0, 0, 2, 0]
    assert [word.boundary_probabilities for word in learned] == [w.boundary_probabilities for w in by_rule]


def test_labelled_text_teaches_words_that_the_audio_lacks():
    more = [LabelledWord("Ho!", WordProsody(0, 2)), LabelledWord("hum", WordProsody(0, 0))] * 200
    labeller = trained(60, lambda token: WordProsody(0, 2 * (token == "di")), more)
    assert [word.prominence for word in words_of(hummed("hum ho hum hum"), labeller)] == [0, 2, 0, 0]


def test_one_labelled_sentence_barely_moves_the_rule():
    labeller = trained(1, lambda token: WordProsody(0, int(token == "di")))
    words = words_of(hummed("la di da la di la", accents={2}), labeller)
    assert [bool(word.prominence) for word in words] == [False, False, True, False, False, False]


def test_a_labeller_of_version_1_opens_whole():
    words = words_of(hummed("la di da la", accents={2}), Labeller.load(STORED))
    strong = [(word.boundary_probabilities[2], word.prominence_probabilities[2]) for word in words]
    np.testing.assert_allclose(strong, [[0.064, 0.0], [0.008, 0.998], [0.99, 0.025], [0.393, 0.0]], atol=0.01)


def test_a_damaged_labeller_is_refused(tmp_path):
    with open_archive(STORED, "prosody labeller", 1) as (content, arrays):
        damaged = {**arrays, "boundary.leaves": arrays["boundary.leaves"][:, 1:]}
    save_archive(tmp_path / LABELLER_FILE, "prosody labeller", 1, content, damaged)
    with pytest.raises(InputError, match="damaged"):
        Labeller.load(tmp_path)
