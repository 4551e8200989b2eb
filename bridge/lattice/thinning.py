"""Dropping arcs that only move the boundary between two words.

A search finds each string of words with many slightly different boundaries. If two words join the same
two nodes more cheaply by another boundary, no string's best path takes the dearer one. Dropping such
arcs keeps every string's best path, as determinising would, but leaves the lattice word-aligned.
"""

import numpy as np

from bridge.runtime.jit import kernel
from lexicons.arrays import Bools, Floats, Ints, offsets_of

_WORTH_REPEATING = 0.9  # of the arcs remaining after a round


def useful_arcs(src: Ints, dst: Ints, labels: Ints, costs: Floats, nodes: int) -> Ints:
    """Arcs that include the best path of each string. They must be sorted by source, then by label."""
    endings = np.unique(dst.astype(np.int64) * (labels.max() + 1) + labels, return_inverse=True)[1]
    kept, before = np.arange(len(src)), np.inf
    while len(kept) < _WORTH_REPEATING * before:
        bounds, before = offsets_of(np.bincount(src[kept], minlength=nodes)), len(kept)
        kept = kept[_in_best_pairs(src[kept], dst[kept], costs[kept], labels[kept], endings[kept], bounds)]
    return kept


@kernel
def _in_best_pairs(src: Ints, dst: Ints, costs: Floats, labels: Ints, endings: Ints, bounds: Ints) -> Bools:
    """Whether each arc is the first of some best pair of arcs and the second of another, or at an edge."""
    first_of, second_of = dst == len(bounds) - 2, src == 0
    best, owner = np.empty(endings.max() + 1), np.full(endings.max() + 1, -1)
    group = 0
    while group < len(src):
        stop = group + 1
        while stop < len(src) and src[stop] == src[group] and labels[stop] == labels[group]:
            stop += 1
        for marking in range(2):
            for first in range(group, stop):
                for second in range(bounds[dst[first]], bounds[dst[first] + 1]):
                    cost, ending = costs[first] + costs[second], endings[second]
                    if owner[ending] != group or cost < best[ending]:
                        best[ending], owner[ending] = cost, group
                    if marking and cost <= best[ending] + 1e-9:
                        first_of[first] = second_of[second] = True
        group = stop
    return first_of & second_of
