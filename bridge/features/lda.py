"""Linear discriminant analysis from additive statistics."""

from dataclasses import dataclass

import numpy as np

from bridge.runtime.jit import sum_groups
from lexicons.arrays import Floats, Ints


@dataclass(frozen=True)
class LdaStatistics:
    counts: Floats  # [classes]
    sums: Floats  # [classes, dimension]
    scatter: Floats  # [dimension, dimension]

    @classmethod
    def of(cls, features: Floats, labels: Ints, classes: int) -> "LdaStatistics":
        sums = sum_groups(features, np.arange(len(labels)), labels.astype(np.int64), classes)
        counts = np.bincount(labels, minlength=classes).astype(float)
        return cls(counts, sums, (features.T @ features).astype(float))

    def __add__(self, other: "LdaStatistics") -> "LdaStatistics":
        return LdaStatistics(self.counts + other.counts, self.sums + other.sums, self.scatter + other.scatter)

    def estimate(self, dimension: int) -> Floats:
        """The most discriminating directions, as rows, scaled to unit variance within a class."""
        total, mean = self.counts.sum(), self.sums.sum(axis=0) / self.counts.sum()
        of_means = self.sums.T @ (self.sums / np.maximum(self.counts, 1)[:, None]) / total
        within, between = self.scatter / total - of_means, of_means - np.outer(mean, mean)
        within += np.diag(1e-4 * np.diag(within) + 1e-8)  # a tiny corpus leaves it singular
        whiten = np.linalg.inv(np.linalg.cholesky(within))
        _, directions = np.linalg.eigh(whiten @ between @ whiten.T)
        matrix: Floats = directions[:, ::-1][:, :dimension].T @ whiten
        return matrix
