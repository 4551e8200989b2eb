"""Sharing frames among leaves and then among Gaussians, and the statistics that follow."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bridge.acoustic.densities import Densities, borrowed_total, put_frame, score_leaf
from bridge.runtime import lanes
from bridge.runtime.jit import hot_kernel, kernel, unsigned
from lexicons.arrays import Bools, Floats, Ints, ranges

SMALLEST_POSTERIOR = 1e-3
POSTERIOR = np.dtype([("frame", "u4"), ("gaussian", "u4"), ("weight", "f4")])
GaussianPosteriors = np.ndarray[tuple[int], np.dtype[np.void]]  # of dtype POSTERIOR


class Occupancy(NamedTuple):
    """Which leaves account for each frame: one row a frame from Viterbi, several from Baum-Welch."""

    frames: Ints
    leaves: Ints  # [rows, streams]
    weights: Floats

    @classmethod
    def joined(cls, parts: Sequence["Occupancy | None"], bounds: Ints, streams: int) -> "Occupancy":
        """Of utterances whose frames lie end to end. Those that were not aligned are None."""
        rows = [cls(np.zeros(0, np.int64), np.zeros((0, streams), np.int64), np.zeros(0))]
        rows += [
            part._replace(frames=part.frames + first)
            for part, first in zip(parts, bounds, strict=False)
            if part
        ]
        return cls(*map(np.concatenate, zip(*rows, strict=True)))

    def where(self, rows: Bools | slice) -> "Occupancy":
        return Occupancy(self.frames[rows], self.leaves[rows], self.weights[rows])


def gaussian_posteriors(
    densities: Densities, stream: int, features: Floats, occupancy: Occupancy
) -> GaussianPosteriors:
    """Split each row of the occupancy among its leaf's Gaussians. `features` are this stream's alone."""
    posteriors = component_posteriors(densities, stream, features, occupancy)
    if len(densities.ratios):
        owners = densities.owners[slice(*densities.first_leaf[stream : stream + 2])]
        firsts = densities.bounds[owners]
        gaussians = ranges(firsts - firsts[0], densities.bounds[owners + 1] - firsts)
        posteriors["gaussian"] = gaussians[posteriors["gaussian"]]
    return posteriors


def component_posteriors(
    densities: Densities, stream: int, features: Floats, occupancy: Occupancy
) -> GaussianPosteriors:
    """The same, but a Gaussian that several leaves share has a number for each, as in `Gmm.components`."""
    return _shared(densities, stream, features, occupancy)[0]


def log_likelihood(densities: Densities, stream: int, features: Floats, occupancy: Occupancy) -> float:
    """Of a stream's frames under the leaves that account for them."""
    return _shared(densities, stream, features, occupancy)[1]


def _shared(
    densities: Densities, stream: int, features: Floats, occupancy: Occupancy
) -> tuple[GaussianPosteriors, float]:
    block, shares = densities.scratch()
    leaves = occupancy.leaves[:, stream].astype(np.int64)
    sizes = np.diff(densities.components[densities.first_leaf[stream] : densities.first_leaf[stream + 1] + 1])
    rows, starts = _group_rows(leaves, len(sizes))
    posteriors = np.empty(np.diff(starts) @ sizes + 1, POSTERIOR)  # most is never touched, so never mapped
    frames, weights = occupancy.frames[rows].astype(np.int64), occupancy.weights[rows].astype(np.float32)
    count, score = _share(densities, stream, features, frames, weights, starts, block, shares, posteriors)
    return posteriors[:count], score


@kernel
def _group_rows(leaves: Ints, count: int) -> tuple[Ints, Ints]:
    """A counting sort: the rows in order of leaf, and where each leaf's begin."""
    starts = np.zeros(count + 2, np.int64)
    for leaf in leaves:
        starts[leaf + 2] += 1
    for leaf in range(count):
        starts[leaf + 2] += starts[leaf + 1]
    rows = np.empty(len(leaves), np.int64)
    for row, leaf in enumerate(leaves):
        rows[starts[leaf + 1]] = row
        starts[leaf + 1] += 1
    return rows, starts[:-1]


@hot_kernel
def _share(
    densities: Densities,
    stream: int,
    features: Floats,
    frames: Ints,
    weights: Floats,
    starts: Ints,
    block: Floats,
    shares: Floats,
    posteriors: GaussianPosteriors,
) -> tuple[int, float]:
    bounds, own_rows = (
        densities.components[densities.first_leaf[stream] :],
        block[densities.first_dimension[stream] :],
    )
    count, score = 0, 0.0
    for leaf in range(len(starts) - 1):
        number = densities.first_leaf[stream] + leaf
        owner = densities.owners[number]
        for first in range(starts[leaf], starts[leaf + 1], lanes.WIDTH):
            width = min(lanes.WIDTH, starts[leaf + 1] - first)
            for lane in range(width):
                put_frame(own_rows, lane, features[unsigned(frames[first + lane])])
            scores, total = score_leaf(densities, stream, owner, block, shares, 0)
            if owner != number:
                gain, total = borrowed_total(densities, number, shares, 0)
                scores = scores + gain
            lanes.store(block, 0, scores)  # the frames have been used
            for lane in range(width):
                score += block[0, lane] * weights[unsigned(first + lane)]
            for gaussian in range(bounds[leaf + 1] - bounds[leaf]):
                share = lanes.load(shares, gaussian) / total
                if owner != number:
                    share = share * densities.ratios[bounds[leaf] + gaussian]
                lanes.store(shares, gaussian, share)
                for lane in range(width):
                    # Always written, and kept only if it counts: a branch here is unpredictable.
                    posterior, row = posteriors[unsigned(count)], unsigned(first + lane)
                    posterior["frame"], posterior["gaussian"] = (
                        frames[row],
                        bounds[leaf] - bounds[0] + gaussian,
                    )
                    posterior["weight"] = shares[gaussian, lane] * weights[row]
                    count += shares[gaussian, lane] > SMALLEST_POSTERIOR
    return count, score


def gaussian_statistics(features: Floats, posteriors: GaussianPosteriors, gaussians: int) -> Floats:
    """For each Gaussian: [count, sums..., sums of squares...]."""
    statistics = np.zeros((gaussians, 1 + 2 * features.shape[1]))
    _accumulate(features, posteriors, statistics)
    return statistics


@hot_kernel
def _accumulate(features: Floats, posteriors: GaussianPosteriors, statistics: Floats) -> None:
    size = features.shape[1]
    for posterior in posteriors:
        frame, weight = features[posterior["frame"]], np.float64(posterior["weight"])
        row = statistics[posterior["gaussian"]]
        sums, squares = row[1 : 1 + size], row[1 + size :]
        row[0] += weight
        for d in range(size):
            sums[d] += weight * frame[d]
        for d in range(size):
            squares[d] += weight * frame[d] * frame[d]
