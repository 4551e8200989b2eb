"""Transcripts as people write them, long recordings, and boundaries between frames."""

import contextlib
import csv
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from praatio import textgrid

import bridge
from bridge import Utterance
from bridge.corpus import pieces
from bridge.demo.synthesis import WORDS, speak
from bridge.recipes import degraded, timit
from bridge.recognition import anchoring, refining
from bridge.runtime.builtin import model_folder
from lexicons.lookup import tokenize

SAID = ["call", "seven", "four", "please", "nine", "two", "zero", "five"]


@cache
def sound_of(word):
    return speak(word, "en-us+m2")


def joined(words, gap=0.12):
    """Synthetic words one by one, and where each of them is loud."""
    parts, spans = [np.zeros(4800)], []
    for word in words:
        sound = sound_of(word)
        spans.append((sum(map(len, parts)) + np.flatnonzero(abs(sound) > 0.02)[[0, -1]]) / 16000)
        parts += [sound, np.zeros(int(gap * 16000))]
    samples = 0.5 * np.concatenate([*parts, np.zeros(3000)])
    return samples + np.random.default_rng(0).normal(0, 0.002, len(samples)), np.array(spans)


def aligned(model, text, words=SAID, **options):
    samples, spans = joined(words)
    return bridge.Aligner(model, **options).align(Utterance.from_samples(samples, 16000, text)), spans


def times(intervals):
    return np.array([interval[1:3] for interval in intervals])


def flags(alignment):
    return [(flag.kind, flag.word) for flag in alignment.flags]


def test_numerals_keep_their_spelling_and_the_audio_chooses_their_reading(model, engine):
    alignment, spans = aligned(model, '"Call 74," — please! 920 5.', engine=engine)
    assert [word.label for word in alignment.words] == ['"Call', '74,"', "please!", "920", "5."]
    assert (alignment.flags, alignment.confidence) == ([], 1)
    expected = [(spans[first, 0], spans[last, 1]) for first, last in ((0, 0), (1, 2), (3, 3), (4, 6), (7, 7))]
    np.testing.assert_allclose(times(alignment.words), expected, atol=0.09)
    assert [syllable.label for syllable in alignment.syllables[1:4]] == ["S EH1", "V AH0 N", "F AO1 R"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("seven four please nine two zero five", [("extra", None)]),
        ("call seven zero five", [("extra", None)]),
        ("call seven four please nine two", [("extra", None)]),
        ("call seven four six please nine two zero five", [("missing", 3)]),
        ("call seven four please nine two zero five six three eight", [("missing", n) for n in (8, 9, 10)]),
        ("call seven four six nine two zero five", [("mismatch", 3)]),
        ("call seven four [door slams] nine two zero five", [("noise", 3)]),
        ("call seven four 中文 nine two zero five", [("noise", 3)]),
    ],
)
def test_a_wrong_transcript_spoils_only_its_neighbourhood(model, engine, text, expected):
    alignment, spans = aligned(model, text, engine=engine)
    assert flags(alignment) == expected
    assert [word.label for word in alignment.words] == tokenize(text)
    for word, is_spoken in zip(alignment.words, alignment.is_spoken, strict=True):
        if word.label in SAID:
            np.testing.assert_allclose(word[1:3], spans[SAID.index(word.label)], atol=0.09)
        elif word.end > word.start:
            assert word.start < spans[3].mean() < word.end
        else:
            assert not is_spoken


def test_a_repetition_is_counted_once(model):
    alignment, _ = aligned(model, " ".join(SAID), [*SAID[:5], *SAID[2:]])
    assert flags(alignment) == [("extra", None)]


def test_strict_alignment_forces_every_word(model):
    alignment, _ = aligned(model, "call seven four six please nine two zero five", strict=True, refine=False)
    assert not alignment.flags
    np.testing.assert_allclose(times(alignment.words), times(alignment.words).round(2))


