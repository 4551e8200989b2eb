"""Precision, recall and F1 of each label, counted in words."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from bridge.disfluency.repairs import ALT, EDT, REP
from bridge.evaluation.bootstrap import percentage, resampled
from lexicons import InputError


def score_labels(reference: Iterable[Sequence[str]], hypothesis: Iterable[Sequence[str]]) -> dict[str, Any]:
    """From the labels of each utterance: percentages, with 95% intervals from resampling utterances.

    `share` is of the reference's words. Under `disfluent`, the three labels count as one.
    """
    expected, found = list(reference), list(hypothesis)
    if list(map(len, expected)) != list(map(len, found)):
        raise InputError("the reference and the hypothesis must label the same words")
    if not any(expected):
        raise InputError("the reference has no words")
    scores: dict[str, Any] = {"words": sum(map(len, expected))}
    for name in (REP, EDT, ALT, "disfluent"):
        wanted = {REP, EDT, ALT} if name == "disfluent" else {name}
        rows = [_counts(*pair, wanted) for pair in zip(expected, found, strict=True)]
        totals, resamples = _ratios(*np.sum(rows, axis=0)), _ratios(*resampled(rows))
        scores[name] = {measure: percentage(totals[measure], resamples[measure]) for measure in totals}
    return scores


def _counts(expected: Sequence[str], found: Sequence[str], wanted: set[str]) -> tuple[int, ...]:
    true, given = ([label in wanted for label in labels] for labels in (expected, found))
    return sum(map(min, true, given)), sum(true), sum(given), len(true)


def _ratios(hits: Any, true: Any, given: Any, words: Any) -> dict[str, tuple[Any, Any]]:
    return {
        "precision": (hits, given),
        "recall": (hits, true),
        "f1": (2 * hits, true + given),
        "share": (true, words),
    }
