"""Leaves that share codebooks (S2)."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax
from scipy.stats import norm

import bridge
from bridge import InputError, Settings, StreamSettings
from bridge.acoustic.densities import Densities
from bridge.acoustic.gmm import Gmm
from bridge.acoustic.posteriors import Occupancy, gaussian_posteriors, log_likelihood
from bridge.runtime import lanes
from bridge.search.beam_search import Scores, _fill_column
from lexicons.arrays import offsets_of


def random_gmm(random, sizes, codebooks):
    """And for each leaf, the log of weight times density on some frames, over all the Gaussians."""
    bounds, shape, owners = offsets_of(sizes), (sum(sizes), 3), [*range(len(sizes)), *codebooks]
    weights = [random.dirichlet(np.full(sizes[n], 0.7)) * 0.99 + 0.01 / sizes[n] for n in owners]
    own, borrowed = np.split(np.concatenate(weights), [bounds[-1]])
    means, variances = random.normal(0, 2, shape), random.uniform(0.3, 2, shape)
    frames = random.normal(0, 3, (lanes.WIDTH, 3)).astype(np.float32)
    joint = np.full((len(owners), len(frames), len(means)), -np.inf)
    densities = norm.logpdf(frames[:, None], means, np.sqrt(variances)).sum(axis=2)
    for leaf, owner in enumerate(owners):
        rows = slice(*bounds[owner : owner + 2])
        joint[leaf, :, rows] = densities[:, rows] + np.log(weights[leaf])
    return Gmm(bounds, own, means, variances, np.array(codebooks, int), borrowed), frames, joint


@settings(max_examples=10)
@given(st.integers(0, 999), st.lists(st.integers(0, 2), max_size=5), st.lists(st.integers(0, 1), max_size=3))
def test_shared_codebooks_are_scored_as_scipy_does(seed, first_lenders, second_lenders):
    import torch

    from bridge.acoustic.torch_densities import TorchDensities

    random = np.random.default_rng(seed)
    first, x, a = random_gmm(random, [4, 1, 9], first_lenders)
    second, y, b = random_gmm(random, [2, 5], second_lenders)
    frames, densities = np.hstack([x, y]), Densities.pack([first, second], [1.0, 0.3])
    columns = random.integers([len(a), len(b)], size=(12, 2))
    expected = (logsumexp(a, axis=2)[columns[:, 0]] + 0.3 * logsumexp(b, axis=2)[columns[:, 1]]).T
    table, (block, shares) = np.zeros(expected.shape, np.float32), densities.scratch()
    block[:6] = frames.T
    known = np.zeros((densities.first_leaf[-1], len(frames)), np.float32)
    room = block, shares, table, np.zeros(len(columns), np.uint8), known, np.zeros(len(known), np.uint8)
    for column in range(len(columns)):
        _fill_column(Scores(frames, False, 1.0, densities, columns, *room), column)
    np.testing.assert_allclose(table, expected, rtol=1e-4)
    for packed in (densities, Densities.pack([first.untied(), second.untied()], [1.0, 0.3])):
        np.testing.assert_allclose(
            TorchDensities(packed, columns, torch.device("cpu"))(frames), expected, 1e-4
        )

    leaves, every = random.integers(len(b), size=len(y)), np.arange(len(y))
    occupancy = Occupancy(every, np.column_stack([0 * leaves, leaves]), np.ones(len(y)))
    found, posteriors = np.zeros(b.shape[1:]), gaussian_posteriors(densities, 1, y, occupancy)
    found[posteriors["frame"], posteriors["gaussian"]] = posteriors["weight"]
    np.testing.assert_allclose(found, softmax(b[leaves, every], axis=1), atol=1.1e-3)
    total = logsumexp(b[leaves, every], axis=1).sum()
    assert log_likelihood(densities, 1, y, occupancy) == pytest.approx(total, rel=1e-4)


@pytest.fixture(scope="module")
def stored(spoken, tmp_path_factory):
    folder = tmp_path_factory.mktemp("semi-continuous")
    stream = StreamSettings(semi_continuous=True, codebooks=80, leaves=150, gaussians=400)
    own = Settings(stages=("mono", "tri"), speeds=(), left_context=2, right_context=2, streams=(stream,))
    corpus = bridge.read_corpus(spoken / "train").utterances[::3]
    bridge.train(corpus, spoken / "lexicon.txt", own).save(folder)
    return folder


def test_quinphones_from_two_stage_clustering_are_stored_and_decode(stored, spoken, flat_lm, engine):
    model = bridge.Model.load(stored)
    gmm, tree = model.acoustic.streams[0].gmm, model.tying.streams[0]
    assert (len(gmm.bounds) - 1, tree.leaves) == (80, 150) and len(gmm.means) == pytest.approx(400, 0.1)
    assert (tree.leaf_roots == tree.leaf_roots[gmm.owners]).all() and {0, 4} & set(tree.splits[:, 0])
    assert gmm.untied().per_leaf(gmm.untied().weights) == pytest.approx(1)

    def decoded(gmm):
        acoustic = replace(model.acoustic, streams=(replace(model.acoustic.streams[0], gmm=gmm),))
        recognizer = bridge.Recognizer(replace(model, acoustic=acoustic), flat_lm, engine=engine)
        best = {x.id: x.best() for x in recognizer.decode_all(spoken / "test")}
        return {id: x.text for id, x in best.items()}, sum(x.scores["acoustic"] for x in best.values())

    (texts, score), (untied_texts, untied_score) = decoded(gmm), decoded(gmm.untied())
    assert bridge.score(spoken / "test", texts).wer < 15
    assert (texts, score) == (untied_texts, pytest.approx(untied_score, rel=1e-4))
    # The weights that were learned beat the codebook's own, on speakers that training did not hear.
    assert score > decoded(gmm.lent_to(gmm.codebooks))[1]


@pytest.mark.parametrize(
    "stream",
    [
        {"codebooks": 9},
        *({"semi_continuous": True} | x for x in ({"codebooks": 9, "leaves": 8}, {"strengthening": True})),
    ],
)
def test_settings_that_contradict_each_other_are_refused(stream):
    with pytest.raises(InputError, match="semi_continuous"):
        Settings(streams=(StreamSettings(**stream),)).checked()