@settings(max_examples=25)
@given(st.lists(st.sampled_from([*WORDS, "[um]", "3rd", "...", "Ж", "$2"]), max_size=12))
def test_every_token_is_timed_or_flagged_in_order(model, tokens):
    alignment, _ = aligned(model, " ".join(tokens), SAID[:6])
    assert [word.label for word in alignment.words] == tokenize(" ".join(tokens))
    flagged = {flag.word for flag in alignment.flags}
    assert all(word.end > word.start or n in flagged for n, word in enumerate(alignment.words))
    for tier in (alignment.words, alignment.syllables, alignment.phones):
        edges = [0, *times(tier).ravel(), alignment.utterance.duration + 1e-6]
        assert edges == sorted(edges)
    assert 0 <= alignment.confidence <= 1


def test_the_outputs_flag_words_and_rank_a_swapped_transcript_last(pbridge, model, spoken, tmp_path):
    texts = {
        "a": "six three eight one three six eight",
        "b": "call seven four six please [cough] two zero five",
    }
    for name, text in (texts | {"c": " ".join(SAID)}).items():
        soundfile.write(tmp_path / f"{name}.wav", joined(SAID)[0], 16000)
        (tmp_path / f"{name}.txt").write_text(text)
    out = tmp_path / ".out"
    assert pbridge("prosody", spoken / "model", tmp_path, out)[0] == 0

    def table(name):
        with (out / name).open() as file:
            return list(csv.DictReader(file, delimiter="\t"))

    assert [row["utterance"] for row in table("confidence.tsv")] == ["c", "b", "a"]
    flagged = [(row["flag"], row["word"]) for row in table("flags.tsv") if row["utterance"] == "b"]
    assert flagged == [("missing", "six"), ("noise", "[cough]")]
    unlabelled = [
        row["word"] for row in table("prosody.tsv") if (row["utterance"], row["boundary"]) == ("b", "NA")
    ]
    assert unlabelled == ["six", "[cough]"]
    grid = textgrid.openTextgrid(str(out / "b.TextGrid"), includeEmptyIntervals=False)
    assert [mark.label for mark in grid.getTier("flags").entries] == ["missing: six", "noise: [cough]"]
    assert (
        "flags" not in textgrid.openTextgrid(str(out / "c.TextGrid"), includeEmptyIntervals=False).tierNames
    )


@pytest.mark.parametrize("repeats", [1, 40])
def test_a_long_recording_is_cut_and_survives_passages_that_one_side_lacks(model, monkeypatch, repeats):
    monkeypatch.setattr(pieces, "_LONGEST_WHOLE", 30)
    words = np.random.default_rng(0).choice(WORDS, 240 // repeats).tolist() * repeats
    samples, spans = joined(words)
    kept = [*range(60), *range(100, 240)] if repeats == 1 else range(240)
    written = [
        *(words[n] for n in kept[:150]),
        *["eight", "one"] * 100 * (repeats == 1),
        *(words[n] for n in kept[150:]),
    ]
    result = bridge.ProsodyAnalyzer(model).analyze(Utterance.from_samples(samples, 16000, " ".join(written)))
    alignment = result.alignment
    found = times([*alignment.words[:150], *alignment.words[150 - len(kept) :]])
    assert (abs(found - spans[kept]).max(axis=1) < 0.1).mean() > 0.96
    assert len(alignment.leaves) == pytest.approx(len(samples) / 160, abs=1)
    assert len(result.words) == pytest.approx(len(kept), abs=4)
    assert all(word.f0 for word in result.words[-20:])


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 2)), max_size=40), st.floats(121, 2000))
def test_pieces_are_bounded_wherever_the_anchors_are(anchors, duration):
    places, pauses = np.array(sorted(anchors)).reshape(-1, 2).T
    estimates = np.linspace(0, duration, 500)
    cuts = anchoring._cuts(places * duration, pauses, (places * 500).astype(int), estimates, duration)
    assert (cuts[0], cuts[-1]) == ((0, 0), (duration, 500))
    assert all(0.9 < end - start < 90.1 and first <= stop for (start, first), (end, stop) in pairwise(cuts))


