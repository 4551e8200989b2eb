"""Confusion networks and minimum-Bayes-risk decoding, by the recursion of Xu, Povey, Mangu and Zhu (2011).

A string of words, with a gap on each side of every word, is aligned to all paths at once. Each place
then takes the word that most paths put there, and that repeats until the expected errors stop falling.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from bridge.corpus.labels import Interval
from bridge.runtime.jit import kernel
from lexicons.arrays import Floats, Ints

GAP = ""
_LEAST = 1e-6  # posterior that a slot lists
_INSERTION_BIAS = 1e-5  # of two equal alignments, prefers the one that puts a word in a slot
_PAIRED, _INSERTED, _SKIPPED = range(3)


class Slot(NamedTuple):
    posteriors: dict[str, float]  # of each word, or of GAP; the best first
    start: float  # seconds, averaged over the best word's arcs; NaN without word times
    end: float


@dataclass(frozen=True)
class ConfusionNetwork:
    """The first word of each slot makes the string with the least risk."""

    slots: list[Slot]
    risk: float  # the expected number of word errors, or slightly more

    @property
    def intervals(self) -> list[Interval]:
        intervals, reached = [], 0.0
        for posteriors, start, end in self.slots:
            word, posterior = next(iter(posteriors.items()))
            if word != GAP:
                start, reached = max(start, reached), max(end, reached)  # averages may overlap
                intervals.append(Interval(word, start, reached, posterior))
        return intervals

    @property
    def words(self) -> list[str]:
        return [interval.label for interval in self.intervals]

    @property
    def text(self) -> str:
        return " ".join(self.words)


class Arcs(NamedTuple):
    src: Ints
    dst: Ints
    words: Ints  # 0 for silence
    shares: Floats  # of the probability of reaching `dst`
    times: Floats  # of the nodes


def confusion_network(arcs: Arcs, vocabulary: Sequence[str], best: Ints) -> ConfusionNetwork:
    """From the words of the best path."""
    network, said = None, best[best > 0]
    while True:
        places = np.zeros(2 * len(said) + 1, np.int64)
        places[1::2] = said
        risk, sums = _aligned(arcs, places, len(vocabulary))
        if network and risk >= network.risk - _LEAST:
            return network
        network = ConfusionNetwork(_slots(sums, places, vocabulary), risk)
        chosen = sums[..., 0].argmax(axis=1)
        if np.array_equal(chosen, places):
            return network
        said = chosen[chosen > 0]


def _slots(sums: Floats, places: Ints, vocabulary: Sequence[str]) -> list[Slot]:
    listed, own = sums[..., 0] > _LEAST, np.arange(sums.shape[1]) == places[:, None]
    at, words = np.nonzero(listed | own)
    rows = sums[at, words]
    order = np.lexsort((-rows[:, 0], ~own[at, words], at))
    spans = (rows[:, 1:] / np.maximum(rows[:, :1], _LEAST)).round(4)
    entries = zip(*(x[order].tolist() for x in (at, words, rows[:, 0].clip(max=1), spans)), strict=True)
    slots = []
    for _, group in groupby(entries, key=itemgetter(0)):
        rivals = list(group)
        if span := next((span for _, word, _, span in rivals if word), None):
            slots.append(Slot({vocabulary[word]: posterior for _, word, posterior, _ in rivals}, *span))
    return slots


@kernel
def _aligned(arcs: Arcs, places: Ints, words: int) -> tuple[float, Floats]:
    """The risk; and for each place and word its posterior, and its start and end weighted by that."""
    nodes, size = len(arcs.times), len(places) + 1
    risks, own, moves = np.zeros((nodes, size)), np.empty(size), np.empty(size, np.uint8)
    for at in range(1, size):
        risks[0, at] = risks[0, at - 1] + (places[at - 1] != 0)
    for arc in range(len(arcs.src)):
        _extend(risks[arcs.src[arc]], arcs.words[arc], places, own, moves)
        for at in range(size):
            risks[arcs.dst[arc], at] += arcs.shares[arc] * own[at]

    flows, sums = np.zeros((nodes, size)), np.zeros((len(places), words, 3))
    flows[nodes - 1, size - 1] = 1
    for arc in range(len(arcs.src) - 1, -1, -1):
        src, dst, word, flow = arcs.src[arc], arcs.dst[arc], arcs.words[arc], 0.0
        _extend(risks[src], word, places, own, moves)
        for at in range(size - 1, -1, -1):
            flow += arcs.shares[arc] * flows[dst, at]
            if moves[at] == _SKIPPED:
                sums[at - 1, 0, 0] += flow
                continue
            if moves[at] == _PAIRED:
                sums[at - 1, word, 0] += flow
                sums[at - 1, word, 1] += flow * arcs.times[src]
                sums[at - 1, word, 2] += flow * arcs.times[dst]
            flows[src, at - (moves[at] == _PAIRED)] += flow
            flow = 0.0
    flow = 0.0
    for at in range(size - 1, 0, -1):
        flow += flows[0, at]
        sums[at - 1, 0, 0] += flow
    return risks[nodes - 1, size - 1], sums


@kernel
def _extend(before: Floats, word: int, places: Ints, after: Floats, moves: Ints) -> None:
    """The edit distances to each prefix of the places once this word is added, and how each is reached."""
    inserted = 1 + _INSERTION_BIAS if word else 0.0
    after[0], moves[0] = before[0] + inserted, _INSERTED
    for at in range(1, len(before)):
        cost, move = before[at - 1] + (word != places[at - 1]), _PAIRED
        if before[at] + inserted < cost:
            cost, move = before[at] + inserted, _INSERTED
        if after[at - 1] + (places[at - 1] != 0) < cost:
            cost, move = after[at - 1] + (places[at - 1] != 0), _SKIPPED
        after[at], moves[at] = cost, move
