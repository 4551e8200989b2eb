"""The additive statistics that one shard gives, and the rewriting of its features."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from bridge.acoustic.adaptation import SpeakerAdapter
from bridge.acoustic.durations import LONGEST, Unit, add_lengths
from bridge.acoustic.model import AcousticModel
from bridge.acoustic.posteriors import (
    POSTERIOR,
    component_posteriors,
    gaussian_posteriors,
    gaussian_statistics,
)
from bridge.acoustic.transforms import TransformStatistics, mllt_statistics
from bridge.acoustic.tying import PhoneTying
from bridge.features.lda import LdaStatistics
from bridge.features.projection import splice
from bridge.runtime.jit import sum_groups
from bridge.training.alignment import Segmentation
from bridge.training.clustering import ContextStatistics
from bridge.training.shards import Shard
from lexicons.arrays import Bools, Floats


def mixture_statistics(shard: Shard, model: AcousticModel, stream: int, kind: str = "current") -> Floats:
    """Of one kind of features. The frames are always shared out by the current ones."""
    posteriors = gaussian_posteriors(model.densities, stream, shard.features()[stream], shard.occupancy())
    return gaussian_statistics(shard.features(kind)[stream], posteriors, len(model.streams[stream].gmm))


def component_counts(shard: Shard, model: AcousticModel, stream: int) -> Floats:
    posteriors = component_posteriors(model.densities, stream, shard.features()[stream], shard.occupancy())
    bounds, _ = model.streams[stream].gmm.components
    return np.bincount(posteriors["gaussian"], posteriors["weight"], bounds[-1]).astype(float)


def context_statistics(
    shard: Shard, stream: int, left: int, right: int, ends_scope: Bools
) -> ContextStatistics:
    segmentation = Segmentation(**shard.load("segmentation"))
    contexts, of_frame = segmentation.contexts(left, right, ends_scope)
    posteriors = np.ones(len(of_frame), POSTERIOR)
    posteriors["frame"], posteriors["gaussian"] = segmentation.frames, of_frame
    return ContextStatistics(
        [(contexts, gaussian_statistics(shard.features()[stream], posteriors, len(contexts)))]
    )


def duration_statistics(
    shard: Shard, unit: Unit, left: int, right: int, ends_scope: Bools
) -> ContextStatistics:
    """Moments of the log length of each unit, under the state that it ends in."""
    segmentation = Segmentation(**shard.load("segmentation"))
    (contexts, of_frame), (last, lengths) = (
        segmentation.contexts(left, right, ends_scope),
        segmentation.ends(unit),
    )
    used, groups = np.unique(of_frame[last], return_inverse=True)
    powers = np.log(lengths)[:, None] ** np.array([0.0, 1, 2])
    return ContextStatistics([(contexts[used], sum_groups(powers, np.arange(len(last)), groups, len(used)))])


def duration_counts(shard: Shard, unit: Unit, phones: PhoneTying) -> Floats:
    """For the leaves of a new tree, by which the shard has yet to be aligned."""
    segmentation, tying = Segmentation(**shard.load("segmentation")), phones.tying
    last, lengths = segmentation.ends(unit)
    leaves = segmentation.leaves(phones)[last, -1]
    counts = np.zeros((tying.durations.leaves, LONGEST))
    add_lengths(counts, leaves, lengths, ~tying.silent_roots[tying.durations.leaf_roots[leaves]])
    return counts


def lda_statistics(shard: Shard, model: AcousticModel, stream: int, context: int) -> LdaStatistics:
    """The classes are the leaves of speech. Needs a Viterbi alignment, whose rows have equal weight."""
    occupancy = shard.occupancy()
    speech = occupancy.where(model.speech_leaves(stream)[occupancy.leaves[:, stream]])
    spliced = splice(shard.features("raw")[stream], shard.bounds, speech.frames, context)
    return LdaStatistics.of(spliced, speech.leaves[:, stream], model.tying.streams[stream].leaves)


def rotation_statistics(shard: Shard, model: AcousticModel, stream: int, stride: int) -> TransformStatistics:
    """For MLLT, from every `stride`th frame of speech."""
    occupancy, features = shard.occupancy(), shard.features()[stream]
    sample = occupancy.where(
        model.speech_leaves(stream)[occupancy.leaves[:, stream]] & (occupancy.frames % stride == 0)
    )
    posteriors = gaussian_posteriors(model.densities, stream, features, sample)
    return mllt_statistics(model.streams[stream].gmm, features, posteriors)


def project(shard: Shard, model: AcousticModel) -> None:
    pairs = zip(shard.view(model).streams, shard.features("raw"), strict=True)
    shard.save_features("plain", [stream.projection(raw, shard.bounds) for stream, raw in pairs])


def adapt_speakers(shard: Shard, model: AcousticModel, adapter: SpeakerAdapter) -> None:
    plain, current, occupancy = shard.features("plain"), shard.features(), shard.occupancy()
    rows = np.searchsorted(occupancy.frames, shard.speaker_bounds)

    def speaker(streams: Sequence[Floats], first: int, stop: int) -> list[Floats]:
        return [features[first:stop] for features in streams]

    adapted = []
    for (first, stop), own_rows in zip(pairwise(shard.speaker_bounds), pairwise(rows), strict=True):
        own = occupancy.where(slice(*own_rows))
        own = own._replace(frames=own.frames - first)
        adapted.append(
            adapter.adapt(speaker(plain, first, stop), speaker(current, first, stop), model.densities, own)
        )
    shard.save_features("adapted", [np.concatenate(stream) for stream in zip(*adapted, strict=True)])
