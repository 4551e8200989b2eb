"""From a stream's mixtures to discrete densities over a codebook (M1)."""

from dataclasses import replace

import numpy as np

from bridge.acoustic.gmm import Gmm
from bridge.acoustic.model import Stream
from bridge.features.codebook import CORNER_VARIANCE, corners, train_codebook
from bridge.training.shards import Shard
from lexicons.arrays import Floats

CODEBOOK_FRAMES = 50_000  # are enough


def sample_frames(shard: Shard, stream: int, stride: int) -> Floats:
    return np.array(shard.features()[stream][::stride])


def discretized(stream: Stream, frames: Floats, codewords: int) -> Stream:
    """Every leaf starts with all codewords alike. Their probabilities are its mixture weights."""
    codebook = train_codebook(frames, codewords)
    means, size = corners(len(codebook)).astype(float), len(codebook)
    shared = Gmm(np.array([0, size]), np.full(size, 1 / size), means, np.full(means.shape, CORNER_VARIANCE))
    gmm = shared.lent_to(np.zeros(stream.gmm.leaves - 1, np.int64))
    return replace(stream, projection=replace(stream.projection, codebook=codebook), gmm=gmm)
