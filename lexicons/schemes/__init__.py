"""Schemes are plain functions from `Lexicon` to `Lexicon`, and compose."""

from lexicons.schemes.boundaries import (
    final_rhyme,
    final_syllable,
    initial_rhyme,
    initial_syllable,
    mark_boundaries,
)
from lexicons.schemes.disfluencies import disfluency
from lexicons.schemes.naming import Scheme, apply_schemes, recorded
from lexicons.schemes.position import syllable_position, utterance_position, word_position
from lexicons.schemes.rhythm import foot, lengthening, prominence, reduction, stress
from lexicons.schemes.scopes import prosodic_word, word_internal
from lexicons.schemes.tagging import language_of
from lexicons.schemes.units import bpe, demisyllable, syllable_units
from lexicons.schemes.voice import creak, speaking_mode

__all__ = [
    "Scheme",
    "apply_schemes",
    "bpe",
    "creak",
    "demisyllable",
    "disfluency",
    "final_rhyme",
    "final_syllable",
    "foot",
    "initial_rhyme",
    "initial_syllable",
    "language_of",
    "lengthening",
    "mark_boundaries",
    "prominence",
    "prosodic_word",
    "recorded",
    "reduction",
    "speaking_mode",
    "stress",
    "syllable_position",
    "syllable_units",
    "utterance_position",
    "word_internal",
    "word_position",
]
