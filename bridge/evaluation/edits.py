"""The alignment of two strings of words that sclite chooses.

Libraries offer sclite's costs but break ties differently, which changes the count of errors.
"""

from collections.abc import Sequence

import numpy as np

SUBSTITUTION_COST, GAP_COST = 4, 3
_PAIR, _INSERT, _DELETE = range(3)  # in order of preference


def count_edits(reference: Sequence[str], hypothesis: Sequence[str]) -> tuple[int, int, int]:
    """Substitutions, deletions and insertions."""
    if reference == hypothesis:
        return 0, 0, 0
    numbers = {word: number for number, word in enumerate(hypothesis)}
    said = np.array([numbers[word] for word in hypothesis], int)
    moves = np.full((len(reference) + 1, len(said) + 1), _DELETE, np.uint8)
    moves[0] = _INSERT
    # Each cost is kept less that of inserting up to its column, so insertions are a running minimum.
    costs = np.zeros(len(said) + 1, int)
    for word, row in zip(reference, moves[1:, 1:], strict=True):
        paired = costs[:-1] + np.where(said == numbers.get(word, -1), -GAP_COST, SUBSTITUTION_COST - GAP_COST)
        costs += GAP_COST
        np.minimum(costs[1:], paired, out=costs[1:])
        costs = np.minimum.accumulate(costs)
        row[costs[1:] == costs[:-1]] = _INSERT
        row[costs[1:] == paired] = _PAIR
    i, j, counts = len(reference), len(said), [0, 0, 0]
    while i or j:
        move = int(moves[i, j])
        counts[move] += move != _PAIR or reference[i - 1] != hypothesis[j - 1]
        i, j = i - (move != _INSERT), j - (move != _DELETE)
    return counts[_PAIR], counts[_DELETE], counts[_INSERT]
