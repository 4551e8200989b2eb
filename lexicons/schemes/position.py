"""Schemes that tag a phone with its place in a larger unit."""

from functools import cache

from lexicons.entries import SILENCE, Phone
from lexicons.lexicon import Lexicon


@cache
def _placed(phone: Phone, position: str) -> Phone:
    return phone if phone == SILENCE else phone.tagged(word_position=position)


def word_position(lexicon: Lexicon) -> Lexicon:
    """Tag `word_position` as `initial`, `medial`, `final` or `single`."""

    def placed(phones: tuple[Phone, ...]) -> tuple[Phone, ...]:
        inner = len(phones) - 2
        positions = ["single"] if inner < 0 else ["initial", *["medial"] * inner, "final"]
        return tuple(map(_placed, phones, positions))

    return Lexicon(entry._replace(phones=placed(entry.phones)) for entry in lexicon)
