"""Log-linear models over tables of options, with features known by their fingerprints."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bridge.runtime.jit import kernel, unsigned
from lexicons.arrays import Bools, Floats, Ints

# Arrays of whole numbers that broadcast to the table. Each combination of their values is a feature.
Template = tuple[NDArray[Any], ...]
# From the scores of a table: the log of its partition function, and each option's posterior.
Normaliser = Callable[[Floats], tuple[float, Floats]]

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_COMMON = 20  # a feature that no right option has is kept if this many wrong ones do
_ITERATIONS = 100


def _keys(templates: Iterable[Template]) -> Iterator[Ints]:
    for number, template in enumerate(templates, 1):
        keys = np.full((1, 1), number, np.uint64) * _MULTIPLIER
        for values in template:
            keys = (keys ^ (keys >> np.uint64(29)) ^ values.astype(np.uint64)) * _MULTIPLIER
        yield keys


def _find(known: Ints, keys: Ints) -> Ints:
    """The place of each key among the known ones, or one past their end."""
    places = np.searchsorted(known, keys)
    return np.where(np.append(known, np.uint64(0))[places] == keys, places, len(known))


@kernel
def _row_sums(table: Ints, weights: Floats) -> Floats:
    """A row lists an option's features, with -1 for none. A sparse matrix takes four times the memory."""
    sums = np.zeros(len(table))
    for row in range(len(table)):
        total = 0.0
        for feature in table[row]:
            if feature >= 0:
                total += weights[unsigned(feature)]
        sums[row] = total
    return sums


@kernel
def _feature_sums(table: Ints, values: Floats, count: int) -> Floats:
    sums = np.zeros(count)
    for row in range(len(table)):
        value = values[row]
        for feature in table[row]:
            if feature >= 0:
                sums[unsigned(feature)] += value
    return sums


class Weights(NamedTuple):
    keys: Ints  # sorted fingerprints of features
    values: Floats

    def scores(self, templates: Iterable[Template]) -> Floats:
        values = np.append(self.values, 0)
        return sum((values[_find(self.keys, keys)] for keys in _keys(templates)), np.zeros((1, 1)))

    @classmethod
    def fit(
        cls,
        templates: Iterable[Template],
        right: Bools,
        possible: Bools,
        normaliser: Normaliser,
        penalty: float,
    ) -> "Weights":
        """The likeliest weights under a Gaussian prior whose precision is `penalty`."""
        from scipy.optimize import minimize

        features, columns, truth = [], [], right[possible]
        for keys in _keys(templates):
            own = np.broadcast_to(keys, right.shape)[possible]
            distinct, counts = np.unique(own, return_counts=True)
            features.append(np.union1d(distinct[counts >= _COMMON], own[truth]))
            places = _find(features[-1], own)
            numbers = np.where(places < len(features[-1]), places + sum(map(len, features[:-1])), -1)
            columns.append(numbers.astype(np.int32))
        known, table = np.concatenate(features), np.stack(columns, axis=1)
        del columns

        def loss(weights: Floats) -> tuple[float, Floats]:
            scores = np.full(right.shape, -np.inf)
            scores[possible] = _row_sums(table, weights)
            total, posteriors = normaliser(scores)
            gradient = _feature_sums(table, posteriors[possible] - truth, len(known)) + penalty * weights
            return total - scores[right].sum() + penalty * (weights @ weights) / 2, gradient

        best = minimize(
            loss, np.zeros(len(known)), jac=True, method="L-BFGS-B", options={"maxiter": _ITERATIONS}
        )
        order = np.argsort(known)
        return cls(known[order], best.x[order].astype(np.float32))


def one_a_row(scores: Floats) -> tuple[float, Floats]:
    totals = np.logaddexp.reduce(scores, axis=1, keepdims=True)
    return totals.sum(), np.exp(scores - totals)
