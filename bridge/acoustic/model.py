"""The GMM-HMM: a tying, a stream of features for each of its trees, transitions and durations."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bridge.acoustic.densities import Densities
from bridge.acoustic.durations import Durations, Timing
from bridge.acoustic.gmm import Gmm
from bridge.acoustic.tying import Tying
from bridge.features.extraction import FeatureSource
from bridge.features.projection import Projection
from lexicons.arrays import Bools, Floats


@dataclass(frozen=True, eq=False)
class Stream:
    source: FeatureSource
    projection: Projection
    weight: float
    gmm: Gmm
    # After speaker-adaptive training: the same Gaussians fitted to features that have no transform yet.
    unadapted: Gmm | None = None


@dataclass(frozen=True, eq=False)
class AcousticModel:
    sampling_rate: int
    tying: Tying
    streams: tuple[Stream, ...]
    transitions: Floats  # log probabilities, of shape [duration leaves, most moves]
    durations: Durations | None = None
    vtln: bool = False  # whether each speaker's features are to be warped

    @property
    def is_adaptive(self) -> bool:
        return any(stream.unadapted for stream in self.streams)

    @cached_property
    def densities(self) -> Densities:
        return Densities.pack([stream.gmm for stream in self.streams], [s.weight for s in self.streams])

    @cached_property
    def unadapted_densities(self) -> Densities:
        return Densities.pack([s.unadapted or s.gmm for s in self.streams], [s.weight for s in self.streams])

    @cached_property
    def timing(self) -> Timing | None:
        return Timing.of(self.tying, self.transitions, self.durations) if self.durations else None

    def speech_leaves(self, stream: int) -> Bools:
        return ~self.tying.silent_roots[self.tying.streams[stream].leaf_roots]


def side_by_side(streams: Sequence[Floats]) -> Floats:
    """Frames as the search reads them."""
    return streams[0] if len(streams) == 1 else np.concatenate(streams, axis=1)
