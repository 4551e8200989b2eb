"""The GMM-HMM: a tying, a stream of features for each of its trees, transitions and durations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bridge.acoustic.densities import Densities
from bridge.acoustic.durations import Durations, Timing
from bridge.acoustic.gmm import Gmm
from bridge.acoustic.tying import Tying
from bridge.features.extraction import BLANK, FeatureSource, is_video
from bridge.features.projection import Projection
from lexicons import InputError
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

    @property
    def video_streams(self) -> list[int]:
        return [n for n, stream in enumerate(self.streams) if is_video(stream.source.front_end)]

    @property
    def is_audiovisual(self) -> bool:
        return 0 < len(self.video_streams) < len(self.streams)

    @cached_property
    def by_ear(self) -> "AcousticModel":
        """For speech without video. Those streams are blank and weigh nothing, so the same graphs serve."""
        watched = self.video_streams
        loudest = max(stream.weight for n, stream in enumerate(self.streams) if n not in watched)

        def heard(n: int, stream: Stream) -> Stream:
            if n not in watched:
                return replace(stream, weight=stream.weight / loudest if loudest else 1.0)
            nothing = Projection(0, np.zeros((len(stream.projection.matrix), 1), np.float32))
            return Stream(BLANK, nothing, 0.0, stream.gmm)

        return replace(self, streams=tuple(heard(*pair) for pair in enumerate(self.streams)))

    def weighted(self, weights: Sequence[float]) -> "AcousticModel":
        if len(weights) != len(self.streams) or not (all(0 <= w < np.inf for w in weights) and any(weights)):
            names = ", ".join(stream.source.front_end for stream in self.streams)
            raise InputError(f"expected a weight for each stream ({names}): none negative, and not all zero")
        pairs = zip(self.streams, weights, strict=True)
        return replace(self, streams=tuple(replace(own, weight=float(weight)) for own, weight in pairs))

    def speech_leaves(self, stream: int) -> Bools:
        return ~self.tying.silent_roots[self.tying.streams[stream].leaf_roots]


def side_by_side(streams: Sequence[Floats]) -> Floats:
    """Frames as the search reads them."""
    return streams[0] if len(streams) == 1 else np.concatenate(streams, axis=1)
