"""Word classes by the exchange algorithm, with one set for predecessors and another for successors."""

import numpy as np
from scipy import sparse

from lexicons.arrays import Floats, Ints
from lexicons.compiling import kernel

FEWEST_EXAMPLES = 3  # rarer words share one class, as their neighbours are mostly chance
_MOST_SWEEPS = 8
_TABULATED = 1 << 20


def cluster(pairs: Ints, words: int, classes: int) -> tuple[Ints, Ints]:
    """Each word's class as the first of a pair, and as the second, that make the pairs likeliest."""
    assigned, movable = [], []
    for side in pairs.T:
        counts = np.bincount(side, minlength=words)
        order = np.argsort(-counts, kind="stable")
        common = order[counts[order] >= FEWEST_EXAMPLES]
        own = np.full(words, classes - 1)
        own[common] = np.arange(len(common)) % max(classes - 1, 1)
        assigned.append(own)
        movable.append(common)
    n = np.arange(min(len(pairs) + 1, _TABULATED))
    table = (n * np.log(np.maximum(n, 1))).astype(float)
    for _ in range(_MOST_SWEEPS):
        moved = 0
        for side in (1, 0):
            neighbours = assigned[1 - side][pairs[:, 1 - side]]
            by_word = sparse.csr_array(
                (np.ones(len(pairs), np.int64), (pairs[:, side], neighbours)), (words, classes)
            )
            joint = class_pair_counts(neighbours, assigned[side][pairs[:, side]], classes)
            bounds, others = by_word.indptr.astype(np.int64), by_word.indices.astype(np.int64)
            moved += _sweep(movable[side], bounds, others, by_word.data, assigned[side], joint, table)
        if not moved:
            break
    return assigned[0], assigned[1]


def class_pair_counts(first: Ints, second: Ints, classes: int) -> Ints:
    return np.bincount(first * classes + second, minlength=classes**2).reshape(classes, classes)


@kernel
def _sweep(
    words: Ints, bounds: Ints, others: Ints, counts: Ints, own: Ints, joint: Ints, table: Floats
) -> int:
    """Move each word to its best class. `joint[other, class]` counts pairs, and `table` has n log n."""

    def gain(before: int, added: int) -> float:
        after = before + added
        if after < len(table):
            return table[after] - table[before]
        return after * np.log(after) - before * np.log(max(before, 1))

    totals, gains, moved = joint.sum(axis=0), np.empty(len(joint)), 0
    for word in words:
        first, stop, old = bounds[word], bounds[word + 1], own[word]
        total = int(counts[first:stop].sum())
        totals[old] -= total
        for k in range(len(gains)):
            gains[k] = -gain(totals[k], total)
        for n in range(first, stop):
            row = joint[others[n]]
            row[old] -= counts[n]
            for k in range(len(gains)):
                gains[k] += gain(row[k], counts[n])
        own[word] = gains.argmax() if gains.max() > gains[old] + 1e-6 else old
        totals[own[word]] += total
        for n in range(first, stop):
            joint[others[n], own[word]] += counts[n]
        moved += own[word] != old
    return moved
