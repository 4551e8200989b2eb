"""Lexicons of tagged phones, language models, and their FSTs. No audio and no torch."""

from lexicons import schemes
from lexicons.contexts import context_labels
from lexicons.entries import SILENCE, Entry, Pauses, Phone, Word
from lexicons.errors import InputError
from lexicons.fst import Fst
from lexicons.lang import make_lang
from lexicons.languages.language import Language
from lexicons.lexicon import Lexicon
from lexicons.lm.binding import grammar_fst
from lexicons.lm.classes import ClassBigram
from lexicons.lm.estimate import make_lm
from lexicons.lm.grammar import Grammar
from lexicons.lm.kneser_ney import kneser_ney
from lexicons.lm.ngram import NgramModel
from lexicons.lm.prosodic import prosodic_bigram
from lexicons.lm.semi_factored import SemiFactoredBigram
from lexicons.pauses import Silence

__all__ = [
    "SILENCE",
    "ClassBigram",
    "Entry",
    "Fst",
    "Grammar",
    "InputError",
    "Language",
    "Lexicon",
    "NgramModel",
    "Pauses",
    "Phone",
    "SemiFactoredBigram",
    "Silence",
    "Word",
    "context_labels",
    "grammar_fst",
    "kneser_ney",
    "make_lang",
    "make_lm",
    "prosodic_bigram",
    "schemes",
]
