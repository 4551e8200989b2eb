"""Finite-state grammars, and reading a language model of any kind."""

import logging
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from lexicons.determinization import BudgetError, determinized
from lexicons.entries import YES
from lexicons.errors import InputError
from lexicons.fst import EPSILON, Fst, make_arcs
from lexicons.lm.arpa import is_arpa
from lexicons.lm.ngram import NgramModel
from lexicons.lm.notation import as_arcs, parse_notation
from lexicons.lm.semi_factored import SUFFIX, SemiFactoredBigram
from lexicons.lm.texts import TextLike, read_sentences
from lexicons.lookup import SENTENCE_MARKS
from lexicons.text import AnyPath, read_text

logger = logging.getLogger(__name__)

_NOTATION_SUFFIXES = {".gram", ".grammar"}
_ARPA_SUFFIXES = {".arpa", ".lm"}
_DEFINITION = re.compile(r"^\s*\$\S+\s*=", re.MULTILINE)


class Grammar:
    """A minimal deterministic acceptor of sentences."""

    def __init__(self, fst: Fst) -> None:
        self._fst, self.vocabulary = fst, list(fst.input_symbols[1:])

    @classmethod
    def from_words(cls, words: Iterable[str], *, repeat: bool = False) -> "Grammar":
        """Any one of the words or, with `repeat`, one or more."""
        arcs = [(0, 1, word) for word in words] + [(1, 0, "")] * repeat
        return cls(_uniform(_minimal(arcs)))

    @classmethod
    def from_sentences(cls, text: TextLike) -> "Grammar":
        """Exactly these sentences, each as likely as the next."""
        sentences, arcs, states = set(map(tuple, read_sentences(text))), list[tuple[int, int, str]](), 2
        for words in sorted(sentences):
            path = [0, *range(states, states + len(words) - 1), 1]
            arcs += zip(path, path[1:], words, strict=False)
            states += len(words) - 1
        fst = _minimal(arcs)
        return cls(replace(fst, final=(fst.final + np.log(len(sentences))).astype(np.float32)))

    @classmethod
    def parse(cls, text: str, path: AnyPath = "grammar") -> "Grammar":
        """From the notation. Wherever a sentence has got to, its ways of going on are equally likely."""
        try:
            return cls(_uniform(_minimal(as_arcs(parse_notation(text, path)))))
        except BudgetError as error:
            raise InputError.at(
                path, None, f"{error}: does a repeated part overlap what follows it?"
            ) from None

    def to_fst(self) -> Fst:
        return self._fst


LanguageModel = NgramModel | Grammar | SemiFactoredBigram
LanguageModelLike = LanguageModel | AnyPath


def as_language_model(source: LanguageModelLike) -> LanguageModel:
    """A file is an ARPA or semi-factored model, a grammar, or else a list of words or sentences."""
    if isinstance(source, LanguageModel):
        return source
    if factored := semi_factored(source):
        return factored
    text, suffixes = read_text(source), {suffix.lower() for suffix in Path(source).suffixes[-2:]}
    if is_arpa(text) or suffixes & _ARPA_SUFFIXES:
        return NgramModel.parse(source, text)
    if suffixes & _NOTATION_SUFFIXES or _DEFINITION.search(text):
        return Grammar.parse(text, source)
    if "\0" in text or not text.strip():
        raise InputError.at(source, None, "this is not an ARPA model, a grammar or a list of sentences")
    logger.warning("%s is not an ARPA model, so only its own lines can be recognised", source)
    return Grammar.from_sentences(text.split("\n"))


def semi_factored(source: LanguageModelLike) -> SemiFactoredBigram | None:
    if isinstance(source, LanguageModel):
        return source if isinstance(source, SemiFactoredBigram) else None
    return SemiFactoredBigram.load(source) if Path(source).suffix.lower() == SUFFIX else None


def stated_tags(vocabulary: Iterable[str]) -> list[str]:
    """Of `final` and `prominent`, those that a language model's words have."""
    text = " ".join(vocabulary)
    return [name for name in ("final", "prominent") if f"[{name}={YES}]" in text]


def is_language_model(path: Path) -> bool:
    """By its name."""
    return any(suffix.lower() in (*_ARPA_SUFFIXES, *_NOTATION_SUFFIXES) for suffix in path.suffixes[-2:])


def _minimal(arcs: list[tuple[int, int, str]]) -> Fst:
    symbols = [EPSILON, *sorted({word for _, _, word in arcs} - {"", *SENTENCE_MARKS})]
    if len(symbols) == 1:
        raise InputError("the grammar has no words")
    ids = {symbol: label for label, symbol in enumerate(symbols)}
    src, dst, labels = np.array([(src, dst, ids.get(word, 0)) for src, dst, word in arcs]).T
    final = np.where(np.arange(dst.max() + 1) == 1, 0, np.inf).astype(np.float32)
    fst = Fst(make_arcs(src, dst, labels, labels, 0), final, symbols, symbols).to_openfst()
    return Fst.from_openfst(determinized(fst, use_log=False), symbols, symbols)


def _uniform(fst: Fst) -> Fst:
    costs = np.log(np.bincount(fst.arcs["src"], minlength=len(fst.final)) + np.isfinite(fst.final))
    fst.arcs["cost"] = costs[fst.arcs["src"]]
    return replace(fst, final=(fst.final + costs).astype(np.float32))
