"""Lexicons of tagged phones, language models, and their FSTs. No audio and no torch."""

from lexicons import schemes
from lexicons.entries import SILENCE, Entry, Phone, Word
from lexicons.errors import InputError
from lexicons.fst import Fst
from lexicons.lexicon import Lexicon
from lexicons.ngram import NgramModel

__all__ = ["SILENCE", "Entry", "Fst", "InputError", "Lexicon", "NgramModel", "Phone", "Word", "schemes"]
