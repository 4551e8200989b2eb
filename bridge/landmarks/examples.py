"""Frames of observations with automatic labels, from forced alignments."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bridge.features.frames import FRAMES_PER_SECOND
from bridge.landmarks.inventory import QUIET
from bridge.landmarks.labels import frame_targets, sound_of
from bridge.landmarks.observations import observe
from bridge.landmarks.states import STATES, States
from bridge.recognition.alignment import Alignment
from bridge.recognition.model import Model
from lexicons import SILENCE
from lexicons.arrays import Floats, Ints


class Examples(NamedTuple):
    observed: Floats  # in half precision
    targets: Ints  # [frames, classifiers]
    states: Ints  # as `States` numbers them

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))


def examples_of(alignment: Alignment, model: Model, states: States, speed: float) -> Examples:
    """`speed` plays the audio faster or slower, as if in another voice."""
    rate, frames = model.acoustic.sampling_rate, len(alignment.leaves)
    observed = observe(alignment.utterance.load(round(rate / speed)), rate)
    parts = _parts(model)[alignment.leaves]
    phones = (phone for entry in alignment.entries for phone in entry.phones)
    numbers = np.reshape(
        [n for entry in alignment.entries for n in states.of(entry.phones) or ()], (-1, STATES)
    )
    spoken = (pair for pair in zip(phones, numbers, strict=True) if pair[0] != SILENCE)
    sounds, classes = {0: QUIET}, np.zeros(frames, np.int32)  # the sounds by their first frames
    for (phone, own), interval in zip(spoken, alignment.phones, strict=True):
        first, stop = (round(time * FRAMES_PER_SECOND) for time in interval[1:3])
        sounds |= {first: sound_of(phone, states.language), stop: QUIET}
        classes[first:stop] = own[parts[first:stop]]
    original = (np.arange(0.5, len(observed)) * frames / len(observed)).astype(int)
    bounds = np.searchsorted(original, [*sounds, frames])
    targets = frame_targets(list(sounds.values()), bounds, observed)
    return Examples(observed.astype(np.float16), targets, classes[original])


def _parts(model: Model) -> Ints:
    """Which third of its phone each leaf is in."""
    thirds = [
        (n + 0.5) * STATES / own.states for own in model.tying.topologies.values() for n in range(own.states)
    ]
    return np.array(thirds, int)[model.tying.streams[0].leaf_roots]
