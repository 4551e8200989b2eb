import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge import Hit, InputError, Interval, compare_hits

SAID = [
    ("Good", 1.0, 1.3),
    ("morning,", 1.4, 2.0),
    ("cat", 5.0, 5.4),
    ("cat", 9.0, 9.4),
    ("good", 20.0, 20.3),
]
REFERENCE = {"a": [Interval(*word) for word in [*SAID, ("morning", 22.0, 22.5)]]}
HITS = [
    Hit("cat", 5.0, 5.5, 3.0),
    Hit("cat", 5.1, 5.4, 2.0),  # the same one again
    Hit("dog", 9.0, 9.4, 1.5),
    Hit("good morning", 1.0, 2.0, 1.0),
    Hit("cat", 9.0, 9.4, 0.5),
]


def test_a_worked_example():
    score = compare_hits(REFERENCE, {"a": HITS}, ["cat", "good morning", "dog"], 3600)
    assert score.occurrences.tolist() == [2, 1, 0]
    assert score.is_right.tolist() == [True, False, False, True, True]
    assert [score.misses(rate).tolist() for rate in (0, 0.5, 1)] == [[1, 1, 0], [1, 1, 0], [0, 0, 0]]
    # NIST: one less the mean, over terms that occur, of P(miss) + 999.9 P(false alarm) in a trial a second.
    assert score.values[-1] == pytest.approx(1 - 999.9 / (3600 - 2) / 2)
    assert {rank: share["percent"] for rank, share in score.to_dict()["ranks"].items()} == {
        "1": 66.7,
        "2": 100,
        "3": 100,
        "any": 100,
    }


@given(st.lists(st.tuples(st.sampled_from([5.0, 7.0, 9.0]), st.integers(0, 3)), max_size=8))
def test_each_point_of_the_curve_is_what_its_threshold_would_give(placed):
    hits = [Hit("cat", start, start + 0.4, score) for start, score in placed]
    expected = []
    for threshold in [np.inf, *sorted({hit.score for hit in hits}, reverse=True)]:
        kept = [hit.start for hit in hits if hit.score >= threshold]
        right = len(set(kept) - {7.0})
        expected.append((100 - 50 * right, 2 * (len(kept) - right)))
    assert list(zip(*compare_hits(REFERENCE, {"a": hits}, ["cat"], 1800).curve, strict=True)) == expected


def test_a_reference_for_other_recordings_is_refused():
    with pytest.raises(InputError, match="none of the recordings"):
        compare_hits(REFERENCE, {"b": HITS}, ["cat"], 60)
