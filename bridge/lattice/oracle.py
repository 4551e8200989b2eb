"""The path of a lattice that is nearest to a reference, by edit distance."""

import numpy as np

from bridge.runtime.jit import kernel
from lexicons.arrays import Ints


@kernel
def nearest_path(offsets: Ints, dst: Ints, words: Ints, reference: Ints) -> tuple[int, Ints]:
    """Its errors and its arcs. Word 0 is silence."""
    nodes, length = len(offsets) - 1, len(reference)
    # The fewest errors from each node and each place in the reference to the end of both.
    errors = np.full((nodes, length + 1), nodes + length, np.int32)
    errors[nodes - 1, length] = 0
    for node in range(nodes - 1, -1, -1):
        row = errors[node]
        for arc in range(offsets[node], offsets[node + 1]):
            after, word = errors[dst[arc]], words[arc]
            for at in range(length + 1):
                row[at] = min(row[at], after[at] + (word != 0))
            for at in range(length if word else 0):
                row[at] = min(row[at], after[at + 1] + (word != reference[at]))
        for at in range(length - 1, -1, -1):
            row[at] = min(row[at], row[at + 1] + 1)

    path, count, node, at = np.empty(nodes, np.int64), 0, 0, 0
    while node < nodes - 1:
        for arc in range(offsets[node], offsets[node + 1]):
            after, word, left = errors[dst[arc]], words[arc], errors[node, at]
            paired = word != 0 and at < length and after[at + 1] + (word != reference[at]) == left
            if paired or after[at] + (word != 0) == left:
                path[count], node, count, at = arc, dst[arc], count + 1, at + paired
                break
        else:
            at += 1
    return errors[0, 0], path[:count]


def edit_distance(said: Ints, reference: Ints) -> int:
    """Between two strings of positive numbers: the first is a lattice with one path."""
    offsets = np.minimum(np.arange(len(said) + 2), len(said))
    return int(nearest_path(offsets, offsets[1:].astype(np.int32), said, reference)[0])
