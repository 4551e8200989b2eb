"""Left-context biphones (O6) without data: each merges the tied states that its right contexts reach."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np

from bridge.acoustic.gmm import Gmm
from bridge.acoustic.tree import Tree
from lexicons.arrays import Bools, Floats, Ints, offsets_of, ranges

_LEAST_GAIN = 1e-6
_LEAST_SHARE = 1e-4


class Blend(NamedTuple):
    """A new leaf, as shares of old ones."""

    leaves: Ints
    shares: Floats


class Biphones(NamedTuple):
    """A tree for one root, numbered as `Tree` numbers its own. Node 0 is its top if it has any split."""

    splits: Ints
    blends: list[Blend]


def biphones(tree: Tree, root: int, answered: Bools, centre: int, priors: Floats) -> Biphones | None:
    """None if the root's own tree never looks right. `priors` weighs each phone at each window position.

    The new tree takes the old one's other questions, those first that say most about the old leaf. It
    stops at as many leaves as the old one has, so that biphones at most double a model.
    """
    own = tree.splits[tree.split_roots == root]
    if not (own[:, 0] > centre).any():
        return None
    leaves, masks = map(np.array, zip(*_leaves(tree, root, answered, len(priors)), strict=True))
    positions, questions = np.unique(own[own[:, 0] <= centre, :2], axis=0).T
    asked, order = answered[questions], count()
    splits, blends, queue = (
        list[list[int]](),
        list[Blend](),
        list[tuple[float, int, int, Floats, Floats, int]](),
    )

    def offer(weights: Floats, slot: int) -> None:
        """`slot` is twice the parent split plus the answer."""
        reach = masks * weights  # [leaves, positions, phones]
        by_position = reach.sum(axis=2)
        joint = by_position.prod(axis=1)
        yes = (reach[:, positions] * asked).sum(axis=2) / np.maximum(by_position[:, positions], 1e-300)
        yes *= joint[:, None]
        gains = np.append(_entropy(joint) - _entropy(yes) - _entropy(joint[:, None] - yes), 0)
        heapq.heappush(queue, (-gains.max(), next(order), int(gains.argmax()), weights, joint, slot))

    offer(priors / priors.sum(axis=1, keepdims=True), -1)
    while queue:
        loss, _, best, weights, joint, slot = heapq.heappop(queue)
        if -loss > _LEAST_GAIN and len(splits) + 1 < len(leaves):
            node = len(splits)
            splits.append([positions[best], questions[best], 0, 0])
            for answer in range(2):
                narrowed = weights.copy()
                narrowed[positions[best]] *= asked[best] == answer
                offer(narrowed, 2 * node + answer)
        else:
            node, kept = ~len(blends), joint > _LEAST_SHARE * joint.sum()
            blends.append(Blend(leaves[kept], joint[kept] / joint[kept].sum()))
        if slot >= 0:
            splits[slot // 2][2 + slot % 2] = node
    return Biphones(np.array(splits, np.int64).reshape(-1, 4), blends)


def _leaves(tree: Tree, root: int, answered: Bools, width: int) -> Iterator[tuple[int, Bools]]:
    """Each leaf, and for each position the phones that can lead to it."""
    stack = [(int(tree.roots[root]), np.ones((width, answered.shape[1]), bool))]
    while stack:
        node, mask = stack.pop()
        if node < 0:
            yield ~node, mask
            continue
        position, question, *children = tree.splits[node].tolist()
        for answer, child in enumerate(children):
            narrowed = mask.copy()
            narrowed[position] &= answered[question] == answer
            stack.append((child, narrowed))


def _entropy(joint: Floats) -> Floats:
    """Of each column, times its total."""
    joint = np.maximum(joint, 1e-300)
    entropy: Floats = -(joint * np.log(joint / joint.sum(axis=0))).sum(axis=0)
    return entropy


def with_blends(twins: Sequence[Gmm], blends: Sequence[Blend], sizes: Sequence[int]) -> list[Gmm]:
    """With a further leaf for each blend, reduced to at most that many Gaussians by matching moments.

    The new leaves come before any that borrow their Gaussians. Twins have the same Gaussians, fitted to
    different features, and the first decides which of them merge.
    """
    twins, shared = [gmm.untied() for gmm in twins], twins
    first, sizes_of = twins[0], np.diff(twins[0].bounds)
    sources, shares, groups = list[Ints](), list[Floats](), list[Ints]()
    for blend, size in zip(blends, sizes, strict=True):
        own = ranges(first.bounds[blend.leaves], sizes_of[blend.leaves])
        sources.append(own)
        shares.append(blend.shares.repeat(sizes_of[blend.leaves]))
        groups.append(_groups(shares[-1] * first.weights[own], first.means[own], first.variances[own], size))
    bounds = offsets_of([int(own.max()) + 1 for own in groups])
    group = np.concatenate([own + start for own, start in zip(groups, bounds, strict=False)])
    order = np.argsort(group, kind="stable")
    source, share = np.concatenate(sources)[order], np.concatenate(shares)[order]
    starts = offsets_of(np.bincount(group))[:-1]

    def extended(gmm: Gmm, untied: Gmm) -> Gmm:
        parts, old = share * untied.weights[source], untied.means[source].astype(float)
        weights = np.add.reduceat(parts, starts)
        means, squares = (
            np.add.reduceat(parts[:, None] * values, starts) / weights[:, None]
            for values in (old, old**2 + untied.variances[source])
        )
        return replace(
            gmm,
            bounds=np.concatenate([gmm.bounds, len(gmm) + bounds[1:]]),
            weights=np.concatenate([gmm.weights, weights]),
            means=np.concatenate([gmm.means, means]),
            variances=np.concatenate([gmm.variances, squares - means**2]),
        )

    return list(map(extended, shared, twins))


def _groups(weights: Floats, means: Floats, variances: Floats, size: int) -> Ints:
    """Seeds are the heaviest Gaussian and then those whose weight lies farthest; the others join them."""
    if len(weights) <= size:
        return np.arange(len(weights))
    points = means / np.sqrt(weights @ variances)
    distances, groups = np.full(len(weights), np.inf), np.zeros(len(weights), np.int64)
    seed = weights.argmax()
    for group in range(size):
        own = np.square(points - points[seed]).sum(axis=1)
        groups[own < distances], distances = group, np.minimum(own, distances)
        seed = (weights * distances).argmax()
    return groups
