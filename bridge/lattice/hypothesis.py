"""A path through a lattice, and what the paths under one set of weights share."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bridge.corpus.labels import Interval
from bridge.lattice import paths
from lexicons import Word
from lexicons.arrays import Floats, Ints

if TYPE_CHECKING:
    from bridge.lattice.lattice import Lattice


class Weighing:
    def __init__(self, lattice: "Lattice", weights: Mapping[str, float]) -> None:
        self.lattice, self.total = lattice, lattice.total(**weights)
        # As is usual, posteriors and beams see scores divided by the weight of the language model.
        self.scale = max({**lattice.weights, **weights}.get("lm", 1.0), 1.0)

    @property
    def graph(self) -> tuple[Ints, Ints, Floats, int]:
        """As `paths` takes it."""
        return self.lattice.src, self.lattice.dst, self.total / -self.scale, len(self.lattice.times)

    @cached_property
    def posteriors(self) -> Floats:
        return np.exp(-paths.excess(*self.graph, summed=True))

    def confidence(self, arc: int) -> float:
        """The posterior that the arc's word is being said at its midpoint."""
        lattice, (by_word, bounds, starts, longest) = self.lattice, self._arcs_by_word
        word, times = lattice.spoken[arc], lattice.times
        middle = (times[lattice.src[arc]] + times[lattice.dst[arc]]) / 2
        # Only those nearby, or an hour's lattice would take time that grows with its square.
        own = slice(bounds[word], bounds[word + 1])
        first, stop = starts[own].searchsorted([middle - longest[word] - 1e-3, middle], "right")
        same = by_word[own][first:stop]
        return min(float(self.posteriors[same] @ ((middle < times[lattice.dst[same]]) | (same == arc))), 1.0)

    @cached_property
    def _arcs_by_word(self) -> tuple[Ints, Ints, Floats, Floats]:
        """In order of word and start. Also where each word's begin, their starts, and each word's longest."""
        spoken, (starts, ends) = self.lattice.spoken, self.lattice.spans("a word's confidence")
        order, longest = np.lexsort((starts, spoken)), np.zeros(len(self.lattice.vocabulary))
        np.maximum.at(longest, spoken, ends - starts)
        return order, np.searchsorted(spoken[order], np.arange(len(longest) + 1)), starts[order], longest


@dataclass(frozen=True, eq=False, repr=False)
class Hypothesis:
    """A path through a lattice. Its words leave silences out."""

    weighing: Weighing
    arcs: Ints

    def __repr__(self) -> str:
        return f"Hypothesis({self.text!r}, score={self.score:.2f})"

    @property
    def lattice(self) -> "Lattice":
        return self.weighing.lattice

    @property
    def score(self) -> float:
        """The weighted sum of `scores`."""
        return float(self.weighing.total[self.arcs].sum())

    @property
    def scores(self) -> dict[str, float]:
        """The total of each column, unweighted."""
        return {name: float(c[self.arcs].sum(dtype=float)) for name, c in self.lattice.scores.items()}

    @property
    def tagged_words(self) -> list[Word]:
        return [self.lattice.symbols[label] for label in self.lattice.labels[self._spoken].tolist()]

    @property
    def words(self) -> list[str]:
        vocabulary = self.lattice.vocabulary
        return [vocabulary[word] for word in self.lattice.spoken[self.arcs].tolist() if word]

    @property
    def text(self) -> str:
        return " ".join(self.words)

    @cached_property
    def intervals(self) -> list[Interval]:
        """Of the plain words, with confidences."""
        starts, ends = (times[self._spoken].tolist() for times in self.lattice.spans("timing the words"))
        confidences = map(self.weighing.confidence, self._spoken.tolist())
        return list(map(Interval, self.words, starts, ends, confidences))

    @property
    def _spoken(self) -> Ints:
        return self.arcs[self.lattice.spoken[self.arcs] > 0]
