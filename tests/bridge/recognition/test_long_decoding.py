"""Utterances that are heard in pieces. The limits are lowered, so that seconds stand for minutes."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import bridge
from bridge import Utterance
from bridge.corpus import pieces
from bridge.landmarks import scorer
from bridge.lattice import lattice as lattices
from bridge.lattice.joining import sections
from lexicons.lm.grammar import Grammar

RATE = 16000


@pytest.fixture(autouse=True)
def short_limits(monkeypatch):
    for name, seconds in (("_LONGEST_WHOLE", 6), ("_SHORTEST", 2), ("_LONGEST", 5)):
        monkeypatch.setattr(pieces, name, seconds)


@pytest.fixture(scope="module")
def long(spoken):
    """It starts a second into its recording."""
    clips = bridge.read_corpus(spoken / "test").utterances[:5]
    samples = np.concatenate([np.zeros(RATE), *(clip.load(RATE) for clip in clips)])
    whole = Utterance.from_samples(samples, RATE, " ".join(clip.text for clip in clips))
    return replace(whole, start=1.0, duration=whole.duration - 1)


@pytest.fixture(scope="module")
def recognizer(model, flat_lm):
    return bridge.Recognizer(model, flat_lm, lm_weight=40)


def test_cuts_fall_in_pauses_and_not_in_brief_silences():
    samples = np.random.default_rng(0).normal(0, 0.1, 10 * 8000)
    samples[18000:18600] = 0
    for start in (3, 7):
        samples[start * 8000 : start * 8000 + 4000] *= 0.1
    found = pieces.quiet_pieces(Utterance.from_samples(samples, 8000))
    assert [piece.start for piece in found] == pytest.approx([0, 3.25, 7.25], abs=0.05)
    assert [piece.start + piece.duration for piece in found] == pytest.approx(
        [x.start for x in found[1:]] + [10]
    )


def test_a_long_utterance_gives_one_lattice(recognizer, long, tmp_path, monkeypatch):
    lattice = recognizer.decode(long)
    assert (lattice.id, lattice.origin, lattice.utterance) == (long.id, long.origin, long)
    cuts = [round(piece.start - 1, 2) for piece in pieces.quiet_pieces(long)]
    assert len(cuts) > 1
    assert set(cuts) <= {section.times[0] for section in sections(lattice, 1)}
    assert lattice.times[-1] == pytest.approx(long.duration, abs=0.01)
    lattice.save(tmp_path / "a.npz")
    best = bridge.Lattice.load(tmp_path / "a.npz").best()
    assert best.text == long.text
    assert all(a.end <= b.start for a, b in pairwise(best.intervals))

    whole = lattice.confusion_network()
    monkeypatch.setattr(lattices, "_LONGEST_NETWORK", 6)
    monkeypatch.setattr(lattices, "_SECTION_NODES", 1)
    assert lattice.confusion_network().words == whole.words


def test_a_grammar_is_not_cut(model, long):
    lattice = bridge.Recognizer(model, Grammar.from_sentences([long.text])).decode(long)
    assert (lattice.best().text, lattice.partial) == (long.text, False)


@pytest.mark.parametrize(("sample", "reason"), [(np.nan, "NaN"), (1e30, "s on: its features are not finite")])
def test_a_fault_in_one_piece_fails_its_utterance_once(recognizer, long, sample, reason):
    samples = long.load(RATE)
    samples[[RATE, -RATE]] = sample
    broken, short = Utterance.from_samples(samples, RATE, id="broken"), replace(long, duration=1.0)
    failure, lattice = recognizer.decode_all([broken, short])
    assert (failure.utterance, lattice.id) == ("broken", short.id)
    assert reason in failure.reason


def test_landmark_scores_do_not_depend_on_the_window(recognizer, long, monkeypatch):
    bank = bridge.Landmarks.load(Path(__file__).parents[1] / "landmarks/stored/landmarks-1.npz")
    lattice, log_odds = recognizer.decode(long), bank.log_odds(long)
    assert len(log_odds) == round(lattice.times[-1] * 100)
    whole = bridge.LandmarkScorer(bank).scores(lattice, log_odds)
    monkeypatch.setattr(scorer, "_FRAMES_AT_ONCE", 70)
    np.testing.assert_allclose(bridge.LandmarkScorer(bank).scores(lattice, log_odds), whole, atol=1e-3)
