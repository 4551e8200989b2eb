"""Maximum-likelihood linear transforms of features: fMLLR for a speaker, MLLT for a model.

Both maximise  count * log|det A| + sum over rows d of (w_d . k_d - w_d G_d w_d / 2)  a row at a
time (Gales 1998, 1999), and differ only in their statistics.
"""

from dataclasses import dataclass

import numpy as np

from bridge.acoustic.gmm import Gmm
from bridge.acoustic.posteriors import GaussianPosteriors
from bridge.runtime.jit import hot_kernel
from lexicons.arrays import Bools, Floats

_SWEEPS = 20
_ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class TransformStatistics:
    count: float
    linear: Floats  # k, of shape [outputs, inputs]
    quadratic: Floats  # G, of shape [outputs, inputs, inputs]

    def __add__(self, other: "TransformStatistics") -> "TransformStatistics":
        return TransformStatistics(
            self.count + other.count, self.linear + other.linear, self.quadratic + other.quadratic
        )

    def __mul__(self, weight: float) -> "TransformStatistics":
        return TransformStatistics(self.count * weight, self.linear * weight, self.quadratic * weight)

    def estimate(self) -> Floats:
        """Of shape [outputs, inputs]; for fMLLR the last column is the offset."""
        transform = np.eye(*self.linear.shape)
        ridge = 1e-6 * self.quadratic * np.eye(transform.shape[1]) + 1e-10 * np.eye(transform.shape[1])
        inverses = np.linalg.inv(self.quadratic + ridge)
        targets = np.einsum("dij,dj->di", inverses, self.linear)
        cofactors, spare = np.eye(len(transform)), np.empty((2, transform.shape[1]))
        _update_rows(self.count, inverses, targets, transform, cofactors, spare)
        return transform.astype(np.float32)


def apply_affine(transform: Floats, features: Floats) -> Floats:
    return features @ transform[:, :-1].T + transform[:, -1]


def fmllr_statistics(gmm: Gmm, features: Floats, posteriors: GaussianPosteriors) -> TransformStatistics:
    """For the affine transform that takes these features closest to the Gaussians that they share."""
    precisions, pulls = np.zeros((2, *features.shape), np.float32)
    _sum_by_frame(gmm.means, gmm.variances, posteriors, precisions, pulls)
    used = np.flatnonzero(precisions[:, 0])
    inputs = _with_ones(features[used])
    count = float(posteriors["weight"].sum(dtype=float))
    return TransformStatistics(
        count, (pulls[used].T @ inputs).astype(float), _scatter(inputs, precisions[used])
    )


def fmllr_prior(gmm: Gmm, leaves: Bools) -> TransformStatistics:
    """What one frame drawn from these leaves would add. Alone it gives the identity, so a speaker with
    little speech is adapted little."""
    weights = gmm.weights * leaves[gmm.leaf_of]
    precisions = (weights / weights.sum())[:, None] / gmm.variances
    inputs, diagonal = _with_ones(gmm.means), np.arange(gmm.dimension)
    quadratic = _scatter(inputs, precisions.astype(np.float32))
    quadratic[:, diagonal, diagonal] += precisions.T @ gmm.variances
    return TransformStatistics(1.0, (precisions * gmm.means).T @ inputs, quadratic)


def mllt_statistics(gmm: Gmm, features: Floats, posteriors: GaussianPosteriors) -> TransformStatistics:
    """For the rotation of features and means under which diagonal covariances fit best."""
    gaussians, weights = posteriors["gaussian"], posteriors["weight"]
    residuals = features[posteriors["frame"]] - gmm.means.astype(np.float32)[gaussians]
    quadratic = _scatter(residuals, weights[:, None] / gmm.variances.astype(np.float32)[gaussians])
    return TransformStatistics(float(weights.sum(dtype=float)), np.zeros(quadratic.shape[:2]), quadratic)


def _with_ones(features: Floats) -> Floats:
    return np.column_stack([features, np.ones(len(features), np.float32)]).astype(np.float32, copy=False)


def _scatter(vectors: Floats, weights: Floats) -> Floats:
    """For each column of the weights, the weighted sum of the vectors' outer products."""
    rows, columns = np.tril_indices(vectors.shape[1])
    products = np.empty((_ROWS_AT_ONCE, len(rows)), np.float32)
    packed = np.zeros((weights.shape[1], len(rows)))
    for first in range(0, len(vectors), _ROWS_AT_ONCE):
        some = slice(first, first + _ROWS_AT_ONCE)
        _outer_products(vectors[some], products)
        packed += weights[some].T @ products[: len(vectors[some])]
    scatter = np.empty((len(packed), vectors.shape[1], vectors.shape[1]))
    scatter[:, rows, columns] = scatter[:, columns, rows] = packed
    return scatter


@hot_kernel
def _outer_products(vectors: Floats, products: Floats) -> None:
    """Lower triangles, a row at a time."""
    for n in range(len(vectors)):
        vector, first = vectors[n], 0
        for i in range(len(vector)):
            row, scale = products[n, first : first + i + 1], vector[i]
            for j in range(i + 1):
                row[j] = scale * vector[j]
            first += i + 1


@hot_kernel
def _sum_by_frame(
    means: Floats, variances: Floats, posteriors: GaussianPosteriors, precisions: Floats, pulls: Floats
) -> None:
    for posterior in posteriors:
        frame, gaussian = posterior["frame"], posterior["gaussian"]
        for d in range(means.shape[1]):
            precision = posterior["weight"] / variances[gaussian, d]
            precisions[frame, d] += precision
            pulls[frame, d] += precision * means[gaussian, d]


@hot_kernel
def _update_rows(
    count: float, inverses: Floats, targets: Floats, transform: Floats, cofactors: Floats, spare: Floats
) -> None:
    """`cofactors` is kept as the transposed inverse of the transform's square part."""
    outputs, inputs = transform.shape
    direction, change = spare[0], spare[1]
    for _ in range(_SWEEPS):
        for d in range(outputs):
            cofactor = cofactors[d]
            for i in range(inputs):
                direction[i] = _dot(cofactor, inverses[d, i])
            # The row is alpha * direction + target, with alpha the positive root of a quadratic.
            a, b = _dot(cofactor, direction), _dot(cofactor, targets[d])
            alpha = (np.sqrt(b * b + 4 * a * count) - b) / (2 * a)
            for i in range(inputs):
                change[i] = alpha * direction[i] + targets[d, i] - transform[d, i]
                transform[d, i] += change[i]
            growth = 1 + _dot(cofactor, change)  # Sherman-Morrison
            for i in range(outputs):
                cofactor[i] /= growth
            for other in range(outputs):
                if other != d:
                    overlap = _dot(cofactors[other], change)
                    for i in range(outputs):
                        cofactors[other, i] -= overlap * cofactor[i]


@hot_kernel
def _dot(a: Floats, b: Floats) -> float:
    """Over the length of `a`."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total
