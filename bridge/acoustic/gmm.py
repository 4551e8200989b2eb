"""Mixtures of diagonal Gaussians, one for each leaf of a tree (H1), and their re-estimation.

In a semi-continuous model (S2), further leaves borrow the Gaussians of those, with weights of their own.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from lexicons.arrays import Floats, Ints, offsets_of, ranges

VARIANCE_FLOOR = 0.01  # of the average variance within a leaf
FEWEST_FRAMES = 3.0  # a Gaussian that draws fewer is dropped
FRAMES_TO_SPLIT = 20.0  # a leaf gets no more than one Gaussian for this many frames
WEIGHT_SMOOTHING = 20.0  # frames' worth of a codebook's weights in those of each leaf that shares it
_SPLIT_DEVIATIONS = 0.2


def moments(statistics: Floats) -> tuple[Floats, Floats, Floats]:
    """Counts, means and variances, from rows of [count, sums..., sums of squares...]."""
    counts = statistics[..., 0]
    means, squares = np.split(statistics[..., 1:] / np.maximum(counts, 1e-10)[..., None], 2, axis=-1)
    return counts, means, np.maximum(squares - means**2, 0)


@dataclass(frozen=True, eq=False)
class Gmm:
    bounds: Ints  # leaf l owns Gaussians bounds[l] to bounds[l + 1]
    weights: Floats  # [Gaussians]
    means: Floats  # [Gaussians, dimension]
    variances: Floats
    codebooks: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # the lender of each further leaf
    borrowed_weights: Floats = field(default_factory=lambda: np.zeros(0))  # of those leaves, end to end

    @classmethod
    def flat(cls, leaves: int, dimension: int) -> "Gmm":
        shape = (leaves, dimension)
        return cls(np.arange(leaves + 1), np.ones(leaves), np.zeros(shape), np.ones(shape))

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def dimension(self) -> int:
        return int(self.means.shape[1])

    @cached_property
    def leaf_of(self) -> Ints:
        return np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))

    @property
    def leaves(self) -> int:
        return len(self.bounds) - 1 + len(self.codebooks)

    @cached_property
    def owners(self) -> Ints:
        """For every leaf, the one whose Gaussians it uses."""
        return np.append(np.arange(len(self.bounds) - 1), self.codebooks)

    @cached_property
    def components(self) -> tuple[Ints, Ints]:
        """Of all leaves' mixtures, end to end: their bounds, and the Gaussian of each component."""
        sizes = np.diff(self.bounds)[self.owners]
        return offsets_of(sizes), ranges(self.bounds[self.owners], sizes)

    def lent_to(self, codebooks: Ints) -> "Gmm":
        """With a further leaf for each of these, that starts with its weights."""
        gaussians = ranges(self.bounds[codebooks], np.diff(self.bounds)[codebooks])
        return replace(self, codebooks=codebooks, borrowed_weights=self.weights[gaussians])

    def untied(self) -> "Gmm":
        """The same densities, every leaf having its own copy of the Gaussians."""
        bounds, gaussians = self.components
        weights = np.append(self.weights, self.borrowed_weights)
        return Gmm(bounds, weights, self.means[gaussians], self.variances[gaussians])

    def reweighted(self, counts: Floats) -> "Gmm":
        """With weights from each component's count, drawn toward those of its whole codebook."""
        bounds, gaussians = self.components
        pooled = np.bincount(gaussians, counts) + 0.1
        counts = counts + WEIGHT_SMOOTHING * (pooled / self.per_leaf(pooled)[self.leaf_of])[gaussians]
        weights = counts / np.add.reduceat(counts, bounds[:-1]).repeat(np.diff(bounds))
        return replace(self, weights=weights[: len(self)], borrowed_weights=weights[len(self) :])

    def per_leaf(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.bounds[:-1])

    def reestimated(self, statistics: Floats, smoothing: float) -> "Gmm":
        """The same Gaussians fitted to their statistics.

        Each variance is drawn toward its leaf's, and that toward the average leaf's, as if by
        `smoothing` frames. A Gaussian that saw nothing takes its leaf's mean, or else the global one.
        Where Gaussians are shared, the weights are left to `reweighted`.
        """
        counts, means, variances = moments(statistics)
        leaf_counts, leaf_means, leaf_variances = moments(self.per_leaf(statistics))
        _, global_mean, global_variance = moments(statistics.sum(axis=0))
        average = np.maximum(leaf_counts @ leaf_variances / leaf_counts.sum(), 1e-3 * global_variance + 1e-8)

        def smoothed(counts: Floats, variances: Floats, prior: Floats) -> Floats:
            return prior + (counts / (counts + smoothing + 1e-6))[:, None] * (variances - prior)

        leaf_variances = smoothed(leaf_counts, leaf_variances, average)
        unseen = leaf_counts < 1e-3
        leaf_means[unseen], leaf_variances[unseen] = global_mean, global_variance + average
        variances = np.maximum(
            smoothed(counts, variances, leaf_variances[self.leaf_of]), VARIANCE_FLOOR * average
        )
        means[counts < 1e-3] = leaf_means[self.leaf_of[counts < 1e-3]]
        weights = (counts + 0.1) / self.per_leaf(counts + 0.1)[self.leaf_of]
        weights = self.weights if len(self.codebooks) else weights
        return replace(self, weights=weights, means=means, variances=variances)

    def resized(self, counts: Floats, target: int, power: float = 0.25) -> "Gmm":
        """Drop starved Gaussians and split heavy ones, toward `target` in all.

        Leaves share the target in proportion to their counts raised to `power`.
        """
        heaviest_first = np.lexsort((-counts, self.leaf_of))
        rank = np.empty(len(self), np.int64)
        rank[heaviest_first] = np.arange(len(self)) - self.bounds[self.leaf_of]
        kept = (counts >= FEWEST_FRAMES) | (rank == 0)
        missing = _shares(self.per_leaf(counts), target, power) - np.bincount(self.leaf_of, kept)
        split = (rank < missing[self.leaf_of]) & (counts >= FRAMES_TO_SPLIT)
        copies = kept.astype(np.int64) + split
        source = np.repeat(np.arange(len(self)), copies)
        twins = np.flatnonzero(source[1:] == source[:-1])
        means, variances = self.means[source], self.variances[source]
        signs = np.random.default_rng(len(self)).choice([-1, 1], (len(twins), self.dimension))
        step = _SPLIT_DEVIATIONS * signs * np.sqrt(variances[twins])
        means[twins] += step
        means[twins + 1] -= step
        leaf_of, weights = self.leaf_of[source], self.weights[source] / copies[source]
        return Gmm(
            offsets_of(np.bincount(leaf_of)),
            weights / np.bincount(leaf_of, weights)[leaf_of],
            means,
            variances,
        )


def _shares(counts: Floats, target: int, power: float) -> Floats:
    """Gaussians for each leaf: the largest allotment, by bisection on its scale, within the target."""
    claims, most = counts**power, np.maximum(counts // FRAMES_TO_SPLIT, 1)
    low, high = 0.0, float(target)
    for _ in range(32):
        scale = (low + high) / 2
        low, high = (
            (scale, high) if np.clip(np.rint(scale * claims), 1, most).sum() <= target else (low, scale)
        )
    shares: Floats = np.clip(np.rint(low * claims), 1, most)
    return shares
