"""Exact rescoring with a grammar, or an n-gram model that backs off only where an n-gram is missing."""

import logging
from functools import cache
from typing import Any

import numpy as np

from bridge.lattice import paths
from bridge.lattice.histories import MISSING, SILENT, Automaton, split_by_history
from bridge.lattice.lattice import Lattice
from bridge.runtime.failures import UtteranceError
from bridge.runtime.language_files import LazyModel
from lexicons import InputError, NgramModel, Word
from lexicons.arrays import Ints, Records, offsets_of
from lexicons.lm.grammar import Grammar, as_language_model
from lexicons.lookup import UNKNOWN, WordIndex
from lexicons.text import AnyPath, listed

logger = logging.getLogger(__name__)

_IMPOSSIBLE = 99 * np.log(10)  # ARPA's figure for it
_FEWEST_TO_JUDGE = 10  # words, before a lattice that shares none with the model is refused


class NgramScorer:
    """A word that the model lacks is scored as `<unk>` or, if it has none, as its rarest word."""

    def __init__(self, lm: NgramModel | AnyPath | LazyModel) -> None:
        source = lm if isinstance(lm, LazyModel) else LazyModel(lm, _arpa)
        arrays = source.derived([b"automaton"], _arrays)
        tables = (arrays[name] for name in Automaton._fields[:-1])
        self.automaton = Automaton._make([*tables, float(arrays["missing_cost"])])
        self._tokens = arrays["tokens"].tobytes().decode().split("\n")
        self._labels = {token: label for label, token in enumerate(self._tokens)}
        self._index = cache(lambda: WordIndex([Word(token) for token in self._tokens]))
        self._unknown = self._labels.get(UNKNOWN) or self._labels.get(UNKNOWN.upper(), MISSING)
        self._label = cache(self._look_up)
        self.missing: set[str] = set()  # the words met so far that the model lacks

    def rescore(self, lattice: Lattice, name: str) -> Lattice:
        copies = split_by_history(self.automaton, lattice.offsets, lattice.dst, self.labels(lattice))
        return lattice.rewired(copies["arc"], copies["src"], copies["dst"]).with_scores(name, -copies["cost"])

    def labels(self, lattice: Lattice) -> Ints:
        """The model's label for each arc."""
        labels = [SILENT, *map(self._label, lattice.symbols[1:])]
        missing = [word.plain for word, label in zip(lattice.symbols, labels, strict=True) if label is None]
        if len(missing) == len(labels) - 1 >= _FEWEST_TO_JUDGE:
            raise UtteranceError(f"the language model has none of its words, such as {listed(missing, 3)}")
        if missing and not self.missing:
            taken = "its rarest word" if self._unknown == MISSING else UNKNOWN
            logger.warning("Words that the language model lacks are scored as %s: %s", taken, listed(missing))
        self.missing.update(missing)
        return np.array([self._unknown if label is None else label for label in labels])[lattice.labels]

    def _look_up(self, word: Word) -> int | None:
        if not word.plain:
            return SILENT
        spellings = str(word), word.plain, word.plain.lower(), word.plain.upper()
        exact = (self._labels[spelling] for spelling in spellings if spelling in self._labels)
        return next(exact, None) or next(iter(self._index().find(word.plain)), None)


class GrammarScorer(NgramScorer):
    """Keeps only the paths that a grammar or a list of sentences allows."""

    def __init__(self, grammar: Grammar | AnyPath) -> None:
        super().__init__(LazyModel(grammar, _grammar))

    def rescore(self, lattice: Lattice, name: str) -> Lattice:
        labels = np.array(
            [SILENT, *(MISSING if x is None else x for x in map(self._label, lattice.symbols[1:]))]
        )
        copies = split_by_history(self.automaton, lattice.offsets, lattice.dst, labels[lattice.labels])
        graph = (
            copies["src"].copy(),
            copies["dst"].copy(),
            copies["cost"].copy(),
            int(copies["dst"].max()) + 1,
        )
        if paths.distances(*graph, False)[0][-1] == np.inf:
            raise UtteranceError("the grammar allows none of its paths")
        copies = copies[np.isfinite(paths.excess(*graph))]
        ends = np.unique(np.append(copies["src"], copies["dst"]), return_inverse=True)[1].reshape(2, -1)
        return lattice.rewired(copies["arc"], *ends).with_scores(name, -copies["cost"])


def _grammar(source: Any) -> Grammar:
    if not isinstance(grammar := as_language_model(source), Grammar):
        raise InputError(f"{source} is an n-gram model, not a grammar; its scorer is `arpa`")
    return grammar


def _arpa(lm: Any) -> NgramModel:
    return lm if isinstance(lm, NgramModel) else NgramModel.read(lm)


def _arrays(lm: Any) -> dict[str, Records]:
    if isinstance(lm, Grammar):
        fst, missing = lm.to_fst(), np.inf
    else:
        fst, unigrams = lm.to_fst(_IMPOSSIBLE), lm.orders[0].cost
        missing = unigrams[np.isfinite(unigrams)].max(initial=0)
    arcs = fst.arcs.take(np.lexsort((fst.arcs["ilabel"], fst.arcs["src"])))
    return {
        "offsets": offsets_of(np.bincount(arcs["src"], minlength=len(fst.final))),
        "labels": arcs["ilabel"].copy(),
        "dst": arcs["dst"].copy(),
        "costs": arcs["cost"].copy(),
        "final": fst.final,
        "missing_cost": np.array(missing),
        "tokens": np.frombuffer("\n".join(fst.input_symbols).encode(), np.uint8),
    }
