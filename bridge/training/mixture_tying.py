"""The second stage of clustering (S2): each leaf's Gaussians become a codebook, and the leaf is split
further into leaves that differ only in their weights."""

from collections.abc import Sequence

import numpy as np
from scipy.special import xlogy

from bridge.acoustic.gmm import Gmm
from bridge.acoustic.model import AcousticModel
from bridge.acoustic.posteriors import Occupancy, gaussian_posteriors
from bridge.acoustic.tree import Question, Tree
from bridge.acoustic.tying import PhoneTying
from bridge.training.alignment import Segmentation
from bridge.training.clustering import ContextStatistics, grow_tree
from bridge.training.shards import Shard
from lexicons import Phone
from lexicons.arrays import Floats, Ints

FEWEST_FRAMES = 10  # in a leaf, which has few parameters


class _Entropy:
    """The log likelihood of Gaussians' counts under their own mixture weights."""

    def __call__(self, statistics: Floats) -> Floats:
        counts = np.maximum(statistics, 0)  # a difference of sums may fall a little short
        terms = xlogy(counts, counts)
        likelihood: Floats = terms[..., 1:].sum(axis=-1) - terms[..., 0]
        return likelihood

    def least_gain(self, statistics: Floats, rows: Ints) -> float:
        """What chance would gain. Smoothing toward the codebook makes a needless split harmless."""
        return 0.5 * max(int(statistics[rows, 1:].any(axis=0).sum()) - 1, 1)


def weight_statistics(
    shard: Shard, model: AcousticModel, stream: int, phones: PhoneTying
) -> ContextStatistics:
    """For each context: its frames, and the share of them that each Gaussian of its leaf drew."""
    segmentation, gmm = Segmentation(**shard.load("segmentation")), model.streams[stream].gmm
    contexts, of_frame = segmentation.contexts(model.tying.left, model.tying.right, phones.ends_scope)
    leaves = phones.leaves(contexts[:, :-1], contexts[:, -1])[of_frame]
    occupancy = Occupancy(np.arange(len(leaves)), leaves, np.ones(len(leaves)))
    features = shard.features()[stream][segmentation.frames]
    shares = gaussian_posteriors(model.densities, stream, features, occupancy)
    width, ranks = int(np.diff(gmm.bounds).max()), np.arange(len(gmm)) - gmm.bounds[gmm.leaf_of]
    cells = of_frame[shares["frame"]] * width + ranks[shares["gaussian"]]
    counts = np.bincount(cells, shares["weight"], len(contexts) * width).reshape(-1, width)
    return ContextStatistics([(contexts, np.column_stack([counts.sum(axis=1), counts]))])


def tied_mixtures(
    tying: PhoneTying,
    stream: int,
    gmm: Gmm,
    phones: Sequence[Phone],
    questions: Sequence[Question],
    statistics: ContextStatistics,
    leaves: int,
) -> tuple[Tree, Gmm]:
    """The stream's tree grown toward that many leaves, each of which starts with its codebook's weights."""
    contexts, counts = statistics.merged()
    windows, upper = contexts[:, :-1], tying.tying.streams[stream]
    codebooks = tying.leaves(windows, contexts[:, -1])[:, stream]
    speech = ~tying.tying.silent_roots[upper.leaf_roots]
    lower = grow_tree(
        phones,
        questions,
        windows,
        codebooks,
        counts,
        speech,
        leaves,
        FEWEST_FRAMES,
        tying.tying.left,
        criterion=_Entropy(),
    )
    # One leaf under each codebook keeps its number, and the others follow.
    firsts = np.unique(lower.leaf_roots, return_index=True)[1]
    others = np.delete(np.arange(lower.leaves), firsts)
    return _grafted(upper, lower, np.argsort(np.append(firsts, others))), gmm.lent_to(
        lower.leaf_roots[others]
    )


def _grafted(upper: Tree, lower: Tree, numbers: Ints) -> Tree:
    """With a root of `lower` in place of each leaf. `numbers` are the new ones of the lower leaves."""
    questions = tuple(dict.fromkeys([*upper.questions, *lower.questions]))
    nodes = np.append(
        len(upper.splits) + np.arange(len(lower.splits)), ~numbers[::-1]
    )  # `~leaf` from the end
    below = lower.splits.copy()
    below[:, 1] = np.array([questions.index(question) for question in lower.questions], int)[below[:, 1]]
    below[:, 2:] = nodes[below[:, 2:]]
    roots, above = upper.roots.copy(), upper.splits.copy()
    for children in (roots, above[:, 2:]):
        children[children < 0] = nodes[lower.roots[~children[children < 0]]]
    return Tree(questions, roots, np.vstack([above, below]))
