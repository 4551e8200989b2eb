import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.disfluency.labeller import DisfluencyLabeller
from bridge.disfluency.markup import read_markup
from bridge.disfluency.repairs import Labelled, Repair
from bridge.disfluency.results import label_disfluency, score_disfluency, train_disfluency_into
from bridge.disfluency.scoring import score_labels
from bridge.disfluency.spans import best_spans, span_posteriors, word_posteriors
from bridge.disfluency.training import train_disfluency
from lexicons import InputError

STORED = Path(__file__).with_name("stored")
RULES = DisfluencyLabeller()


@pytest.fixture(scope="module")
def stored():
    return DisfluencyLabeller.load(STORED / "disfluency-1.npz")


def test_the_rules_find_both_reparanda_of_h18():
    assert RULES.label("I, I, one of the things I").repairs == (Repair(0, 1, 1, 2), Repair(1, 2, 2, 7))


@pytest.mark.parametrize(
    ("text", "fluent"),
    [
        ("We, uh, we LEFT early.", "we LEFT early."),
        ("a UNI[QUE] a rare bird", "a rare bird"),
        ("take the sec-, third road", "take the third road"),
        ("it , you know , it's late", "it's late"),
        ("she went to the um she went to a shop", "she went to a shop"),
        ("Um, uh.", ""),
        ("very very good -- dial five five <unk> <unk>", None),
        ("do you know the well-known one--", None),
    ],
)
def test_fluent_text_keeps_its_spelling(text, fluent):
    assert RULES.fluent(text) == (text if fluent is None else fluent)


def test_filled_pauses_are_those_of_the_language():
    assert DisfluencyLabeller("de").fluent("Ähm, um um acht") == "um acht"


@settings(max_examples=15)
@given(st.lists(st.lists(st.sampled_from(["i", "the", "th-", "uh", "you", "know", "it's"])), max_size=3))
def test_repairs_are_ordered_and_ignore_case_punctuation_and_other_lines(stored, texts):
    for labeller in (RULES, stored):
        for words, found in zip(texts, labeller.label_all(texts), strict=True):
            assert labeller.label(" -- ".join(f'"{w.upper()},"' for w in words)).repairs == found.repairs
            marks = [0, *(mark for repair in found.repairs for mark in repair[:2]), len(words)]
            assert marks == sorted(marks)
            assert all(r.start < r.interruption <= r.resumption <= r.end <= len(words) for r in found.repairs)


def test_one_long_line():
    fluent = " ".join(f"the a{n} b{n} c{n}" for n in range(2000))
    assert RULES.fluent(fluent.replace("the", "the uh the")) == fluent


def span_sets(count, longest):
    if not count:
        yield ()
        return
    yield from span_sets(count - 1, longest)
    for size in range(1, min(longest, count) + 1):
        yield from ((*rest, (count - 1, size)) for rest in span_sets(count - size, longest))


@pytest.mark.parametrize("count", range(1, 7))
def test_spans_agree_with_enumeration(count):
    scores = np.random.default_rng(count).normal(0, 2, (count, 3))
    totals = {own: sum(scores[end, size - 1] for end, size in own) for own in span_sets(count, 3)}
    whole, spans, words = np.logaddexp.reduce(list(totals.values())), np.zeros((count, 3)), np.zeros(count)
    for own, total in totals.items():
        for end, size in own:
            spans[end, size - 1] += np.exp(total - whole)
            words[end + 1 - size : end + 1] += np.exp(total - whole)
    total, posteriors = span_posteriors(scores)
    assert (total, posteriors) == (pytest.approx(whole), pytest.approx(spans))
    assert word_posteriors(posteriors) == pytest.approx(words)
    assert tuple(zip(*best_spans(scores), strict=True)) == max(totals, key=totals.get)


def test_training_learns_what_the_rules_miss_and_the_stored_format_still_reads(stored, tmp_path):
    train_disfluency_into(STORED / "markup.txt", tmp_path / "model", penalty=0.1)
    for model in (tmp_path / "model", stored):
        assert score_disfluency(STORED / "markup.txt", model)["REP"]["f1"]["percent"] == 100
    assert score_disfluency(STORED / "markup.txt")["REP"]["f1"]["percent"] < 90
    assert stored.fluent("on the shelf er by by the pan") == "on the shelf by the pan"
    with pytest.raises(InputError, match="exists"):
        train_disfluency_into(STORED / "markup.txt", tmp_path / "model")
    with pytest.raises(InputError, match="no repairs"):
        train_disfluency([Labelled(("all", "fluent"))])
    with pytest.raises(InputError, match="not a disfluency model"):
        DisfluencyLabeller.load(STORED / "markup.txt")


def test_scores_count_words_as_h18_does():
    reference = ["REP"] * 40 + ["EDT"] * 37 + ["ALT"] * 41 + ["O"] * 982
    found = ["REP"] * 30 + ["O"] * 1050 + ["REP"] * 20
    scores = score_labels(([label] for label in reference), ([label] for label in found))
    assert [scores["REP"][name]["percent"] for name in ("precision", "recall", "f1")] == [60, 75, 66.7]
    assert scores["disfluent"]["share"]["percent"] == 10.7
    assert scores["disfluent"]["share"]["interval"] == pytest.approx([8.9, 12.6], abs=0.3)  # binomial
    with pytest.raises(InputError, match="same words"):
        score_labels([reference], [found[1:]])


def test_files_keep_their_lines_and_ids(tmp_path):
    (text := tmp_path / "text").write_bytes("\N{BOM}um Um, so so-so\r\n\r\nb I, I left.\r\n".encode())
    label_disfluency(text, tmp_path / "plain", fluent=True)
    assert (tmp_path / "plain").read_text() == "so so-so\n\nb I left.\n"
    label_disfluency(text, tmp_path / "keyed", fluent=True, ids=True)
    assert (tmp_path / "keyed").read_text() == "um so so-so\nb I left.\n"
    assert label_disfluency(text, tmp_path / "table", ids=True) == {"EDT": 1, "REP": 1, "ALT": 1, "O": 3}
    assert (tmp_path / "table").read_text().splitlines()[4] == "b\t0\tI,\tREP\t1"
    with pytest.raises(InputError, match="exists"):
        label_disfluency(text, text)


def test_the_commands(pbridge, tmp_path):
    markup, model = STORED / "markup.txt", tmp_path / "model.npz"
    (tmp_path / "text").write_text("Um, the the pan\n")
    assert pbridge("disfluency", "train", markup, model, "--penalty", 0.1)[0] == 0
    assert (
        pbridge("disfluency", "label", tmp_path / "text", tmp_path / "out", "--model", model, "--fluent")[0]
        == 0
    )
    assert (tmp_path / "out").read_text() == "the pan\n"
    words = sum(len(turn.words) for turn in read_markup(markup)[0])
    assert f"on {words} words" in pbridge("disfluency", "score", markup)[1]
    assert json.loads(pbridge("disfluency", "score", markup, "--json")[1])["words"] == words
    assert pbridge("disfluency", "score", markup, "--model", model, "--language", "de")[0] == 2


def test_torch_is_not_imported():
    code = "import sys, bridge.disfluency.results; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
