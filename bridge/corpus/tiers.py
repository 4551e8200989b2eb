"""Tiers of timed labels, and the words that they belong to. ToBI's labels become levels here."""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

from bridge.runtime.failures import UtteranceError
from lexicons.lookup import tokenize
from lexicons.prosody import LEVEL_OF, NONE, STRONG, UNLABELLED, WEAK, LabelledWord, WordProsody

PAUSE = "<sil>"
_PAUSES = {"", PAUSE, "sil", "!sil", "sp", "<eps>", "brth", "!enter", "!exit"}
MOST_DRIFT_SECONDS = 0.1  # between a label and the word that it is for

BREAK_INDICES = {NONE: "1", WEAK: "3", STRONG: "4", None: "X"}
ACCENTS = {WEAK: "*?", STRONG: "*", None: "?"}  # ToBI has no label for the last
_BREAK_INDEX = re.compile(r"(\d)[-+?pw]*|[x?]", re.IGNORECASE)

Levels = Sequence[int | None]


class Mark(NamedTuple):
    """An interval of a tier, or a point, which ends where it starts."""

    label: str
    start: float
    end: float
    place: str  # for messages

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2


class Passage(NamedTuple):
    """What a transcript or label file says of one utterance."""

    text: str | None
    speaker: str | None = None
    start: float = 0.0
    end: float | None = None
    words: Sequence[LabelledWord] = ()  # if it has labels or times

    @classmethod
    def of(cls, words: Sequence[LabelledWord]) -> "Passage":
        return cls(" ".join(word.word for word in words), words=words)

    @property
    def has_labels(self) -> bool:
        return any(word.prosody != UNLABELLED for word in self.words)


def is_spoken(label: str) -> bool:
    return label.lower() not in _PAUSES and bool(tokenize(label))


def level(mark: Mark) -> int | None:
    if mark.label.lower() not in LEVEL_OF:
        raise UtteranceError(f"{mark.place}: expected a level that is 0, 1, 2 or NA, not {mark.label!r}")
    return LEVEL_OF[mark.label.lower()]


def break_level(mark: Mark) -> int | None:
    """Of a ToBI break index, whatever its diacritics."""
    if not (index := _BREAK_INDEX.fullmatch(mark.label)):
        raise UtteranceError(f"{mark.place}: expected a break index such as 1, 3- or 4, not {mark.label!r}")
    return None if index[1] is None else STRONG if index[1] >= "4" else WEAK if index[1] == "3" else NONE


def accent_levels(words: Sequence[Mark], tones: Sequence[Mark]) -> Levels:
    """Each word's strongest pitch accent. Phrase accents and boundary tones have no star."""
    levels: list[int | None] = [NONE] * len(words)
    for tone in tones:
        if tone.label == ACCENTS[None]:
            levels[_nearest(words, tone)] = None
        elif "*" in tone.label:
            at = _nearest(words, tone)
            levels[at] = max(levels[at] or NONE, WEAK if tone.label == ACCENTS[WEAK] else STRONG)
    return levels


def word_levels(
    words: Sequence[Mark], tier: Sequence[Mark], read: Callable[[Mark], int | None], *, at_ends: bool = False
) -> Levels:
    """At most one label for each word. With `at_ends`, points stand where words end."""
    owned: dict[int, Mark] = {}
    starts = [word.start + min(MOST_DRIFT_SECONDS, (word.end - word.start) / 3) for word in words]
    for mark in tier:
        # A break may be in the pause after its word, or just into the next one.
        at = bisect_left(starts, mark.middle) - 1 if at_ends else -1
        at = _nearest(words, mark) if at < 0 else at
        if (other := owned.setdefault(at, mark)) is not mark:
            raise UtteranceError(f"{other.place} and {mark.place} both label {_named(words[at])}")
    return [read(owned[at]) if at in owned else None for at in range(len(words))]


def labelled_words(
    words: Sequence[Mark], boundaries: Levels | None, prominences: Levels | None
) -> list[LabelledWord]:
    """A mark that holds several words says nothing of their times, and only of the last one's boundary."""
    found, unknown = [], [None] * len(words)
    for word, boundary, prominence in zip(words, boundaries or unknown, prominences or unknown, strict=True):
        *others, last = tokenize(word.label)
        found += [LabelledWord(other, place=word.place) for other in others]
        prosody = WordProsody(boundary, None if others else prominence)
        found.append(LabelledWord(last, prosody, None if others else (word.start, word.end), word.place))
    return found


def _nearest(words: Sequence[Mark], mark: Mark) -> int:
    def distance(at: int) -> float:
        return max(words[at].start - mark.middle, mark.middle - words[at].end, 0)

    after = min(bisect_left(words, mark.middle, key=lambda word: word.end), len(words) - 1)
    at = min(max(after - 1, 0), after, key=distance)
    if distance(at) > MOST_DRIFT_SECONDS:
        raise UtteranceError(
            f"{mark.place}: {mark.label!r} is in no word; the nearest is {_named(words[at])}"
        )
    return at


def _named(word: Mark) -> str:
    return f"{word.label!r} ({word.place})"
