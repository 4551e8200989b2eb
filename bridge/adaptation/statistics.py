"""What a corpus says about each of a model's parameters. Its size is the model's, however long the speech."""

from dataclasses import dataclass

import numpy as np

from bridge.acoustic.durations import LONGEST, add_lengths
from bridge.acoustic.model import AcousticModel
from bridge.acoustic.posteriors import gaussian_posteriors
from bridge.graph.network import NONE
from bridge.runtime.jit import sum_groups
from bridge.search.trellis import Trellis
from lexicons.arrays import Bools, Floats


@dataclass(eq=False)
class Statistics:
    counts: list[Floats]  # for each stream, the frames that each Gaussian drew
    sums: list[Floats]  # and their sum
    moves: Floats  # shaped like the transitions
    lengths: Floats  # [duration leaves, LONGEST], if durations are explicit
    speech: int = 0  # frames

    @classmethod
    def empty(cls, model: AcousticModel) -> "Statistics":
        return cls(
            [np.zeros(len(stream.gmm.means)) for stream in model.streams],
            [np.zeros(stream.gmm.means.shape) for stream in model.streams],
            np.zeros(model.transitions.shape),
            np.zeros((len(model.transitions), LONGEST if model.durations else 0)),
        )

    def add(self, model: AcousticModel, frames: Floats, path: Trellis, trusted: Bools) -> None:
        """The `trusted` ones among the frames that `model` scored along a single path."""
        occupancy = path.occupancy(path.posteriors())
        occupancy = occupancy.where(trusted[occupancy.frames])
        self.speech += int(model.speech_leaves(0)[occupancy.leaves[:, 0]].sum())
        for n, own in enumerate(np.split(frames, model.densities.first_dimension[1:-1], axis=1)):
            shares = gaussian_posteriors(model.densities, n, np.ascontiguousarray(own), occupancy)
            # An utterance touches few of the Gaussians.
            seen, groups = np.unique(shares["gaussian"], return_inverse=True)
            weights = shares["weight"].astype(float)
            weighted = own[shares["frame"]] * weights[:, None]
            self.counts[n][seen] += np.bincount(groups, weights, len(seen))
            self.sums[n][seen] += sum_groups(weighted, np.arange(len(groups)), groups, len(seen))
        # A move belongs to the frame before it.
        labels = path.arcs["label"]
        kept = (labels != NONE) & trusted[path.times[path.src] - 1]
        np.add.at(self.moves.reshape(-1), labels[kept], 1.0)
        if model.timing and path.lengths is not None:
            add_lengths(self.lengths, model.timing.leaves[labels], path.lengths, kept)
