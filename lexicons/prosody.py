"""A word's prosodic labels."""

from typing import NamedTuple

NONE, WEAK, STRONG = LEVELS = (0, 1, 2)

Span = tuple[float, float]  # seconds from the start of a recording


class WordProsody(NamedTuple):
    """A level is None if it is not known. Any prominence is an accent; a STRONG boundary ends a phrase."""

    boundary: int | None = None  # after the word
    prominence: int | None = None


UNLABELLED = WordProsody()


class LabelledWord(NamedTuple):
    """A word as a label file has it."""

    word: str
    prosody: WordProsody = UNLABELLED
    span: Span | None = None
    place: str = ""  # its file and line, for messages


Labels = dict[str, list[LabelledWord]]  # by utterance

# Spreadsheets and data frames write a column that has gaps as decimals.
LEVEL_OF: dict[str, int | None] = {
    **{spelling: level for level in LEVELS for spelling in (f"{level}", f"{level}.0", f"{level},0")},
    **dict.fromkeys(("", "na", "n/a", "nan")),
}


def level_text(level: int | None) -> str:
    return "NA" if level is None else str(level)
