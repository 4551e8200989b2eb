"""Vector quantisation (M1): a frame becomes the number of its nearest codeword.

That number is written in binary, as a corner of a large cube. A discrete density is then a mixture of
Gaussians at the corners, too narrow to overlap, and so both engines score it as they do any other.
"""

import math

import numpy as np

from lexicons.arrays import Floats

CORNER_VARIANCE = 1 / (2 * math.pi)  # which makes a Gaussian's peak exactly 1
_EDGE = 4.0  # and its density at the next corner exp(-50)


def corners(codewords: int) -> Floats:
    bits = np.arange(max(codewords - 1, 1).bit_length())
    return (_EDGE * (np.arange(codewords)[:, None] >> bits & 1)).astype(np.float32)


def quantized(frames: Floats, codebook: Floats) -> Floats:
    nearest = (frames @ codebook.T - np.square(codebook).sum(axis=1) / 2).argmax(axis=1)
    return corners(len(codebook))[nearest]


def train_codebook(frames: Floats, codewords: int) -> Floats:
    """By k-means. It is smaller than asked if there are too few distinct frames."""
    from scipy.cluster.vq import kmeans

    distinct = np.unique(frames, axis=0)
    guess = distinct[np.random.RandomState(0).permutation(len(distinct))[:codewords]]
    return kmeans(frames, guess, thresh=1e-4 * float(frames.std()))[0].astype(np.float32)
