"""Scores for fillers, reparanda and alterations that need no training."""

from typing import NamedTuple

import numpy as np

from bridge.disfluency.copies import FILLER, LONGEST, MARKER, SIZES, WORD, Copies, Words
from lexicons import Language
from lexicons.arrays import Floats, Ints


class _Habits(NamedTuple):
    markers: tuple[tuple[str, str], ...] = ()
    doubled: str = ""  # words that are said twice on purpose
    subjects: str = ""  # pronouns that need a verb next
    openers: str = ""  # so that one of these, after them, begins the clause afresh


_HABITS = {
    "en": _Habits(
        markers=(("you", "know"), ("i", "mean")),
        doubled="""yeah yes yep no okay right uh-huh huh-uh um-hum oh bye very really so many much long
        zero one two three four five six seven eight nine""",
        subjects="i he she we they",
        openers="i he she it we you they there that this the a an my our one what when if",
    )
}


class Rules:
    def __init__(self, language: Language) -> None:
        self.language = language
        self._habits = _HABITS.get(language.name, _Habits())

    def kinds(self, text: Words) -> Ints:
        kinds = np.where(text.each(self.language.filled_pauses.__contains__), FILLER, WORD)
        for first, second in self._habits.markers:
            begins = text.each(first.__eq__) & text.around(text.each(second.__eq__), [1])[:, 0]
            kinds[(begins | text.around(begins, [-1])[:, 0]) > 0] = MARKER
        return kinds

    def reparanda(self, copies: Copies) -> Floats:
        """Positive for the spans that a rule accepts, and higher the more of their words are copied."""
        doubled, subjects, openers = (set(words.split()) for words in self._habits[1:])
        meant = copies.each(lambda word: word in doubled or word.isdigit())
        all_meant = copies.around(meant, 1 - SIZES).cumsum(axis=1) == SIZES
        broken, edited = copies.is_fragment[:, None] > 0, copies.skipped[:, None] != WORD
        opened = copies.around(copies.each(lambda word: word.partition("'")[0] in openers), [1]) > 0
        stranded = (copies.each(subjects.__contains__)[:, None] > 0) & opened

        repeat = (copies.lead == SIZES) & ~all_meant
        rough = (copies.lead > 0) & (copies.found >= SIZES - 1) & (SIZES <= 5)
        rough &= broken | (edited & (copies.lead > 1)) | (copies.found > 2) & ~all_meant
        abandoned = (broken | stranded) & (SIZES == 1)
        return np.where(repeat | rough, copies.found + copies.lead - SIZES / 2, np.where(abandoned, 0.5, -1))

    def alterations(self, copies: Copies, ends: Ints, sizes: Ints) -> Ints:
        """As far as the copy of the reparandum's last word, or else word for word if it begins alike."""
        last, first = copies.returns[ends, 0], copies.returns[ends, sizes - 1]
        copied = (last >= sizes - 1) & (last > 0) & (last <= np.minimum(sizes + 4, LONGEST))
        return np.where(copied, last, np.where(first == 1, np.minimum(sizes, copies.remaining[ends]), 0))
