"""Scoring spotted words: misses against false alarms, term-weighted value, and rank tables (M9)."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bridge.corpus.labels import Interval
from bridge.evaluation.bootstrap import percent_interval, resampled
from bridge.evaluation.boundaries import Timed, read_ctm
from lexicons import InputError
from lexicons.arrays import Bools, Floats, Ints
from lexicons.lookup import comparable, tokenize
from lexicons.text import AnyPath

BETA = 999.9  # NIST's cost of a false alarm, in misses
RATES = (0.5, 1.0, 2.0, 5.0, 10.0)  # of false alarms per keyword and hour
RANKS = (1, 2, 3)
_SLACK, _LONGEST_PAUSE = 0.1, 0.5  # seconds: about an occurrence, for a hit's midpoint; within a phrase
_LEAST_OVERLAP = 0.5  # of the two spans together, for a hit to be ranked at an occurrence


class Hit(NamedTuple):
    word: str
    start: float  # seconds
    end: float
    score: float


Hits = Mapping[str, Sequence[Hit]]  # by recording


@dataclass(frozen=True, eq=False)
class HitScore:
    """Hits are in order of falling score. Intervals are 95%, by resampling keywords."""

    hours: float
    occurrences: Ints  # of each keyword
    keyword: Ints  # of each hit
    scores: Floats
    is_right: Bools
    ranks: Ints  # [occurrences, 2]: its keyword, and that one's rank among those spotted there, or 0

    @cached_property
    def curve(self) -> tuple[Floats, Floats]:
        """Percent missed, and false alarms per keyword and hour, as the threshold falls past each score."""
        right, false = (np.append(0, np.cumsum(own))[self._cuts] for own in (self.is_right, ~self.is_right))
        return 100 - 100 * right / max(self.occurrences.sum(), 1), false / len(self.occurrences) / self.hours

    def misses(self, false_alarms: float) -> Ints:
        """Of each keyword, at the one threshold for all that gives that rate."""
        kept = self._cuts[self.curve[1].searchsorted(false_alarms, "right") - 1]
        return self.occurrences - np.bincount(
            self.keyword[:kept][self.is_right[:kept]], minlength=len(self.occurrences)
        )

    @cached_property
    def values(self) -> Floats:
        """Term-weighted value along the curve. Keywords that never occur are left out, as NIST does."""
        counts = self.occurrences[self.keyword]
        gains = np.where(
            self.is_right, 1 / np.maximum(counts, 1), -BETA / np.maximum(3600 * self.hours - counts, 1)
        )
        return np.append(0, np.cumsum(gains * (counts > 0)))[self._cuts] / max(
            (self.occurrences > 0).sum(), 1
        )

    def to_dict(self) -> dict[str, Any]:
        def percent(parts: Ints) -> dict[str, Any]:
            wholes = self.occurrences
            interval = percent_interval(*resampled(list(zip(parts.tolist(), wholes.tolist(), strict=True))))
            share = 100 * int(parts.sum()) / max(int(wholes.sum()), 1)
            return {"percent": round(share, 1), "interval": [round(bound, 1) for bound in interval]}

        (missed, rates), (words, ranks) = self.curve, self.ranks[self.ranks[:, 1] > 0].T
        ranked = {str(rank): words[ranks <= rank] for rank in RANKS} | {"any": words}
        return {
            "keywords": len(self.occurrences),
            "occurrences": int(self.occurrences.sum()),
            "hours": round(self.hours, 3),
            "hits": len(self.scores),
            "missed": percent(self.misses(np.inf)),
            "false_alarms_per_hour": round(float(rates[-1]), 2),
            "missed_at": {
                f"{rate:g}": percent(self.misses(rate))
                for rate in RATES
                if rate <= rates[-1] or not missed[-1]
            },
            "actual_twv": round(float(self.values[-1]), 3),
            "maximum_twv": round(float(self.values.max()), 3),
            "ranks": {
                name: percent(np.bincount(own, minlength=len(self.occurrences)))
                for name, own in ranked.items()
            },
        }

    @cached_property
    def _cuts(self) -> Ints:
        """The numbers of hits that some threshold keeps."""
        return np.append(0, np.flatnonzero(np.diff(self.scores, append=-np.inf)) + 1)


def compare_hits(reference: Timed | AnyPath, hits: Hits, keywords: Iterable[str], seconds: float) -> HitScore:
    """Against timed words by recording, or a CTM file. Only the recordings in `hits` count.

    A hit is right if its midpoint is within 0.1 s of an occurrence that no better hit has claimed.
    """
    timed = read_ctm(reference) if isinstance(reference, str | os.PathLike) else reference
    if not timed.keys() & hits.keys():
        raise InputError("the reference has none of the recordings that were searched")
    numbers = {key: number for number, key in enumerate(dict.fromkeys(map(_key, keywords)))}
    number_of = {word: numbers[_key(word)] for word in {hit.word for own in hits.values() for hit in own}}
    rows, ranks, counts = [], [], np.zeros(len(numbers), np.int64)
    for name, own in hits.items():
        own, said = sorted(own, key=lambda hit: -hit.score), _occurrences(timed.get(name, ()), numbers)
        words = np.array([number_of[hit.word] for hit in own], np.int64)
        starts, ends = np.array([hit[1:3] for hit in own]).reshape(-1, 2).T
        for number, spans in said.items():
            counts[number] += len(spans)
            ranks += [(number, _rank(number, span, words, starts, ends)) for span in spans]
        for hit, number in zip(own, words.tolist(), strict=True):
            middle = (hit.start + hit.end) / 2
            near = [span for span in said.get(number, ()) if span[0] - _SLACK <= middle <= span[1] + _SLACK]
            if near:
                said[number].remove(min(near, key=lambda span: abs(sum(span) / 2 - middle)))
            rows.append((hit.score, number, bool(near)))
    scores, keyword, right = np.array(sorted(rows, key=lambda row: -row[0])).reshape(-1, 3).T
    return HitScore(
        seconds / 3600,
        counts,
        keyword.astype(np.int64),
        scores,
        right > 0,
        np.array(ranks, np.int64).reshape(-1, 2),
    )


def _key(text: str) -> tuple[str, ...]:
    return tuple(map(comparable, tokenize(text))) or (text,)


def _occurrences(
    words: Sequence[Interval], numbers: Mapping[tuple[str, ...], int]
) -> dict[int, list[tuple[float, float]]]:
    words = sorted(words, key=lambda word: word.start)
    keys, longest, found = [_key(word.label) for word in words], max(map(len, numbers)), defaultdict(list)
    for first, word in enumerate(words):
        key: tuple[str, ...] = ()
        for last in range(first, min(first + longest, len(words))):
            if last > first and words[last].start - words[last - 1].end > _LONGEST_PAUSE:
                break
            if (key := key + keys[last]) in numbers:
                found[numbers[key]].append((word.start, words[last].end))
    return found


def _rank(word: int, span: tuple[float, float], words: Ints, starts: Floats, ends: Floats) -> int:
    shared, whole = (
        np.minimum(ends, span[1]) - np.maximum(starts, span[0]),
        np.maximum(ends, span[1]) - np.minimum(starts, span[0]),
    )
    rivals = list(dict.fromkeys(words[shared >= _LEAST_OVERLAP * whole].tolist()))
    return rivals.index(word) + 1 if word in rivals else 0
