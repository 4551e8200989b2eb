import numpy as np
import pytest
import scipy.special
import scipy.stats

from bridge.acoustic.densities import Densities
from bridge.acoustic.gmm import Gmm, moments
from bridge.acoustic.posteriors import POSTERIOR, Occupancy, gaussian_posteriors, gaussian_statistics
from bridge.acoustic.transforms import apply_affine, fmllr_prior, fmllr_statistics, mllt_statistics
from bridge.runtime import lanes
from bridge.search.beam_search import Scores, _fill_column
from lexicons.arrays import offsets_of


def random_gmm(random, sizes, dimension):
    shape = (sum(sizes), dimension)
    weights = np.concatenate([random.dirichlet(np.ones(size)) for size in sizes])
    return Gmm(offsets_of(sizes), weights, random.normal(0, 2, shape), random.uniform(0.3, 2, shape))


def joint(gmm, leaf, features):
    """log(weight * density), of shape [frames, the leaf's Gaussians]."""
    own = slice(*gmm.bounds[leaf : leaf + 2])
    densities = scipy.stats.norm.logpdf(features[:, None], gmm.means[own], np.sqrt(gmm.variances[own]))
    return densities.sum(axis=2) + np.log(gmm.weights[own])


def sample(random, gmm, count):
    posteriors = np.ones(count, POSTERIOR)
    posteriors["frame"], posteriors["gaussian"] = np.arange(count), random.integers(len(gmm), size=count)
    chosen = posteriors["gaussian"]
    return random.normal(gmm.means[chosen], np.sqrt(gmm.variances[chosen])).astype(np.float32), posteriors


@pytest.mark.parametrize("seed", range(3))
def test_numba_and_torch_score_weighted_streams_as_scipy_does(seed):
    import torch

    from bridge.acoustic.torch_densities import TorchDensities

    random = np.random.default_rng(seed)
    first, second = random_gmm(random, [1, 40, 3], 5), random_gmm(random, [2, 2], 2)
    densities, columns = (
        Densities.pack([first, second], [1.0, 0.3]),
        np.array([[0, 1], [1, 0], [2, 1], [1, 1]]),
    )
    frames = random.normal(0, 4, (lanes.WIDTH, 7)).astype(np.float32)
    expected = np.column_stack(
        [
            scipy.special.logsumexp(joint(first, a, frames[:, :5]), axis=1)
            + 0.3 * scipy.special.logsumexp(joint(second, b, frames[:, 5:]), axis=1)
            for a, b in columns
        ]
    )
    table, (block, shares) = np.zeros(expected.shape, np.float32), densities.scratch()
    block[:7] = frames.T
    known = np.zeros((densities.first_leaf[-1], len(frames)), np.float32)
    room = block, shares, table, np.zeros(4, np.uint8), known, np.zeros(len(known), np.uint8)
    for column in range(len(columns)):
        _fill_column(Scores(frames, False, 1.0, densities, columns, *room), column)
    np.testing.assert_allclose(table, expected, rtol=1e-5)
    np.testing.assert_allclose(
        TorchDensities(densities, columns, torch.device("cpu"))(frames), expected, rtol=1e-5
    )


def test_statistics_are_those_of_exact_posteriors():
    random = np.random.default_rng(0)
    other, gmm = random_gmm(random, [2], 3), random_gmm(random, [3, 1, 4], 4)
    features, leaves, weights = sample(random, gmm, 500)[0], random.integers(3, size=500), random.random(500)
    occupancy = Occupancy(np.arange(500), np.column_stack([0 * leaves, leaves]), weights)
    posteriors = gaussian_posteriors(Densities.pack([other, gmm], [1, 1]), 1, features, occupancy)
    shares = np.hstack(
        [scipy.special.softmax(joint(gmm, n, features), axis=1) * (leaves == n)[:, None] for n in range(3)]
    )
    expected = (shares * (shares > 1e-3) * weights[:, None]).T @ np.column_stack(
        [np.ones(500), features, features**2]
    )
    np.testing.assert_allclose(gaussian_statistics(features, posteriors, len(gmm)), expected, atol=2e-3)


def test_em_with_splitting_recovers_a_mixture_and_survives_an_unseen_leaf():
    random = np.random.default_rng(0)
    features = random.normal(np.where(random.random((4000, 1)) < 0.3, -3, 3), 1, (4000, 2)).astype(np.float32)
    gmm, occupancy = Gmm.flat(2, 2), Occupancy(np.arange(4000), np.zeros((4000, 1), int), np.ones(4000))
    for _ in range(40):
        posteriors = gaussian_posteriors(Densities.pack([gmm], [1]), 0, features, occupancy)
        statistics = gaussian_statistics(features, posteriors, len(gmm))
        gmm = gmm.reestimated(statistics, smoothing=1).resized(moments(statistics)[0], target=3)
    order = np.argsort(gmm.means[:2, 0])
    assert gmm.bounds.tolist() == [0, 2, 3]
    np.testing.assert_allclose(gmm.weights[order], [0.3, 0.7], atol=0.03)
    np.testing.assert_allclose(gmm.means[order], [[-3, -3], [3, 3]], atol=0.1)
    np.testing.assert_allclose(gmm.variances[:2], 1, atol=0.15)
    assert np.isfinite(Densities.pack([gmm], [1]).constants).all()


def test_fmllr_undoes_a_planted_transform_and_its_prior_alone_is_the_identity():
    random = np.random.default_rng(0)
    gmm = random_gmm(random, [4] * 10, 6)
    clean, posteriors = sample(random, gmm, 20_000)
    distorted = (clean @ (np.eye(6) + random.normal(0, 0.15, (6, 6))) + random.normal(size=6)).astype(
        np.float32
    )
    restored = apply_affine(fmllr_statistics(gmm, distorted, posteriors).estimate(), distorted)
    assert abs(restored - clean).mean() < 0.03
    np.testing.assert_allclose(fmllr_prior(gmm, np.arange(10) > 2).estimate(), np.eye(6, 7), atol=1e-3)


def test_mllt_removes_a_correlation_that_all_gaussians_share():
    random = np.random.default_rng(0)
    gmm, mixing = random_gmm(random, [5], 4), np.eye(4) + random.normal(0, 0.3, (4, 4))
    clean, posteriors = sample(random, gmm, 20_000)
    features, rotation = (clean @ mixing).astype(np.float32), np.eye(4, dtype=np.float32)
    for _ in range(20):
        rotated = features @ rotation.T
        gmm = gmm.reestimated(gaussian_statistics(rotated, posteriors, 5), smoothing=0)
        rotation = mllt_statistics(gmm, rotated, posteriors).estimate() @ rotation
    own = (features @ rotation.T)[posteriors["gaussian"] == 0]
    np.testing.assert_allclose(np.corrcoef(own.T), np.eye(4), atol=0.06)
