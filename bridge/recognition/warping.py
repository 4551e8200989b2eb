"""Vocal tract length normalisation (S2): the warp under which a speaker's aligned speech is likeliest."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bridge.acoustic.model import AcousticModel
from bridge.acoustic.posteriors import Occupancy, log_likelihood
from bridge.corpus.utterance import Utterance
from bridge.features.extraction import FeatureSource, can_warp, features_under
from bridge.features.filterbank import WARP_RANGE
from bridge.features.frames import FRAMES_PER_SECOND
from bridge.runtime.failures import UtteranceError
from lexicons import InputError
from lexicons.arrays import Floats, Ints

WARPS = np.linspace(0.76, 1.24, 13)  # those tried; a parabola finds the peak between them
ENOUGH_FRAMES = 20 * FRAMES_PER_SECOND  # of speech, for one number
FEWEST_FRAMES = FRAMES_PER_SECOND
CANNOT_WARP = "VTLN needs features that can be warped, such as mfcc or plp"


def warp_scores(
    model: AcousticModel,
    utterances: Sequence[Utterance],
    bounds: Ints,
    occupancy: Occupancy,
) -> Floats:
    """The log likelihood of one speaker's speech under each of `WARPS`; zeros if there is too little.

    The occupancy numbers the frames of the utterances end to end, each beginning at its entry in `bounds`.
    Scores of several speakers add.
    """
    streams, scores = warpable_streams(model), np.zeros(len(WARPS))
    speech = occupancy.where(model.speech_leaves(0)[occupancy.leaves[:, 0]])
    if speech.weights.sum() < FEWEST_FRAMES:
        return scores
    chosen, bounds, speech = _sample(bounds, speech)
    try:
        audio = [utterances[n].load(model.sampling_rate) for n in chosen]
    except UtteranceError:  # it was read a moment ago, and will be reported when it is read again
        return scores
    for n in streams:
        stream = model.streams[n]
        for at, raw in enumerate(features_under(WARPS, audio, stream.source, model.sampling_rate)):
            features = stream.projection(raw, bounds)
            scores[at] += stream.weight * log_likelihood(model.unadapted_densities, n, features, speech)
    return scores


def best_warp(scores: Floats, otherwise: float = 1.0) -> float:
    """To a hundredth. A warp above 1 is for a short vocal tract, whose formants are that much higher."""
    if not np.ptp(scores) > 0:
        return otherwise
    best = int(scores.argmax())
    step = 0.0
    if 0 < best < len(scores) - 1:
        before, peak, after = scores[best - 1 : best + 2]
        step = 0.5 * (before - after) / (before - 2 * peak + after)
    return round(float(WARPS[best] + step * (WARPS[1] - WARPS[0])), 2)


def with_warp(model: AcousticModel, warp: float) -> AcousticModel:
    """The model with one fixed warp for all that it hears, in place of any for each speaker."""
    if not WARP_RANGE[0] <= warp <= WARP_RANGE[1]:
        raise InputError(f"a warp must lie between {WARP_RANGE[0]} and {WARP_RANGE[1]}, unlike {warp}")
    warpable_streams(model)
    sources = warped([stream.source for stream in model.streams], warp)
    streams = tuple(replace(s, source=source) for s, source in zip(model.streams, sources, strict=True))
    return replace(model, streams=streams, vtln=False)


def warped(sources: Sequence[FeatureSource], warp: float) -> list[FeatureSource]:
    return [source._replace(warp=warp) if can_warp(source.front_end) else source for source in sources]


def warpable_streams(model: AcousticModel) -> list[int]:
    if streams := [n for n, stream in enumerate(model.streams) if can_warp(stream.source.front_end)]:
        return streams
    raise InputError(CANNOT_WARP)


def _sample(bounds: Ints, speech: Occupancy) -> tuple[list[int], Ints, Occupancy]:
    """Utterances spread evenly over those with speech, their own bounds, and their part of the occupancy."""
    owners = np.searchsorted(bounds, speech.frames, side="right") - 1
    spoken = np.unique(owners)
    count = min(int(np.ceil(len(spoken) * ENOUGH_FRAMES / speech.weights.sum())), len(spoken))
    chosen = spoken[np.arange(count) * len(spoken) // count]
    own_bounds = np.append(0, np.cumsum(np.diff(bounds)[chosen]))
    kept = np.isin(owners, chosen)
    shifts = (own_bounds[:-1] - bounds[chosen])[np.searchsorted(chosen, owners[kept])]
    speech = speech.where(kept)
    return chosen.tolist(), own_bounds, speech._replace(frames=speech.frames + shifts)
