"""What a corpus says about each of a model's parameters. Its size is the model's, however long the speech."""

from collections.abc import Container

import numpy as np

from bridge.acoustic.durations import LONGEST, add_lengths
from bridge.acoustic.model import AcousticModel
from bridge.acoustic.posteriors import gaussian_posteriors
from bridge.adaptation.gathering import Heard
from bridge.graph.network import NONE
from bridge.runtime.jit import sum_groups


class Statistics:
    def __init__(self, model: AcousticModel, recognized: Container[str] = ()) -> None:
        """Of no speech yet. The `recognized` utterances have a recogniser's words for a transcript."""
        self._recognized = recognized
        # For each stream, the frames that each Gaussian drew and their sum: transcribed, then recognised.
        self.counts = [np.zeros((2, len(stream.gmm))) for stream in model.streams]
        self.sums = [np.zeros((2, *stream.gmm.means.shape)) for stream in model.streams]
        self.moves = np.zeros(model.transitions.shape)
        self.lengths = np.zeros((len(model.transitions), LONGEST if model.durations else 0))
        self.speech = 0  # frames

    def add(self, heard: Heard) -> None:
        """Frames that went to an added biphone or pause are left out: those are made anew from the rest."""
        model, path, occupancy = heard.model, heard.path, heard.occupancy()
        kind = int(heard.whole in self._recognized)
        self.speech += heard.speech()
        for n, frames in enumerate(np.split(heard.frames, model.densities.first_dimension[1:-1], axis=1)):
            if not frames.any():  # blank, in an utterance that has no video
                continue
            counts, sums = self.counts[n][kind], self.sums[n][kind]
            shares = gaussian_posteriors(model.densities, n, np.ascontiguousarray(frames), occupancy)
            shares = shares[shares["gaussian"] < len(counts)]
            seen, groups = np.unique(shares["gaussian"], return_inverse=True)  # few, of the model's many
            weights = shares["weight"].astype(float)
            weighted = frames[shares["frame"]] * weights[:, None]
            counts[seen] += np.bincount(groups, weights, len(seen))
            sums[seen] += sum_groups(weighted, np.arange(len(groups)), groups, len(seen))
        # A move belongs to the frame before it.
        labels = path.arcs["label"]
        kept = (labels != NONE) & (labels < self.moves.size) & heard.trusted[path.times[path.src] - 1]
        np.add.at(self.moves.reshape(-1), labels[kept], 1.0)
        if model.timing and path.lengths is not None:
            add_lengths(self.lengths, model.timing.leaves[labels], path.lengths, kept)
