import json

import pytest

from bridge import InputError, Interval, score_boundaries
from bridge.recipes import folded


def test_only_matching_labels_count_and_starts_and_ends_count_alike(pbridge, tmp_path):
    (tmp_path / "ref.ctm").write_text(
        ";; by hand\na 1 0.5 0.5 two\na 1 0 0.5 One,\na 1 1 1 three\nb 1 0 1 four\n"
    )
    (tmp_path / "hyp.CTM").write_text("a A 0.01 0.46 one 0.9\na A 0.47 0.5 to\na A 1 1.08 three\n")
    status, printed, _ = pbridge("score", tmp_path / "ref.ctm", tmp_path / "hyp.CTM", "--json")
    result = json.loads(printed)
    assert (status, result["mean_ms"], result["matched"], result["labels"]) == (0, 30, 2, 4)
    assert result["within"] == {"10": 50, "20": 50, "50": 75}


def test_a_bad_row_is_named(tmp_path):
    (tmp_path / "a.ctm").write_text("a 1 0 1 one\na 1 nan 1 two\n")
    with pytest.raises(InputError, match=r"a\.ctm:2"):
        score_boundaries(tmp_path / "a.ctm", tmp_path / "a.ctm")


def test_timit_phones_are_folded_with_closures_joined_to_releases():
    names = ["h#", "dcl", "jh", "ix", "kcl", "tcl", "t", "q", "ao", "pau"]
    phones = folded(Interval(name, n, n + 1) for n, name in enumerate(names))
    assert [phone[:3] for phone in phones] == [
        ("jh", 1, 3),
        ("ih", 3, 4),
        ("k", 4, 5),
        ("t", 5, 7),
        ("aa", 8, 9),
    ]
