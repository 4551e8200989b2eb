"""Tagged phones, tagged words, and the entries that pair them."""

import re
from functools import cache
from typing import NamedTuple

Tags = tuple[tuple[str, str], ...]  # (name, value), sorted by name

_STRESSED_VOWEL = re.compile(r"(A[AEHOWXY]|AXR|E[HRY]|I[HXY]|O[WY]|U[HWX])([012])", re.IGNORECASE)


def _updated(tags: Tags, changes: dict[str, str]) -> Tags:
    return tuple(sorted((dict(tags) | changes).items()))


def _bracketed(tags: Tags) -> str:
    return "".join(f"[{name}={value}]" for name, value in tags)


class Phone(NamedTuple):
    """A base symbol plus any tags. Decision trees may ask about either."""

    base: str
    tags: Tags = ()

    @staticmethod
    @cache
    def parse(symbol: str) -> "Phone":
        """A dictionary's symbol: the digit on an ARPAbet vowel is its `stress`, and `sil` is silence."""
        if vowel := _STRESSED_VOWEL.fullmatch(symbol):
            return Phone(vowel[1], (("stress", vowel[2]),))
        return SILENCE if symbol.upper() == SILENCE.base else Phone(symbol)

    def tag(self, name: str) -> str | None:
        return dict(self.tags).get(name)

    def tagged(self, **tags: str) -> "Phone":
        return Phone(self.base, _updated(self.tags, tags))

    @property
    def spelling(self) -> str:
        """As a dictionary writes it: the base and its stress digit."""
        return self.base + (self.tag("stress") or "")

    def __str__(self) -> str:
        return self.spelling + _bracketed(tuple(tag for tag in self.tags if tag[0] != "stress"))


SILENCE = Phone("SIL")


class Word(NamedTuple):
    """A plain word plus any tags, so that one decoding yields both."""

    plain: str
    tags: Tags = ()

    def tagged(self, **tags: str) -> "Word":
        return Word(self.plain, _updated(self.tags, tags))

    def __str__(self) -> str:
        return self.plain + _bracketed(self.tags)


class Entry(NamedTuple):
    """One pronunciation of a word."""

    word: Word
    phones: tuple[Phone, ...]
    probability: float = 1.0
