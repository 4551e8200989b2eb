"""The alignment of two strings of words that sclite chooses.

Libraries offer sclite's costs but break ties differently, which changes the count of errors.
"""

from collections.abc import Sequence

import numpy as np

from lexicons import InputError

SUBSTITUTION_COST, GAP_COST = 4, 3
MOST_PAIRS = 4 * 10**9  # of a reference's word and a hypothesis's; each takes a byte
_PAIR, _INSERT, _DELETE = range(3)  # in order of preference

Pair = tuple[int | None, int | None]  # places in the reference and the hypothesis; None is a gap


def count_edits(reference: Sequence[str], hypothesis: Sequence[str]) -> tuple[int, int, int]:
    """Substitutions, deletions and insertions."""
    if reference == hypothesis:
        return 0, 0, 0
    pairs = aligned_pairs(reference, hypothesis)
    substitutions = sum(reference[i] != hypothesis[j] for i, j in pairs if i is not None and j is not None)
    return substitutions, len(pairs) - len(hypothesis), len(pairs) - len(reference)


def aligned_pairs(reference: Sequence[str], hypothesis: Sequence[str]) -> list[Pair]:
    """Every word of both strings, in order."""
    if reference == hypothesis:
        return [(at, at) for at in range(len(reference))]
    if len(reference) * len(hypothesis) > MOST_PAIRS:
        sizes = f"{len(reference):,} and {len(hypothesis):,} labels"
        raise InputError(f"two strings of {sizes} are too long to compare; score the recording in parts")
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
    i, j, pairs = len(reference), len(said), []
    while i or j:
        move = int(moves[i, j])
        i, j = i - (move != _INSERT), j - (move != _DELETE)
        pairs.append((None if move == _INSERT else i, None if move == _DELETE else j))
    return pairs[::-1]
