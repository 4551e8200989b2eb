"""What a corpus says about each of a model's parameters. Its size is the model's, however long the speech."""

import numpy as np

from bridge.acoustic.durations import LONGEST, add_lengths
from bridge.acoustic.model import AcousticModel
from bridge.acoustic.posteriors import gaussian_posteriors
from bridge.adaptation.gathering import Heard
from bridge.graph.network import NONE
from bridge.runtime.jit import sum_groups


class Statistics:
    def __init__(self, model: AcousticModel) -> None:
        """Of no speech yet, for the model that will align it."""
        self._model = model
        self.counts = [np.zeros(len(s.gmm.means)) for s in model.streams]  # the frames each Gaussian drew
        self.sums = [np.zeros(s.gmm.means.shape) for s in model.streams]
        self.moves = np.zeros(model.transitions.shape)
        self.lengths = np.zeros((len(model.transitions), LONGEST if model.durations else 0))
        self.speech = 0  # frames

    def add(self, heard: Heard) -> None:
        model, occupancy, (_, frames, path, trusted) = self._model, heard.occupancy(), heard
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
