"""Schemes are plain functions from `Lexicon` to `Lexicon`, and compose."""

from typing import Protocol

from lexicons.lexicon import Lexicon
from lexicons.schemes.position import word_position


class Scheme(Protocol):
    def __call__(self, lexicon: Lexicon, /) -> Lexicon: ...


__all__ = ["Scheme", "word_position"]
