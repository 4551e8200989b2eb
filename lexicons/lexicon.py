"""The lexicon: a set of entries, and the look-up of running text in it."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from lexicons.dictionary import read_entries
from lexicons.entries import SILENCE, Entry, Phone, Word
from lexicons.errors import InputError
from lexicons.fst import Fst
from lexicons.lexicon_fst import lexicon_fst
from lexicons.text import AnyPath

SENTENCE_MARKS = ("<s>", "</s>")
_APOSTROPHE = "\N{RIGHT SINGLE QUOTATION MARK}"
_PUNCTUATION = '.,;:!?"«»“”„…—\N{EN DASH}-()¿¡。、'


def _folded(token: str) -> str:
    return token.lower().replace(_APOSTROPHE, "'")


def comparable(token: str) -> str:
    """Without case or surrounding punctuation."""
    return _folded(token).strip(_PUNCTUATION)


def tokenize(text: str) -> list[str]:
    """The words of a transcript as written, less sentence marks and free-standing punctuation."""
    return [token for token in text.split() if comparable(token) and token.lower() not in SENTENCE_MARKS]


class Lexicon:
    """Pronunciations in a fixed order. An entry given twice is kept once, with its higher probability."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        distinct: dict[tuple[Word, tuple[Phone, ...]], Entry] = {}
        for entry in entries:
            if not entry.phones or not 0 < entry.probability <= 1:
                raise InputError(f"{entry.word} needs at least one phone and a probability in (0, 1]")
            if distinct.setdefault(entry[:2], entry).probability < entry.probability:
                distinct[entry[:2]] = entry
        self.entries = tuple(distinct.values())

    @classmethod
    def read(cls, path: AnyPath) -> "Lexicon":
        """A CMUdict, Sphinx, Kaldi or MFA dictionary, with or without probabilities."""
        return cls(read_entries(path))

    @classmethod
    def from_spelling(cls, tokens: Iterable[str]) -> "Lexicon":
        """Letters as phones, for a language that has no dictionary."""
        words = sorted({comparable(token) for token in tokens} - {"", *SENTENCE_MARKS})
        return cls(Entry(Word(w), tuple(map(Phone, re.sub(r"['-]", "", w) or w))) for w in words)

    def __len__(self) -> int:
        return len(self.entries)

    def __iter__(self) -> Iterator[Entry]:
        return iter(self.entries)

    def __contains__(self, token: str) -> bool:
        return bool(self.find(token))

    def __getitem__(self, token: str) -> list[Entry]:
        if token not in self:
            raise KeyError(token)
        return [self.entries[index] for index in self.find(token)]

    @cached_property
    def phones(self) -> tuple[Phone, ...]:
        """Silence, then every other phone in sorted order."""
        return (SILENCE, *sorted({phone for entry in self for phone in entry.phones} - {SILENCE}))

    def find(self, token: str) -> list[int]:
        """The numbers of the entries that a token of a transcript or language model stands for.

        A plain word stands for all its tagged forms. Case, and then punctuation around the token,
        count only where the lexicon has that very spelling.
        """
        if found := self._exact.get(token):
            return found
        loose, bare = self._loose, comparable(token)
        return loose.get(_folded(token)) or loose.get(bare) or loose.get(bare.strip("'" + _PUNCTUATION), [])

    def to_fst(self, *, silence_probability: float = 0.5, disambiguate: bool = False) -> Fst:
        """L, from phones to words, with optional silence at the start and after each word."""
        return lexicon_fst(self.entries, self.phones, silence_probability, disambiguate)

    @cached_property
    def _exact(self) -> dict[str, list[int]]:
        index: dict[str, list[int]] = {}
        for number, (word, _, _) in enumerate(self.entries):
            for name in (word.plain, str(word)) if word.tags else (word.plain,):
                index.setdefault(name, []).append(number)
        return index

    @cached_property
    def _loose(self) -> dict[str, list[int]]:
        index: dict[str, list[int]] = {}
        for name, numbers in self._exact.items():
            index.setdefault(_folded(name), []).extend(numbers)
        return index


LexiconLike = Lexicon | AnyPath


def as_lexicon(source: LexiconLike) -> Lexicon:
    return source if isinstance(source, Lexicon) else Lexicon.read(source)
