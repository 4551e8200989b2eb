"""Scorers of whole hypotheses, which work on n-best lists."""

from collections.abc import Callable, Sequence

import numpy as np

from bridge.lattice.hypothesis import Hypothesis
from bridge.lattice.lattice import Lattice

NBEST = 50


class ListScorer:
    """Keeps a lattice's `nbest` strings, and gives each the score that a function of the list returns."""

    def __init__(self, function: Callable[[list[Hypothesis]], Sequence[float]], nbest: int = NBEST) -> None:
        self._function, self._nbest = function, nbest

    def rescore(self, lattice: Lattice, name: str) -> Lattice:
        hypotheses = lattice.nbest(self._nbest)
        kept = lattice.of_paths(hypotheses)
        scores = np.zeros(len(kept))
        scores[: len(hypotheses)] = self._function(hypotheses)
        return kept.with_scores(name, scores)


def per_hypothesis(function: Callable[[Hypothesis], float], nbest: int = NBEST) -> ListScorer:
    return ListScorer(lambda hypotheses: list(map(function, hypotheses)), nbest)
