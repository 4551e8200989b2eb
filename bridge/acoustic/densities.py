"""Scoring mixtures on the CPU, a block of frames at a time with a frame in each SIMD lane."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bridge.acoustic.gmm import Gmm
from bridge.runtime import lanes
from bridge.runtime.jit import hot_kernel, unsigned
from lexicons.arrays import Floats, Ints, offsets_of


class Densities(NamedTuple):
    """The mixtures of all streams, packed so that log N(x) = constant - sum((x * scale + shift) ** 2)."""

    bounds: Ints  # over the leaves of all streams; one that borrows its Gaussians has none
    terms: Floats  # [Gaussians, (scale, shift) for each dimension, padded to an even number of them]
    constants: Floats  # with the log weight
    first_leaf: Ints  # of each stream
    first_dimension: Ints  # of each stream in a frame of features; and the frame's length
    stream_weights: Floats
    owners: Ints  # of each leaf, the one whose Gaussians it uses
    components: Ints  # like `bounds`, but counting the borrowed ones too
    ratios: Floats  # of each component's weight to its Gaussian's own; empty if nothing is borrowed

    @classmethod
    def pack(cls, streams: Sequence[Gmm], weights: Sequence[float]) -> "Densities":
        first_gaussian = offsets_of([len(gmm) for gmm in streams])
        widest = max((gmm.dimension for gmm in streams), default=0)
        terms = np.zeros((first_gaussian[-1], 2 * (widest + widest % 2)), np.float32)
        constants = np.empty(len(terms), np.float32)
        bounds = [first_gaussian[:1]]
        for gmm, first in zip(streams, first_gaussian, strict=False):
            own, scales = slice(first, first + len(gmm)), np.sqrt(0.5 / gmm.variances)
            terms[own, : 2 * gmm.dimension : 2] = scales
            terms[own, 1 : 2 * gmm.dimension : 2] = -gmm.means * scales
            constants[own] = np.log(gmm.weights) - 0.5 * np.log(2 * np.pi * gmm.variances).sum(axis=1)
            bounds.append(first + np.pad(gmm.bounds[1:], (0, len(gmm.codebooks)), mode="edge"))
        first_leaf, every = offsets_of([gmm.leaves for gmm in streams]), np.concatenate(bounds)
        owners = np.concatenate(
            [every[:0], *(g.owners + n for g, n in zip(streams, first_leaf, strict=False))]
        )
        ratios = np.zeros(0, np.float32)
        if any(len(gmm.codebooks) for gmm in streams):
            parts = [np.append(g.weights, g.borrowed_weights) / g.weights[g.components[1]] for g in streams]
            ratios = np.concatenate(parts).astype(np.float32)
        first_dimension = offsets_of([gmm.dimension for gmm in streams])
        return cls(
            every,
            terms,
            constants,
            first_leaf,
            first_dimension,
            np.array(weights, np.float32),
            owners,
            offsets_of(np.diff(every)[owners]),
            ratios,
        )

    def scratch(self) -> tuple[Floats, Floats]:
        """Room for a block of frames (a row per dimension), and for a leaf's Gaussians on that block.

        Codebooks keep their rows for the leaves that borrow them, so then every Gaussian has one.
        """
        most = len(self.terms) + 1 if len(self.ratios) else int(np.diff(self.bounds).max(initial=1))
        return lanes.aligned_rows(int(self.first_dimension[-1]) + 1), lanes.aligned_rows(most)


@hot_kernel
def score_leaf(
    densities: Densities, stream: int, leaf: int, block: Floats, shares: Floats, top: int
) -> tuple[lanes.Lanes, lanes.Lanes]:
    """The log likelihood of each frame in the block, and the sum of the rows left in `shares` from `top` on.

    Such a row, divided by that sum, is a Gaussian's posterior. Leaves are numbered through all streams, and
    this one has its own Gaussians.
    """
    first, count = densities.bounds[leaf], densities.bounds[leaf + 1] - densities.bounds[leaf]
    row = densities.first_dimension[stream]
    pairs = (densities.first_dimension[stream + 1] - row + 1) // 2
    best = lanes.repeat(-np.inf)
    for gaussian in range(count):
        terms = densities.terms[unsigned(first + gaussian)]
        even = odd = lanes.repeat(0.0)  # two sums, so that neither waits for the other
        for pair in range(pairs):
            at = 4 * pair
            x = lanes.load(block, row + 2 * pair) * terms[unsigned(at)] + terms[unsigned(at + 1)]
            y = lanes.load(block, row + 2 * pair + 1) * terms[unsigned(at + 2)] + terms[unsigned(at + 3)]
            even, odd = even + x * x, odd + y * y
        score = densities.constants[unsigned(first + gaussian)] - (even + odd)
        lanes.store(shares, top + gaussian, score)
        best = lanes.maximum(best, score)
    total = lanes.repeat(0.0)
    for gaussian in range(count):
        share = lanes.exp(lanes.load(shares, top + gaussian) - best)
        lanes.store(shares, top + gaussian, share)
        total = total + share
    return best + lanes.log(total), total


@hot_kernel
def borrowed_total(
    densities: Densities, leaf: int, shares: Floats, top: int
) -> tuple[lanes.Lanes, lanes.Lanes]:
    """From the rows that its codebook left: what a leaf adds to that log likelihood, and its own sum."""
    first, lent, total = densities.components[leaf], lanes.repeat(0.0), lanes.repeat(0.0)
    for gaussian in range(densities.components[leaf + 1] - first):
        share = lanes.load(shares, top + gaussian)
        lent, total = lent + share, total + share * densities.ratios[unsigned(first + gaussian)]
    return lanes.log(total / lent), total


@hot_kernel
def score_column(
    densities: Densities, leaves: Ints, block: Floats, shares: Floats, known: Floats, is_known: Ints
) -> lanes.Lanes:
    """The weighted sum of the log likelihoods of one leaf from each stream.

    Columns share leaves, so `known` keeps a row for each leaf that has been scored on this block.
    """
    total = lanes.repeat(0.0)
    for stream in range(len(leaves)):
        total = total + score_known(densities, stream, leaves[stream], block, shares, known, is_known)
    return total


@hot_kernel
def score_known(
    densities: Densities, stream: int, leaf: int, block: Floats, shares: Floats, known: Floats, is_known: Ints
) -> lanes.Lanes:
    """A leaf's weighted log likelihood: its row of `known`, which is filled first if need be."""
    row = densities.first_leaf[stream] + leaf
    if not is_known[row]:
        owner, top, weight = row, 0, densities.stream_weights[stream]
        if len(densities.ratios):
            owner = densities.owners[row]
            top = densities.bounds[owner] + 1  # the first row is the caller's to use
        if not is_known[owner]:
            score, _ = score_leaf(densities, stream, owner, block, shares, top)
            lanes.store(known, owner, score * weight)
        if owner != row:
            gain, _ = borrowed_total(densities, row, shares, top)
            lanes.store(known, row, lanes.load(known, owner) + gain * weight)
        is_known[row] = is_known[owner] = 1
    return lanes.load(known, row)


@hot_kernel
def put_frame(block: Floats, lane: int, frame: Floats) -> None:
    for dimension in range(len(frame)):
        block[dimension, unsigned(lane)] = frame[dimension]
