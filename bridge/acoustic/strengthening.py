"""Prominence as a gesture that enlarges a vowel's distance from the neutral vowel (H20).

Each vowel's mixtures get a prominent twin. The two differ only in one factor on that distance, shared by all.
"""

import numpy as np

from bridge.acoustic.gmm import Gmm, moments
from bridge.acoustic.tree import Question, Tree
from lexicons.arrays import Bools, Floats, Ints, offsets_of, ranges
from lexicons.entries import YES
from lexicons.schemes.rhythm import PROMINENT


def with_prominent_leaves(tree: Tree, leaves: Ints, centre: int) -> Tree:
    """The given leaves ask whether the phone is prominent. Their twins follow the old leaves, in order."""
    nodes = ~np.arange(tree.leaves)
    nodes[leaves] = len(tree.splits) + np.arange(len(leaves))
    roots, splits = tree.roots.copy(), tree.splits.copy()
    for children in (roots, splits[:, 2:]):
        children[children < 0] = nodes[~children[children < 0]]
    twins = tree.leaves + np.arange(len(leaves))
    added = np.column_stack(np.broadcast_arrays(centre, len(tree.questions), ~leaves, ~twins))
    return Tree((*tree.questions, Question(PROMINENT, (YES,))), roots, np.vstack([splits, added]))


def with_twins(gmm: Gmm, leaves: Ints) -> Gmm:
    leaves = np.append(np.arange(len(gmm.bounds) - 1), leaves)
    sizes = np.diff(gmm.bounds)[leaves]
    rows = ranges(gmm.bounds[leaves], sizes)
    return Gmm(offsets_of(sizes), gmm.weights[rows], gmm.means[rows], gmm.variances[rows])


def scaled(gmm: Gmm, statistics: Floats, groups: list[Bools]) -> tuple[Gmm, list[float]]:
    """Each group of Gaussians, with the factor of greatest likelihood. Neutral is the mean of all groups."""
    counts, observed, _ = moments(statistics)
    neutral = moments(statistics[np.any(groups, axis=0)].sum(axis=0))[1]
    means, factors = gmm.means.copy(), []
    for own in groups:
        distances = gmm.means[own] - neutral
        pulls = counts[own, None] * distances / gmm.variances[own]
        factors.append(
            float((np.sum(pulls * (observed[own] - neutral)) + 1) / (np.sum(pulls * distances) + 1))
        )
        means[own] = neutral + factors[-1] * distances
    return Gmm(gmm.bounds, gmm.weights, means, gmm.variances), factors
