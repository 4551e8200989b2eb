"""Decoding with an n-gram model too large for a graph: a pruned copy is searched, and the whole rescores."""

import logging

import numpy as np

from bridge.lattice.lattice import Lattice
from bridge.lattice.ngram import NgramScorer
from bridge.runtime.language_files import LazyModel, Summary
from lexicons import Lexicon
from lexicons.forms import form_costs
from lexicons.lm.texts import JOINER

logger = logging.getLogger(__name__)

MOST_WHOLE_NGRAMS = 500_000  # beyond its words; no more than this are searched of a larger one
LEAST_SEARCHED, SEARCHED_SHARE = 100_000, 0.1  # searching a tenth has cost no accuracy


def needs_pruning(lm: Summary, lexicon: Lexicon) -> bool:
    """Composites and tagged words have no exact form in a lattice, so their models are searched whole."""
    return sum(lm.ngrams[1:]) > MOST_WHOLE_NGRAMS and not (
        lexicon.index.stated(lm.vocabulary)
        or any(
            JOINER in word and all(part in lexicon for part in word.split(JOINER)) for word in lm.vocabulary
        )
    )


class WholeModel:
    def __init__(self, lm: LazyModel, lexicon: Lexicon) -> None:
        self.searched = min(
            max(round(SEARCHED_SHARE * sum(lm.summary.ngrams[1:])), LEAST_SEARCHED), MOST_WHOLE_NGRAMS
        )
        message = "Searching with %s of the language model's %s n-grams, and rescoring with them all"
        logger.info(message, f"{self.searched:,}", f"{sum(lm.summary.ngrams):,}")
        self._scorer = NgramScorer(lm)
        costs = zip(lexicon, form_costs(lexicon).tolist(), strict=True)
        self._forms = {entry.word: cost for entry, cost in costs if cost}

    def rescored(self, lattice: Lattice) -> Lattice:
        """As in the graph, the chance of a word's tagged form counts as the language model's."""
        lattice = self._scorer.rescore(lattice, "lm")
        forms = np.array([self._forms.get(word, 0.0) for word in lattice.symbols])
        return lattice.with_scores("lm", lattice.scores["lm"] - forms[lattice.labels])
