"""Automatic training labels, from a forced alignment.

An HMM's boundaries are a frame or two out, and it does not mark a stop's burst at all. So each landmark
is moved to the nearest acoustic change of its kind, and a stop that shows none is left without.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from bridge.landmarks.inventory import (
    CLASSIFIERS,
    CLOSURE,
    DETECTORS,
    FRICATIVE,
    GLIDE,
    NASAL,
    PAUSE,
    PEAK,
    STOP,
    VOWEL,
    landmarks_of,
    stricture,
    values_of,
)
from bridge.landmarks.observations import ENERGIES
from lexicons import InputError, Phone
from lexicons.arrays import Floats, Ints
from lexicons.languages.language import Language, Sound

_REACH = 1  # frames that a boundary may move
_LEAST_BURST, _LEAST_FALL = 2.0, 1.0  # changes of log energy across a boundary
_LONGEST_TAP = 5  # frames
# How much each band rises as the mouth opens: the formants return, and any frication ends.
_OPENING = {FRICATIVE: (1, 2, 1, 0, 0, -1, -1), NASAL: (0, 1, 1, 1, 1, 0, 0)}
_MIDDLE, _UPPER = 1, slice(3, None)  # among the bands


def sound_of(phone: Phone, language: Language) -> Sound:
    if (sound := language.sound(phone.base)) is None:
        raise InputError(
            f"landmarks need a model of phones, and {phone.base!r} is not one in {language.name}"
        )
    return replace(sound, reduced=True) if phone.tag("stress") == "0" else sound


def place_landmarks(sounds: Sequence[Sound], bounds: Ints, observed: Floats) -> Iterator[tuple[int, str]]:
    """Each landmark, after the frame that it begins. Sound n has frames `bounds[n]` to `bounds[n + 1]`."""
    energies = np.pad(observed[:, ENERGIES], ((2, 2), (0, 0)), mode="edge")
    # Row t is the change from frames t - 2 and t - 1 to t and t + 1, the nearer counting double.
    changes = (2 * (energies[2:-1] - energies[1:-2]) + energies[3:] - energies[:-3]) / 3
    rise, fall = changes[:, _UPPER].mean(axis=1), -changes[:, 1:].mean(axis=1)
    loudness = observed[:, ENERGIES][:, _MIDDLE]
    openings = {own: changes @ weights for own, weights in _OPENING.items()}

    def strongest(values: Floats, first: int, last: int) -> int:
        first = min(max(first, 0), len(values) - 1)
        return first + int(values[first : max(last, first) + 1].argmax())

    classes = [*map(stricture, sounds), PAUSE]  # which is also the one before the first
    for n, name in landmarks_of(sounds):
        start, stop, closes = int(bounds[n]), int(bounds[n + 1]), name.endswith(CLOSURE)
        brief = classes[n - 1] == VOWEL == classes[n + 1] and stop - start <= _LONGEST_TAP
        if name in (PEAK, GLIDE):
            yield (strongest(loudness, start + 1, stop - 2) if name == PEAK else (start + stop) // 2), name
        elif brief and classes[n] != FRICATIVE and sounds[n].place == "alveolar":
            continue  # a tap
        elif classes[n] != STOP:
            edge, sign = (start, -1) if closes else (stop, 1)
            yield strongest(sign * openings[classes[n]], edge - _REACH, edge + _REACH), name
        elif closes:
            at = strongest(fall, start - _REACH, min(start + _REACH + 1, stop - 2))
            if fall[at] > _LEAST_FALL:
                yield at, name
        elif rise[at := strongest(rise, start - (classes[n - 1] in (STOP, PAUSE)), stop + 1)] > _LEAST_BURST:
            yield at, name


def frame_targets(sounds: Sequence[Sound], bounds: Ints, observed: Floats) -> Ints:
    """Of shape [frames, classifiers]: +1, -1, or 0 where a classifier is not to learn from the frame."""
    targets = np.full((len(observed), len(CLASSIFIERS)), -1, np.int8)
    targets[:, len(DETECTORS) :] = np.repeat(list(map(values_of, sounds)), np.diff(bounds), axis=0)
    for frame, name in place_landmarks(sounds, bounds, observed):
        column = targets[:, DETECTORS.index(name)]
        near = column[max(frame - 2, 0) : frame + 2]
        near[near < 0] = 0
        column[max(frame - 1, 0) : frame + 1] = 1
    return targets
