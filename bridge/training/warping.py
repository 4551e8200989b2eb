"""VTLN in training (S2): choosing each speaker's warp, and computing a shard's features under them."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from bridge.acoustic.model import AcousticModel
from bridge.features.extraction import extract
from bridge.recognition.warping import best_warp, warp_scores, warped
from bridge.runtime.executors import Workers
from bridge.training.shards import Shard
from lexicons import InputError


def speaker_warps(shard: Shard, model: AcousticModel) -> dict[str, float]:
    """By utterance."""
    occupancy, warps = shard.occupancy(), dict[str, float]()
    rows = np.searchsorted(occupancy.frames, shard.speaker_bounds)
    firsts = np.searchsorted(shard.bounds, shard.speaker_bounds)
    for utterances, first, own_rows in zip(shard.speakers, firsts, pairwise(rows), strict=False):
        bounds = shard.bounds[first : first + len(utterances) + 1]
        scores = warp_scores(model, utterances, bounds, occupancy.where(slice(*own_rows)))
        warps |= dict.fromkeys((utterance.id for utterance in utterances), best_warp(scores))
    return warps


def warp_features(shard: Shard, model: AcousticModel, warps: Mapping[str, float]) -> None:
    """A copy at another speed has its formants moved by as much, so its warp needs no estimate."""
    sources, parts = [stream.source for stream in shard.view(model).streams], []
    for utterances in shard.speakers:
        own = warped(sources, round(warps.get(utterances[0].id, 1.0) * shard.speed, 3))
        speeches, failures = extract([utterances], own, model.sampling_rate, Workers(), shard.speed)
        if failures:
            raise InputError(f"audio changed during training: {failures[0].error()}")
        parts.append(speeches[0].streams)
    shard.save_features("raw", [np.concatenate(stream) for stream in zip(*parts, strict=True)])
