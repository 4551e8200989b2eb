"""How far the boundaries of one alignment lie from those of another."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from bridge.corpus.labels import Interval
from bridge.evaluation.bootstrap import percent_interval, resampled
from lexicons import InputError
from lexicons.lookup import comparable
from lexicons.text import AnyPath, numbered_lines

Timed = Mapping[str, Sequence[Interval]]  # by recording

TOLERANCES = (10, 20, 50)  # milliseconds


class BoundaryScore(NamedTuple):
    """Starts and ends count alike, over the pairs of equal labels that edit distance matches."""

    mean_ms: float  # absolute
    interval: tuple[float, float]  # 95%, by resampling recordings
    median_ms: float
    within: dict[int, float]  # percent of the boundaries, for each of TOLERANCES
    matched: int
    labels: int  # in the reference

    def to_dict(self) -> dict[str, Any]:
        return self._asdict() | {
            "mean_ms": round(self.mean_ms, 1),
            "interval": [round(bound, 1) for bound in self.interval],
            "median_ms": round(self.median_ms, 1),
            "within": {str(limit): round(share, 1) for limit, share in self.within.items()},
        }


def score_boundaries(reference: Timed | AnyPath, hypothesis: Timed | AnyPath) -> BoundaryScore:
    """Of intervals by recording, or of CTM files. Case and punctuation are ignored."""
    expected, found = (
        read_ctm(x) if isinstance(x, str | os.PathLike) else x for x in (reference, hypothesis)
    )
    errors = [
        [1000 * abs(a - b) for pair in matched(own, found.get(name, ())) for a, b in _edges(*pair)]
        for name, own in expected.items()
    ]
    if not any(errors):
        raise InputError("the two alignments share no label in any recording")
    every = np.concatenate(errors)
    # In tens of microseconds, so that a percentage is in milliseconds.
    interval = percent_interval(*resampled([(round(100 * sum(own)), 10_000 * len(own)) for own in errors]))
    within = {limit: 100 * float(np.mean(every <= limit + 1e-6)) for limit in TOLERANCES}
    labels = sum(map(len, expected.values()))
    return BoundaryScore(
        float(every.mean()), interval, float(np.median(every)), within, len(every) // 2, labels
    )


def matched(reference: Sequence[Interval], hypothesis: Sequence[Interval]) -> list[tuple[Interval, Interval]]:
    labels = ([comparable(interval.label) for interval in own] for own in (reference, hypothesis))
    blocks = Levenshtein.opcodes(*labels).as_matching_blocks()
    return [(reference[x.a + n], hypothesis[x.b + n]) for x in blocks for n in range(x.size)]


def read_ctm(path: AnyPath) -> dict[str, list[Interval]]:
    """In order of time. The channels of a recording are taken together."""
    timed = defaultdict(list)
    for number, line in numbered_lines(Path(path)):
        if line.startswith(";;"):
            continue
        try:
            recording, _, start, duration, label = line.split()[:5]
            interval = Interval(label, float(start), float(start) + float(duration))
            if not 0 <= interval.start <= interval.end < np.inf:
                raise ValueError
        except ValueError:
            raise InputError.at(path, number, "expected RECORDING CHANNEL START DURATION LABEL") from None
        timed[recording].append(interval)
    return {name: sorted(own, key=lambda interval: interval.start) for name, own in timed.items()}


def _edges(a: Interval, b: Interval) -> tuple[tuple[float, float], ...]:
    return (a.start, b.start), (a.end, b.end)
