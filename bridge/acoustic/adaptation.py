"""Adapting a speaker's features to a model with fMLLR, in training and recognition alike."""

from collections.abc import Mapping, Sequence

import numpy as np

from bridge.acoustic.densities import Densities
from bridge.acoustic.model import AcousticModel
from bridge.acoustic.posteriors import Occupancy, gaussian_posteriors
from bridge.acoustic.transforms import TransformStatistics, apply_affine, fmllr_prior, fmllr_statistics
from lexicons.arrays import Floats

PRIOR_FRAMES = 100.0  # the weight of the model's own distribution, which holds a transform near the identity
FEWEST_FRAMES = 100.0  # of speech; a speaker with fewer is not adapted
SILENCE_WEIGHT = 0.2  # enough to follow the noise floor, not so much that pauses outweigh speech


class SpeakerAdapter:
    def __init__(self, model: AcousticModel, streams: Sequence[int]) -> None:
        """Only the given streams are adapted."""
        self._model = model
        self._priors = {
            n: fmllr_prior(model.streams[n].gmm, model.speech_leaves(n)) * PRIOR_FRAMES for n in streams
        }

    def adapt(
        self, plain: Sequence[Floats], scored: Sequence[Floats], densities: Densities, occupancy: Occupancy
    ) -> list[Floats]:
        """A speaker's `plain` features, by stream, under the transform that best fits the model.

        `occupancy` came from searching the `scored` features with `densities`: the plain ones with
        the unadapted Gaussians at first, then the result of an earlier call with the model's own.
        """
        return transformed(plain, self.transforms(self.statistics(plain, scored, densities, occupancy)))

    def statistics(
        self, plain: Sequence[Floats], scored: Sequence[Floats], densities: Densities, occupancy: Occupancy
    ) -> dict[int, TransformStatistics]:
        """For each stream that is adapted. They add up over a speaker's speech."""
        is_speech = self._model.speech_leaves(0)[occupancy.leaves[:, 0]]
        speech = occupancy._replace(weights=occupancy.weights * np.where(is_speech, 1, SILENCE_WEIGHT))
        speech = speech.where(speech.weights > 0)
        return {
            n: fmllr_statistics(
                self._model.streams[n].gmm, plain[n], gaussian_posteriors(densities, n, scored[n], speech)
            )
            for n in self._priors
        }

    def transforms(self, statistics: Mapping[int, TransformStatistics]) -> dict[int, Floats]:
        return {
            n: (own + self._priors[n]).estimate()
            for n, own in statistics.items()
            if own.count >= FEWEST_FRAMES
        }


def transformed(plain: Sequence[Floats], transforms: Mapping[int, Floats]) -> list[Floats]:
    return [apply_affine(transforms[n], own) if n in transforms else own for n, own in enumerate(plain)]
