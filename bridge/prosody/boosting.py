"""Boosted trees that correct the rule's scores. A tree asks one question at each depth."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from lexicons.arrays import Floats, Ints

_TREES, _DEPTH, _LEARNING_RATE = 200, 5, 0.06
_BINS, _INPUTS_TRIED, _MOST_ROWS = 32, 24, 20000  # for each question
_LEAF_PRIOR = 10  # keeps a leaf of few words near zero, so a tiny corpus leaves the rule as it is
_DOUBTING_WORDS = 1000  # with many more labels than this, the rule counts for half


class Trees(NamedTuple):
    trust: Floats  # one number, which scales the rule's scores
    inputs: Ints  # [trees, depth]: what each question is about
    thresholds: Floats
    leaves: Floats  # [trees, 2 ** depth, levels]

    def __call__(self, inputs: Floats, scores: Floats) -> Floats:
        """The scores are of shape [words, levels]."""
        answers = inputs[:, self.inputs] > self.thresholds
        reached = answers @ (1 << np.arange(answers.shape[2])[::-1])  # they are the bits of a leaf's number
        return self.trust * scores + self.leaves[np.arange(len(self.leaves)), reached].sum(axis=1)


def fit_trees(inputs: Floats, scores: Floats, levels: Ints) -> Trees:
    """Each tree takes a short Newton step on the cross entropy. With no words, there are no trees."""
    random, count, width = np.random.default_rng(0), len(levels), scores.shape[1]
    size = _TREES if count else 0
    trees = Trees(
        np.array([1 - 0.5 * count / (count + _DOUBTING_WORDS)], np.float32),
        np.zeros((size, _DEPTH), np.int32),
        np.zeros((size, _DEPTH), np.float32),
        np.zeros((size, 1 << _DEPTH, width), np.float32),
    )
    if not count:
        return trees
    cuts = np.quantile(inputs, np.arange(1, _BINS) / _BINS, axis=0).T.astype(np.float32)
    bins = np.stack([np.searchsorted(*pair).astype(np.uint8) for pair in zip(cuts, inputs.T, strict=True)])
    scores, targets = trees.trust * scores, np.eye(width)[levels]
    for asked, thresholds, leaves in zip(*trees[1:], strict=True):
        rows = random.choice(count, _MOST_ROWS, replace=False) if count > _MOST_ROWS else np.arange(count)
        found = softmax(scores[rows], axis=-1)
        gradients, curvatures = targets[rows] - found, found * (1 - found)
        # A question is chosen for what it tells of the lowest level and the highest.
        moments = np.stack([curvatures.mean(axis=1), gradients[:, 0], gradients[:, -1]])
        reached = np.zeros(count, np.int64)
        for depth in range(_DEPTH):
            tried = random.choice(len(bins), _INPUTS_TRIED, replace=False)
            best, cut = _best_question(bins[tried][:, rows], reached[rows], 1 << depth, moments)
            asked[depth], thresholds[depth] = tried[best], cuts[tried[best], cut]
            reached = 2 * reached + (bins[tried[best]] > cut)
        for level in range(width):
            slope, bend = (
                np.bincount(reached[rows], x[:, level], len(leaves)) for x in (gradients, curvatures)
            )
            leaves[:, level] = _LEARNING_RATE * slope / (bend + _LEAF_PRIOR)
        scores += leaves[reached]
    return trees


def _best_question(bins: Ints, reached: Ints, nodes: int, moments: Floats) -> tuple[int, int]:
    """The row of `bins`, and the last bin to answer no, that gain most over all the nodes."""
    shape = len(bins), nodes, _BINS
    cells = (bins + _BINS * (reached + nodes * np.arange(len(bins))[:, None])).ravel()
    sums = [np.bincount(cells, np.tile(moment, len(bins)), np.prod(shape)) for moment in moments]
    below = np.reshape(sums, (-1, *shape)).cumsum(axis=3)
    gains = sum(
        np.square(side[1:]).sum(axis=0) / (side[0] + _LEAF_PRIOR) for side in (below, below[..., -1:] - below)
    )
    return divmod(int(np.sum(gains, axis=1)[:, :-1].argmax()), _BINS - 1)
