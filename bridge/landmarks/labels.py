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
    GLIDE,
    PEAK,
    QUIET,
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

_REACH = 2  # frames that a boundary may move
_LEAST_BURST, _LEAST_FALL = 2.0, 1.0  # changes of log energy across a boundary
_LONGEST_TAP = 5  # frames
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
    change, loudness = np.abs(changes).mean(axis=1), observed[:, ENERGIES][:, _MIDDLE]

    def strongest(values: Floats, first: int, last: int) -> int:
        first = min(max(first, 0), len(values) - 1)
        return first + int(values[first : max(last, first) + 1].argmax())

    classes = [*map(stricture, sounds), None]
    for n, name in landmarks_of(sounds):
        start, stop = int(bounds[n]), int(bounds[n + 1])
        if name in (PEAK, GLIDE):
            yield (strongest(loudness, start + 1, stop - 2) if name == PEAK else (start + stop) // 2), name
        elif classes[n] != STOP:
            edge = start if name.endswith(CLOSURE) else stop
            yield strongest(change, edge - _REACH, edge + _REACH), name
        elif not (
            sounds[n].place == "alveolar"
            and stop - start <= _LONGEST_TAP
            and classes[n + 1] == VOWEL == classes[n - 1]
        ):
            if name.endswith(CLOSURE):
                at = strongest(fall, start - _REACH, min(start + _REACH + 1, stop - 2))
                yield from [(at, name)] * bool(fall[at] > _LEAST_FALL)
            else:
                at = strongest(rise, start - (classes[n - 1] == STOP or sounds[n - 1] == QUIET), stop + 1)
                yield from [(at, name)] * bool(rise[at] > _LEAST_BURST)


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
