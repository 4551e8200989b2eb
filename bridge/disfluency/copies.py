"""How closely the words after each possible interruption copy those before it."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lexicons.arrays import Bools, Ints
from lexicons.lookup import comparable
from lexicons.schemes.disfluencies import fragment

LONGEST = 8  # words in a reparandum or an alteration
SIZES = np.arange(1, LONGEST + 1)
WORD, FILLER, MARKER = range(3)  # the kinds of word
_KIN, _STEM, _SAME = 1, 2, 3


def plain(token: str) -> str:
    """All that a labeller sees of a word: no case, no punctuation, and one way to write fragments."""
    return f"{parts[0]}-" if (parts := fragment(token)) else comparable(token)


class Words:
    """The words of several utterances, end to end."""

    def __init__(self, words: list[str], utterances: Ints) -> None:
        self.words, self.utterances = words, utterances

    @staticmethod
    def of(utterances: Sequence[Sequence[str]]) -> "Words":
        numbers = np.repeat(np.arange(len(utterances)), list(map(len, utterances)))
        return Words(list(map(plain, chain.from_iterable(utterances))), numbers)

    def each(self, value: Callable[[str], int]) -> Ints:
        values = {word: value(word) for word in set(self.words)}
        return np.array([values[word] for word in self.words], np.int64)

    def around(self, values: NDArray[Any], offsets: Ints | list[int]) -> NDArray[Any]:
        """For each word, the values at these offsets from it; 0 outside its utterance."""
        wanted = np.arange(len(values))[:, None] + offsets
        found = wanted.clip(0, len(values) - 1)
        inside = (found == wanted) & (self.utterances[found] == self.utterances[:, None])
        return np.where(inside, values[found], 0)


class Copies(Words):
    """The words that are no fillers or markers, which would only hide a copy.

    In each table, row n and column k describe the reparandum of k + 1 words that ends with word n.
    """

    def __init__(self, text: Words, kinds: Ints) -> None:
        self.positions = np.flatnonzero(kinds == WORD)  # in the text
        super().__init__([text.words[n] for n in self.positions], text.utterances[self.positions])
        self.skipped = text.around(kinds, [1])[self.positions, 0]  # the kind of what follows each word
        self.is_fragment = self.each(lambda word: word.endswith("-"))
        ones = np.ones(len(self.words), np.int64)
        self.possible: Bools = self.around(ones, 1 - SIZES) > 0
        self.remaining: Ints = self.around(ones, SIZES).sum(axis=1)  # words after it, up to LONGEST

    @cached_property
    def likeness(self) -> Ints:
        """[n, k, a] compares the word k before word n with the word a + 1 after it."""
        count = len(self.words)
        ahead = np.zeros((count, 2 * LONGEST), np.int8)
        for distance in range(1, min(2 * LONGEST, count)):
            ahead[:-distance, distance] = list(map(_likeness, self.words, self.words[distance:]))
            ahead[:-distance, distance] *= self.utterances[:-distance] == self.utterances[distance:]
        back = np.arange(LONGEST)[:, None]
        rows = np.maximum(np.arange(count)[:, None, None] - back, 0)
        return ahead[rows, back + SIZES] * self.possible[:, :, None]

    @cached_property
    def matches(self) -> Bools:
        return self.likeness >= _STEM

    @cached_property
    def lead(self) -> Ints:
        """How many of its first words are said again at once."""
        return np.stack([np.cumprod(row, axis=1).sum(axis=1) for row in self._word_for_word], axis=1)

    @cached_property
    def in_place(self) -> Ints:
        """How many of its words are said again in the same places."""
        return np.stack([row.sum(axis=1) for row in self._word_for_word], axis=1)

    @cached_property
    def found(self) -> Ints:
        """How many of its words come again in as many words and two more."""
        return np.stack([self.matches[:, :k, : k + 2].any(axis=2).sum(axis=1) for k in SIZES], axis=1)

    @cached_property
    def returns(self) -> Ints:
        """How many words after the interruption its first word comes again; 0 if it does not."""
        return (self.matches.argmax(axis=2) + 1) * self.matches.any(axis=2)

    @cached_property
    def _word_for_word(self) -> list[Bools]:
        return [self.matches[:, np.arange(k)[::-1], np.arange(k)] for k in SIZES]


def _likeness(word: str, later: str) -> int:
    if word[0] != later[0]:
        return 0
    if word == later:
        return _SAME
    begun = any(a.endswith("-") and b.startswith(a[:-1]) for a, b in ((word, later), (later, word)))
    if begun or word.partition("'")[0] == later.partition("'")[0]:
        return _STEM
    return _KIN * (word[:3] == later[:3])
