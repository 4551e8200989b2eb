import json
import random

import pytest

import bridge
from bridge.evaluation.edits import aligned_pairs
from bridge.evaluation.prosody import break_symbols, score_prosody
from lexicons import Word
from lexicons.prosody import LabelledWord, WordProsody


def tagged(text):
    """`|` marks a phrase's last word, `^` its first, and `*` an accent."""
    marks = {"|": {"final": "4"}, "^": {"initial": "yes"}, "*": {"prominent": "yes"}}
    return [
        Word(token.strip("|^*")).tagged(**{k: v for c in token for k, v in marks.get(c, {}).items()})
        for token in text.split()
    ]


def table(folder, **utterances):
    """Each word is followed by its boundary and its prominence, or by `?`."""
    rows = (
        f"{id},{token[:-2]},{token[-2]},{token[-1]}\n".replace("?", "NA")
        for id, text in utterances.items()
        for token in text.split()
    )
    (folder / "prosody.tsv").write_text("utterance,word,boundary,prominence\n" + "".join(rows))
    return folder


def test_the_string_of_figure_7():
    words = [LabelledWord(w, WordProsody(b)) for w, b in [("their", 0), ("own", 2), ("what", 1)]]
    assert break_symbols(words, "final") == ["B0", "B4", "B0", "B0"]
    assert break_symbols(words, "initial") == ["B4", "B0", "B0", "B4"]


def test_rates_on_the_same_words(tmp_path):
    reference = table(tmp_path, x="a00 b21 c12 d20", y="e0? f?1 g21", z="h?? i??")
    result = score_prosody(
        reference, {"x": tagged("A b|* c| d"), "y": tagged("e* f| g|*"), "other": tagged("h")}
    )
    boundary, prominence = result.boundary, result.prominence
    assert boundary.counts == (6, 3, 2, 2, 1)
    assert [boundary.accuracy, boundary.precision, boundary.f1, result.ber] == pytest.approx(
        [200 / 3] * 3 + [100 / 3]
    )
    assert (prominence.precision, prominence.recall, boundary.baseline) == (100, 50, 50)
    assert prominence.baseline == pytest.approx(200 / 3)
    assert boundary.intervals["accuracy"] == (50, 100)
    # Only x has every boundary: B0 B4 B0 B0 B4 B0 against B0 B4 B0 B4 B0 B0.
    assert (result.breaks.utterances, result.breaks.errors.words, result.breaks.errors.errors) == (1, 6, 2)
    assert (result.breaks.correct, result.breaks.baseline) == pytest.approx((500 / 6, 400 / 6))
    assert json.loads(json.dumps(result.to_dict()))["per"] == 33.33
    assert (result.utterances, result.missing) == (2, [])


def test_other_words_are_scored_through_their_alignment(tmp_path):
    reference = table(tmp_path, x="a00 b21 c01 d00 e20", y="f21")
    result = score_prosody(reference, {"x": tagged("uh* a b|* d e|")})
    assert result.missing == ["y"]
    assert result.per == 50  # an accent inserted, and two deleted
    result = score_prosody(reference, {"x": tagged("uh* a bee|* c* d e|"), "y": []})
    assert (result.per, result.ber) == pytest.approx((100 * 2 / 6, 100 / 6))
    assert result.prominence.accuracy == pytest.approx(100 * 5 / 6)


def test_first_words_of_phrases_imply_the_boundaries(tmp_path):
    reference = table(tmp_path, x="their00 own20 what00 do20")
    for text in ("their^ own what^ do", "their^ own BRK what^ do BRK"):
        result = score_prosody(reference, {"x": tagged(text)})
        assert (result.ber, result.breaks.accuracy, result.breaks.edge) == (0, 100, "initial")
    assert score_prosody(reference, {"x": tagged("their own what^ do")}).breaks.errors.substitutions == 1
    assert score_prosody(reference, {"x": tagged("their^ own| what do|")}).breaks.edge == "final"
    assert score_prosody(reference, {"x": tagged("their own BRK what do BRK")}).ber == 0


@pytest.mark.parametrize("seed", range(10))
def test_marking_nothing_gives_the_share_of_marked_words_whatever_is_recognised(tmp_path, seed):
    dice = random.Random(seed)
    expected, said = (dice.choices("abc", k=dice.randint(1, 12)) for _ in range(2))
    pairs = aligned_pairs(expected, said)
    assert [i for i, _ in pairs if i is not None] == list(range(len(expected)))
    assert [j for _, j in pairs if j is not None] == list(range(len(said)))
    levels = dice.choices("012", k=len(expected))
    reference = table(tmp_path, x=" ".join(w + x + x for w, x in zip(expected, levels, strict=True)))
    result = score_prosody(reference, {"x": tagged(" ".join(said))})
    assert result.ber == pytest.approx(100 * levels.count("2") / len(levels))
    assert result.per == pytest.approx(100 - 100 * levels.count("0") / len(levels))
    same = score_prosody(reference, reference / "prosody.tsv")
    assert (same.ber, same.per, same.breaks.accuracy) == (0, 0, 100)


def test_what_cannot_be_scored(tmp_path):
    assert score_prosody(table(tmp_path, x="a2?"), {"x": tagged("a|")}).to_dict()["prominence"] is None
    for hypothesis, message in [({"y": tagged("a")}, "ids are like 'x'"), ({"x": "a4"}, "tagged Words")]:
        with pytest.raises(bridge.InputError, match=message):
            score_prosody(tmp_path, hypothesis)
    with pytest.raises(bridge.InputError, match="no prosodic labels"):
        score_prosody(table(tmp_path, x="a??"), tmp_path)


@pytest.mark.parametrize(
    "marked",
    [
        "their own4 BRK mp3 what",
        "their4 own BRK mp34 what",
        "their own BRK mp3 what",
        "their own4 mp3 what4",
        "Their own[final=yes][prominent=yes], mp3[initial=yes] what4[prominent=yes].",
    ],
)
def test_word_errors_ignore_marks_on_either_side(marked):
    sides = {"x": "their own mp3 what"}, {"x": marked}
    assert bridge.score(*sides).total == bridge.score(*sides[::-1]).total
    assert (bridge.score(*sides).total.words, bridge.score(*sides).wer) == (4, 0)


def test_a_four_that_is_spelling_stays():
    assert bridge.score({"x": "mp4 or mp 14"}, {"x": "mp or mp4 1"}).total.substitutions == 3
    assert bridge.score({"x": "mp4 BRK and BRK so"}, {"x": "mp4 and so"}).wer == 0
