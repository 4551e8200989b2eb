"""MLLR of means, with a regression tree (S3).

The tree halves the Gaussians by their means, the class with the most frames first. A class with too few
keeps its parent's transform. One with enough has its parent's as a prior, so there is no sudden step.
"""

import heapq

import numpy as np

from bridge.adaptation.means import standardized
from lexicons.arrays import Bools, Floats

_REFINEMENTS = 5


def mllr_means(
    means: Floats, variances: Floats, counts: Floats, sums: Floats, prior: float, classes: int, fewest: float
) -> Floats:
    """At most `classes` leaves, and a transform for each node that has `fewest` frames."""
    places, adapted = standardized(means, variances), means.copy()
    waiting = [(0.0, 0, np.arange(len(means)))]  # the second is the order of arrival, which breaks ties
    leaves = 1
    while waiting:
        *_, own = heapq.heappop(waiting)
        if counts[own].sum() < fewest:
            continue
        residuals = sums[own] - counts[own, None] * adapted[own]
        adapted[own] += _regression(places[own], variances[own], counts[own], residuals, prior)
        if leaves < classes and (side := _halves(places[own])).any():
            leaves += 1
            for n, half in enumerate((own[side], own[~side])):
                heapq.heappush(waiting, (-counts[half].sum(), 2 * leaves + n, half))
    return adapted


def _regression(places: Floats, variances: Floats, counts: Floats, residuals: Floats, prior: float) -> Floats:
    """The likeliest shifts that are affine in the means, a dimension at a time (Leggetter and Woodland).

    The prior is that many frames, spread over the class, that ask for no shift.
    """
    size = places.shape[1]
    inputs = np.column_stack([places - places.mean(axis=0), np.ones(len(places))])
    precisions = (counts + prior / len(counts))[:, None] / variances
    quadratic = np.stack([(inputs.T * own) @ inputs for own in precisions.T])
    # Those frames scatter around their means, which keeps a class of few Gaussians from being singular.
    quadratic[:, range(size), range(size)] += prior * (1 / variances).mean(axis=0)[:, None]
    rows = np.linalg.solve(quadratic, ((residuals / variances).T @ inputs)[..., None])[..., 0]
    shifts: Floats = inputs @ rows.T
    return shifts


def _halves(places: Floats) -> Bools:
    """Two-means, starting from a cut across the principal axis. All False if they cannot be parted."""
    centred = places - places.mean(axis=0)
    side: Bools = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1] > 0
    for _ in range(_REFINEMENTS):
        if side.all() or not side.any():
            return np.zeros(len(places), bool)
        one, other = centred[side].mean(axis=0), centred[~side].mean(axis=0)
        side = (centred - (one + other) / 2) @ (one - other) > 0
    return side
