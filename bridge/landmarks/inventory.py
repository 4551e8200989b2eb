"""The bank's classifiers: which landmarks there are, and which distinctive features.

A syllable is an optional release, a peak and an optional closure. So in "backed" /k/ has only a closure,
and the last stop only a release.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np

from lexicons.arrays import Ints
from lexicons.languages.language import Sound

CLOSURE, RELEASE, PEAK, GLIDE = "closure", "release", "peak", "glide"
STOP, FRICATIVE, NASAL, VOWEL, PAUSE = "stop", "fricative", "nasal", "vowel", "pause"
DETECTORS = (
    *(f"{own} {edge}" for own in (STOP, FRICATIVE, NASAL) for edge in (CLOSURE, RELEASE)),
    PEAK,
    GLIDE,
)
QUIET = Sound("silence", voiced=False)

_CLASSES = {"silence": PAUSE, "vowel": VOWEL, "nasal": NASAL, "fricative": FRICATIVE}
_CLASSES |= dict.fromkeys(("stop", "affricate", "closure"), STOP)
_LABIAL, _DORSAL = ("bilabial", "labiodental"), ("velar", "uvular", "palatal")

Test = Callable[[Sound], bool]


def stricture(sound: Sound) -> str:
    """The class that decides a sound's landmarks. Those of /h/ and of a tap are a glide's."""
    return GLIDE if sound.place == "glottal" else _CLASSES.get(sound.manner, GLIDE)


def landmarks_of(sounds: Sequence[Sound]) -> Iterator[tuple[int, str]]:
    """In order, each landmark and the number of the sound that has it. A pause lies beyond either end."""
    classes = [PAUSE, *map(stricture, sounds), PAUSE]
    for n, (before, own, after) in enumerate(zip(classes, classes[1:], classes[2:], strict=False)):
        if own in (VOWEL, GLIDE):
            yield n, PEAK if own == VOWEL else GLIDE
        elif own == STOP:
            if before not in (STOP, PAUSE) or (n and sounds[n - 1].manner == "affricate"):
                yield n, f"{own} {CLOSURE}"
            if after != STOP or sounds[n].manner == "affricate":
                yield n, f"{own} {RELEASE}"
        elif own != PAUSE:
            yield from (
                (n, f"{own} {edge}")
                for edge, beside in ((CLOSURE, before), (RELEASE, after))
                if beside in (VOWEL, GLIDE)
            )


def _is(*classes: str) -> Test:
    return lambda sound: stricture(sound) in classes


def _at(*places: str) -> Test:
    return lambda sound: sound.place in places


def _places(own: str, **places: tuple[str, ...]) -> dict[str, tuple[Test, Test]]:
    return {f"{own} {name}": (_is(own), _at(*listed)) for name, listed in places.items()}


# Each feature has the sounds that it is defined for, and those that have it.
FEATURES: dict[str, tuple[Test, Test]] = {
    "speech": (lambda _: True, _is(VOWEL, GLIDE, NASAL, STOP, FRICATIVE)),
    "sonorant": (_is(VOWEL, GLIDE, NASAL, STOP, FRICATIVE), _is(VOWEL, GLIDE, NASAL)),
    "continuant": (_is(STOP, FRICATIVE), _is(FRICATIVE)),
    "nasal": (_is(VOWEL, GLIDE, NASAL), _is(NASAL)),
    "syllabic": (_is(VOWEL, GLIDE), _is(VOWEL)),
    "stop voiced": (_is(STOP), lambda sound: sound.voiced),
    "stop affricated": (_is(STOP), lambda sound: sound.manner == "affricate"),
    **_places(STOP, labial=_LABIAL, alveolar=("alveolar", "dental"), dorsal=_DORSAL),
    "fricative voiced": (_is(FRICATIVE), lambda sound: sound.voiced),
    **_places(FRICATIVE, strident=("alveolar", "postalveolar"), labial=_LABIAL, dental=("dental",)),
    **_places(FRICATIVE, posterior=("postalveolar", *_DORSAL)),
    **_places(NASAL, labial=_LABIAL, alveolar=("alveolar", "dental"), dorsal=_DORSAL),
    "lateral": (_is(GLIDE), lambda sound: sound.manner == "lateral"),
    **_places(
        GLIDE, rhotic=("retroflex", "uvular"), labial=_LABIAL, palatal=("palatal",), glottal=("glottal",)
    ),
    "high": (_is(VOWEL), lambda sound: sound.height == "high"),
    "low": (_is(VOWEL), lambda sound: sound.height == "low"),
    "front": (_is(VOWEL), _at("front")),
    "back": (_is(VOWEL), _at("back")),
    "round": (_is(VOWEL), lambda sound: sound.rounded),
    "tense": (_is(VOWEL), lambda sound: sound.tense),
    "reduced": (_is(VOWEL), lambda sound: sound.reduced),
    "rhotic": (_is(VOWEL), lambda sound: sound.rhotic),
    "front offglide": (_is(VOWEL), lambda sound: sound.offglide == "front"),
    "back offglide": (_is(VOWEL), lambda sound: sound.offglide == "back"),
}
CLASSIFIERS = (*DETECTORS, *FEATURES)


@cache
def values_of(sound: Sound) -> Ints:
    """For each feature +1, -1, or 0 where it is not defined."""
    return np.array([defined(sound) * (2 * has(sound) - 1) for defined, has in FEATURES.values()], np.int8)
