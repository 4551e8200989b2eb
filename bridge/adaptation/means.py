"""MAP estimates of means, and vector field smoothing (O3).

Here and in `mllr`, the evidence is each Gaussian's count and the sum of its frames, and a prior is in frames.
"""

from collections.abc import Iterator

import numpy as np

from lexicons.arrays import Floats, Ints

_SEEN = 0.5  # frames; a Gaussian with fewer tells its neighbours nothing
_ROWS_AT_ONCE = 256


def standardized(means: Floats, variances: Floats) -> Floats:
    """Centred, and in units of the usual deviation, so that distances weigh all dimensions alike."""
    return (means - means.mean(axis=0)) / np.sqrt(variances.mean(axis=0))


def map_means(means: Floats, counts: Floats, sums: Floats, prior: float) -> Floats:
    """(prior * mean + sum) / (prior + count), which leaves an unseen mean exactly as it is."""
    return means + (sums - counts[:, None] * means) / (prior + counts[:, None])


def smoothed_means(
    means: Floats,
    variances: Floats,
    counts: Floats,
    sums: Floats,
    prior: float,
    neighbours: int,
    reach: float,
) -> Floats:
    """MAP-VFS. Each mean first moves as MAP moves its nearest seen neighbours, and that is its prior.

    So an unseen Gaussian is interpolated, a rare one is smoothed, and a frequent one follows its own frames.
    A neighbour weighs exp(-mean squared distance / reach), against 1 for staying in place.
    """
    seen, priors = np.flatnonzero(counts >= _SEEN), means.copy()
    if len(seen):
        shifts = (map_means(means, counts, sums, prior) - means)[seen]
        for rows, nearest, distances in _nearest(standardized(means, variances), seen, neighbours):
            weights = np.exp(-distances / (reach * means.shape[1]))
            weights /= 1 + weights.sum(axis=1, keepdims=True)
            priors[rows] += np.einsum("gk,gkd->gd", weights, shifts[nearest])
    return map_means(priors, counts, sums, prior)


def _nearest(places: Floats, seen: Ints, count: int) -> Iterator[tuple[Ints, Ints, Floats]]:
    """Some rows at a time: the nearest of the seen, and their squared distances. Its own is infinite."""
    places, count = places.astype(np.float32), min(count, len(seen))
    norms, targets = np.square(places).sum(axis=1), -2 * places[seen].T
    for rows in np.array_split(np.arange(len(places)), len(places) // _ROWS_AT_ONCE + 1):
        distances = places[rows] @ targets
        distances += norms[seen]
        itself = np.flatnonzero((seen >= rows[0]) & (seen <= rows[-1]))
        distances[seen[itself] - rows[0], itself] = np.inf
        nearest = np.argpartition(distances, count - 1, axis=1)[:, :count]
        yield rows, nearest, np.take_along_axis(distances, nearest, 1) + norms[rows, None]
