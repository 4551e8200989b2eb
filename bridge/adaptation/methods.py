"""The methods of adaptation, each a way from statistics to a new acoustic model."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from bridge.acoustic.model import AcousticModel, Stream
from bridge.adaptation.means import map_means, smoothed_means
from bridge.adaptation.mllr import mllr_means
from bridge.adaptation.statistics import Statistics
from bridge.adaptation.timing import adapted_durations, at_tempo, map_transitions
from lexicons import InputError
from lexicons.arrays import Floats


class Steps(NamedTuple):
    mllr: bool = False
    map: bool = False
    timing: bool = False
    smooth: bool = False  # the last two, by vector field and by tempo


METHODS = {
    "combined": Steps(mllr=True, map=True, timing=True, smooth=True),
    "map": Steps(map=True, timing=True),
    "map-vfs": Steps(map=True, timing=True, smooth=True),
    "mllr": Steps(mllr=True),
    "transitions": Steps(timing=True, smooth=True),
}


@dataclass(frozen=True)
class AdaptationSettings:
    """Priors are in frames: the higher they are, the more speech it takes to move the model."""

    prior: float = 20.0  # of each mean, the tau of MAP
    transition_prior: float = 50.0  # of each state
    neighbours: int = 10  # of each Gaussian, in vector field smoothing
    reach: float = 1.0  # the mean squared distance, in variances, at which a neighbour weighs 1/e
    classes: int = 233  # at most, in the regression tree of speech
    class_frames: float = 300.0  # a class with fewer keeps its parent's transform
    class_prior: float = 1000.0  # of its parent's transform
    least_speech: float = 1.0  # seconds; with less, the model stays as it is
    iterations: int = 1  # each aligns with the last one's model, and adapts the original

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not (0 < value < math.inf or (name, value) == ("least_speech", 0)):
                raise InputError(f"{name} must be a positive number, not {value}")


def estimate(
    model: AcousticModel, statistics: Statistics, steps: Steps, settings: AdaptationSettings
) -> AcousticModel:
    if steps.mllr or steps.map:
        numbers = range(len(model.streams))
        model = replace(model, streams=tuple(_stream(model, n, statistics, steps, settings) for n in numbers))
    if steps.timing:
        moves, durations = statistics.moves, model.durations
        prior = at_tempo(model.transitions, moves, model.tying) if steps.smooth else model.transitions
        model = replace(
            model,
            transitions=map_transitions(prior, moves, settings.transition_prior),
            durations=durations and adapted_durations(durations, statistics.lengths, steps.smooth),
        )
    return model


def _stream(
    model: AcousticModel, n: int, statistics: Statistics, steps: Steps, settings: AdaptationSettings
) -> Stream:
    stream = model.streams[n]
    gmm, unadapted = stream.gmm, stream.unadapted
    is_speech, means = model.speech_leaves(n)[gmm.leaf_of], gmm.means.copy()
    # A voice tells nothing of a room, so speech and silence share no transform and are not neighbours.
    for own in (is_speech, ~is_speech):
        if own.any():
            evidence = statistics.counts[n][:, own], statistics.sums[n][:, own]
            means[own] = _means(means[own], gmm.variances[own], *evidence, steps, settings)
    # The frames had been through fMLLR, as they will be again. The first pass gets the same shifts.
    unadapted = unadapted and replace(unadapted, means=unadapted.means + (means - gmm.means))
    return replace(stream, gmm=replace(gmm, means=means), unadapted=unadapted)


def _means(
    means: Floats, variances: Floats, counts: Floats, sums: Floats, steps: Steps, own: AdaptationSettings
) -> Floats:
    every = counts.sum(axis=0), sums.sum(axis=0)
    if steps.mllr:
        means = mllr_means(means, variances, *every, own.class_prior, own.classes, own.class_frames)
    # A transform averages a recogniser's errors away, whereas MAP would learn them.
    counts, sums = (counts[0], sums[0]) if steps.mllr else every
    if steps.map and steps.smooth:
        return smoothed_means(means, variances, counts, sums, own.prior, own.neighbours, own.reach)
    return map_means(means, counts, sums, own.prior) if steps.map else means
