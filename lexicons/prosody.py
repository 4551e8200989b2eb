"""A word's prosodic labels."""

from typing import NamedTuple

NONE, WEAK, STRONG = LEVELS = (0, 1, 2)


class WordProsody(NamedTuple):
    """A level is None if it is not known. Any prominence is an accent; a STRONG boundary ends a phrase."""

    boundary: int | None = None  # after the word
    prominence: int | None = None
