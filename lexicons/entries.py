"""Tagged phones, tagged words, and the entries that pair them."""

import re
from functools import cache
from typing import NamedTuple

Tags = tuple[tuple[str, str], ...]  # (name, value), sorted by name

YES = "yes"  # the value of a tag that is either present or absent
BREAK = "4"  # the same for a phrase boundary, but written as a suffix: ToBI's index, as in `center4`
EDGES = ("final", "initial")  # the tags that may have that value
NAME = "name"  # holds an HTK word whose output symbol is its plain word

_STRESSED_VOWEL = re.compile(r"(A[AEHOWXY]|AXR|E[HRY]|I[HXY]|O[WY]|U[HWX])([012])", re.IGNORECASE)
_TAG = re.compile(r"\[(\w+)=([^\][]+)\]")
_TAGGED = re.compile(rf"(.+?)((?:{_TAG.pattern})+)")


def _updated(tags: Tags, changes: dict[str, str]) -> Tags:
    return tuple(sorted((dict(tags) | changes).items()))


def _written(tags: Tags, omitted: str) -> str:
    others = [(name, value) for name, value in tags if name != omitted]
    bracketed = [f"[{name}={value}]" for name, value in others if name not in EDGES or value != BREAK]
    return BREAK * (len(others) - len(bracketed)) + "".join(bracketed)


def _parsed(symbol: str) -> tuple[str, dict[str, str]]:
    tagged = symbol.endswith("]") and _TAGGED.fullmatch(symbol)
    return (tagged[1], dict(_TAG.findall(tagged[2]))) if tagged else (symbol, {})


class Phone(NamedTuple):
    """A base symbol plus any tags. Decision trees may ask about either."""

    base: str
    tags: Tags = ()

    @staticmethod
    @cache
    def parse(symbol: str) -> "Phone":
        """A dictionary's symbol: the digit on an ARPAbet vowel is its `stress`, and `sil` is silence."""
        base, tags = _parsed(symbol)
        if vowel := _STRESSED_VOWEL.fullmatch(base):
            base, tags["stress"] = vowel.groups()
        return SILENCE if base.upper() == SILENCE.base else Phone(base).tagged(**tags)

    def tag(self, name: str) -> str | None:
        return dict(self.tags).get(name)

    def tagged(self, /, **tags: str) -> "Phone":
        return Phone(self.base, _updated(self.tags, tags))

    @property
    def spelling(self) -> str:
        """As a dictionary writes it: the base and its stress digit."""
        return self.base + (self.tag("stress") or "")

    def __str__(self) -> str:
        return self.spelling + _written(self.tags, "stress")


SILENCE = Phone("SIL")


class Word(NamedTuple):
    """A plain word plus any tags, so that one decoding yields both."""

    plain: str
    tags: Tags = ()

    @staticmethod
    def parse(token: str) -> "Word":
        """Only bracketed tags are read: it takes a lexicon to tell `own4` from `mp4`."""
        plain, tags = _parsed(token)
        return Word(plain, _updated((), tags)) if tags else Word(plain)

    def tag(self, name: str) -> str | None:
        return dict(self.tags).get(name)

    def tagged(self, /, **tags: str) -> "Word":
        return Word(self.plain, _updated(self.tags, tags))

    def __str__(self) -> str:
        return (self.tag(NAME) or self.plain) + _written(self.tags, NAME) if self.tags else self.plain


class Pauses(NamedTuple):
    """A word's silence statistics, in the order in which Kaldi and MFA list them."""

    after: float  # the probability that a pause follows
    pause_before: float = 1.0  # factors that correct the word before's `after`, when it paused
    word_before: float = 1.0  # and when it did not


class Entry(NamedTuple):
    """One pronunciation of a word."""

    word: Word
    phones: tuple[Phone, ...]
    probability: float = 1.0
    syllables: tuple[int, ...] = ()  # the first phone of each; if empty, the language's rules find them
    pauses: Pauses | None = None
    guessed: bool = False

    @property
    def is_silent(self) -> bool:
        return self.phones.count(SILENCE) == len(self.phones)

    def spoken_as(self, phones: tuple[Phone, ...], word: Word | None = None) -> "Entry":
        """`_replace`, several times faster."""
        return Entry(word or self.word, phones, *self[2:])
