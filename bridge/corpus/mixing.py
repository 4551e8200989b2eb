"""From blocks of several channels to blocks of one, at another rate."""

from collections.abc import Iterable, Iterator

import numpy as np
import soxr

from bridge.runtime.failures import UtteranceError
from lexicons.arrays import Floats

_OPPOSED = -0.5  # a correlation below which a channel was wired the wrong way round
_PROBES = 16384  # samples of a block that decide it


def mono(blocks: Iterable[Floats]) -> Iterator[Floats]:
    """The mean of the channels, with any inverted that would cancel the loudest."""
    scatter: Floats | float = 0.0
    for block in blocks:
        if not np.isfinite(block).all():
            raise UtteranceError("its audio holds NaN or infinite samples")
        if len(block) == 1 or not block.size:
            yield block[0]
            continue
        probes = block[:, :: block.shape[1] // _PROBES | 1].astype(float)
        probes -= probes.mean(axis=1, keepdims=True)
        # Earlier blocks still count, so that a brief or silent one does not decide alone.
        scatter = scatter / 2 + probes @ probes.T
        powers = np.diag(scatter)
        opposed = scatter[powers.argmax()] < _OPPOSED * np.sqrt(powers * powers.max())
        mixed = block[0].copy()
        for channel, inverted in zip(block[1:], opposed[1:] != opposed[0], strict=True):
            (np.subtract if inverted else np.add)(mixed, channel, out=mixed)
        mixed /= len(block)
        yield mixed


def resampled(blocks: Iterable[Floats], old_rate: int, new_rate: int) -> Iterator[Floats]:
    if old_rate == new_rate:
        yield from blocks
        return
    stream = soxr.ResampleStream(old_rate, new_rate, 1)
    yield from map(stream.resample_chunk, blocks)
    yield stream.resample_chunk(np.zeros(0, np.float32), last=True)
