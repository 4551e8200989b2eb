"""The classes of phones by which the analyses report."""

from collections.abc import Iterable
from typing import NamedTuple

from lexicons import Language, Lexicon
from lexicons.languages.language import LanguageLike
from lexicons.schemes.tagging import language_of

_MANNERS = {
    "stop": "plosives",
    "closure": "closures",
    "affricate": "affricates",
    "fricative": "fricatives",
    "nasal": "nasals",
} | dict.fromkeys(("glide", "approximant", "lateral", "trill", "tap"), "approximants")
_PLACES = "bilabial labiodental dental alveolar postalveolar retroflex palatal velar uvular glottal"
_KINDS = ("all", "manner", "place", "phone")
_ORDER = ["vowels", "consonants", *dict.fromkeys(_MANNERS.values()), *_PLACES.split()]


class PhoneClass(NamedTuple):
    kind: str  # all, manner, place or phone
    name: str


def phone_classes(phones: Iterable[str], language: Language) -> dict[PhoneClass, list[str]]:
    """The members of each class that has any, in the order of the tables. Only consonants have a place."""
    members: dict[PhoneClass, list[str]] = {}
    for phone in sorted(set(phones)):
        own, sound = [("all", "all"), ("phone", phone)], language.sound(phone)
        if sound and sound.manner == "silence":
            continue
        if sound and sound.manner == "vowel":
            own.append(("manner", "vowels"))
        elif sound:
            own += [("manner", "consonants"), ("manner", _MANNERS[sound.manner])]
            own += [("place", sound.place)] * bool(sound.place)
        for kind, name in own:
            members.setdefault(PhoneClass(kind, name), []).append(phone)
    return {group: members[group] for group in sorted(members, key=_rank)}


def _rank(group: PhoneClass) -> tuple[int, int, str]:
    return _KINDS.index(group.kind), [*_ORDER, group.name].index(group.name), group.name


def language_for(lexicon: Lexicon, given: LanguageLike | None) -> Language:
    return Language.load(given) if given else language_of(lexicon, "this analysis")