@pytest.mark.parametrize("rate", [8000, 16000, 22000])
def test_boundaries_move_to_where_the_sound_changes(rate):
    random = np.random.default_rng(0)
    edges = np.append(0, np.cumsum(random.uniform(0.07, 0.15, 30)))
    clock = np.arange(int(edges[-1] * rate)) / rate
    vowel = sum(np.sin(2 * np.pi * 130 * n * clock) / n**2 for n in range(1, 9))
    hiss = np.diff(random.normal(0, 0.1, len(clock) + 1))
    samples = 0.3 * np.where(np.searchsorted(edges, clock, side="right") % 2, vowel, hiss)
    rough = (edges + np.pad(random.uniform(-0.01, 0.025, 29), 1)).round(2)
    refined = refining.Spectrogram(samples, rate).refined(rough, np.zeros(30, int), np.ones(30))
    assert abs(refined - edges)[1:-1].mean() < 0.006 < 0.01 < abs(rough - edges).mean()


def test_each_speaker_of_a_textgrid_gets_tiers(pbridge, model, spoken, tmp_path):
    samples, spans = joined(SAID, gap=0.5)
    soundfile.write(tmp_path / "talk.flac", np.column_stack([samples, 0 * samples]), 16000)
    grid, turn = textgrid.Textgrid(0, len(samples) / 16000), spans[3, 1] + 0.25
    for name, entry in (("Ann", (0, turn, "Call 74, please.")), ("Bo", (turn, grid.maxTimestamp, "9205"))):
        grid.addTier(textgrid.IntervalTier(name, [entry], 0, grid.maxTimestamp))
    grid.save(str(tmp_path / "talk.TextGrid"), "short_textgrid", True)
    assert pbridge("align", spoken / "model", tmp_path, tmp_path / ".out")[0] == 0
    grid = textgrid.openTextgrid(str(tmp_path / ".out/talk.TextGrid"), includeEmptyIntervals=False)
    ((start, end, label),) = grid.getTier("talk-Bo - words").entries
    assert (label, start, end) == (
        "9205",
        pytest.approx(spans[4, 0], abs=0.09),
        pytest.approx(spans[7, 1], abs=0.09),
    )


def test_a_compact_model_aligns_as_the_whole_one_does(model, tmp_path):
    model.save(tmp_path, compact=True)
    whole, compact = (aligned(own, " ".join(SAID))[0] for own in (model, tmp_path))
    assert compact.log_likelihood == pytest.approx(whole.log_likelihood, abs=0.1)
    np.testing.assert_allclose(times(compact.phones), times(whole.phones), atol=0.011)


def test_the_built_in_model_works_with_nothing_else(pbridge, tmp_path):
    samples = np.pad(0.5 * speak("Doctor Blorfield paid forty three dollars in May", "en-us+m2"), 4000)
    text = 'Dr. Blorfield paid $43 in "May."'
    (tmp_path / "en").mkdir()
    soundfile.write(tmp_path / "en/a.wav", samples, 16000)
    (tmp_path / "en/a.txt").write_text(text)
    with contextlib.chdir(tmp_path):  # where `en` is also a folder of recordings
        assert pbridge("prosody", "en", "en", "out")[0] == 0
    grid = textgrid.openTextgrid(str(tmp_path / "out/a.TextGrid"), includeEmptyIntervals=False)
    assert [mark.label for mark in grid.getTier("words").entries] == text.split()
    assert grid.tierNames == ("words", "syllables", "phones", "breaks", "prominence")
    assert sum(file.stat().st_size for file in model_folder("en").iterdir()) < 10_000_000


def test_the_built_in_model_finds_hand_placed_boundaries_even_in_noise(shared):
    corpus, words, _ = timit(shared / "timit", "1")
    noisy = [replace(degraded(u, "noise"), id=u.id) for u in corpus]
    aligner = bridge.Aligner("en")
    for utterances, most in ((corpus, 17), (noisy, 30)):
        found = {x.utterance.id: x.words for x in aligner.align_all(utterances)}
        assert bridge.score_boundaries(words, found).mean_ms < most
