"""Frames of observations with automatic labels, from forced alignments."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bridge.features.frames import FRAMES_PER_SECOND
from bridge.landmarks.labels import frame_targets, sound_of
from bridge.landmarks.observations import observe
from bridge.landmarks.pronunciations import STATES
from bridge.recognition.aligner import Alignment
from bridge.recognition.model import Model
from lexicons import SILENCE, Phone
from lexicons.arrays import Floats, Ints


class Examples(NamedTuple):
    observed: Floats  # in half precision
    targets: Ints  # [frames, classifiers]
    states: Ints  # STATES times the number of the frame's phone, plus its part of the phone

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))


def spellings(model: Model) -> list[str]:
    """Silence first."""
    return list(dict.fromkeys(phone.spelling for phone in model.lexicon.phones))


def examples_of(alignment: Alignment, model: Model, speed: float) -> Examples:
    """`speed` plays the audio faster or slower, as if in another voice."""
    rate, language, frames = model.acoustic.sampling_rate, model.lexicon.language, len(alignment.leaves)
    assert language
    observed = observe(alignment.utterance.load(round(rate / speed)), rate)
    labels = {0: SILENCE.spelling}  # by first frame
    for label, start, end, _ in alignment.phones:
        labels |= {round(start * FRAMES_PER_SECOND): label, round(end * FRAMES_PER_SECOND): SILENCE.spelling}
    firsts = [first for first in labels if first < frames]
    numbers = {label: number for number, label in enumerate(spellings(model))}
    roots = model.tying.streams[0].leaf_roots[alignment.leaves]
    bases = np.unique(model.tying.root_bases, return_index=True, return_inverse=True, return_counts=True)
    parts = ((np.arange(len(bases[2])) - bases[1][bases[2]] + 0.5) * STATES / bases[3][bases[2]]).astype(int)
    states = np.zeros(frames, np.int32)
    for first, stop in pairwise([*firsts, frames]):
        if number := numbers.get(labels[first], 0):
            states[first:stop] = STATES * number + parts[roots[first:stop]]

    original = (np.arange(0.5, len(observed)) * frames / len(observed)).astype(int)
    sounds = [sound_of(Phone.parse(labels[first]), language) for first in firsts]
    targets = frame_targets(sounds, np.searchsorted(original, [*firsts, frames]), observed)
    return Examples(observed.astype(np.float16), targets, states[original])
