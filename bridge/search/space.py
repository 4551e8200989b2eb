"""What is searched, and how widely."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bridge.acoustic.durations import Timing
from bridge.features.frames import FRAMES_PER_SECOND
from bridge.graph.network import NONE, PAUSE, Graph
from lexicons import InputError
from lexicons.arrays import Floats, Records

if TYPE_CHECKING:
    from bridge.search.trellis import Trellis


@dataclass(frozen=True)
class Beams:
    """Wider is slower and more exact. As in Kaldi, beams are in units of the language model's score."""

    beam: float = 13.0
    lattice_beam: float = 6.0
    max_active: int = 7000
    min_active: int = 200

    def __post_init__(self) -> None:
        if not (self.beam > 0 and self.lattice_beam >= 0 and self.max_active > 1 and self.min_active >= 0):
            raise InputError(f"the beam must be positive, and the other limits not negative: {self}")
        object.__setattr__(self, "min_active", min(self.min_active, self.max_active - 1))

    def widened(self, factor: int) -> "Beams":
        return replace(self, beam=self.beam * factor, max_active=min(self.max_active * factor, 1 << 30))


@dataclass(frozen=True, eq=False)
class SearchSpace:
    """A graph, and the weights that make one cost of its scores."""

    graph: Graph
    transitions: Floats  # log probabilities, indexed when flat by the arcs' labels
    lm_weight: float = 10.0
    word_penalty: float = 0.0  # in units of the language model's score
    frames_per_second: float = FRAMES_PER_SECOND
    timing: Timing | None = None
    # Given a query's start, its result and a way to search it from another start, the result to keep.
    second_opinion: "Callable[[int, Trellis, Callable[[int], Trellis | None]], Trellis] | None" = None

    def __post_init__(self) -> None:
        if not (0 < self.lm_weight < np.inf and np.isfinite(self.word_penalty)):
            raise InputError("the language model's weight must be positive, and the word penalty finite")

    @property
    def weights(self) -> dict[str, float]:
        """The same weights, for the columns of a lattice."""
        lm = self.lm_weight
        weights = {"acoustic": 1.0, "lm": lm, "pronunciation": lm, "words": -lm * self.word_penalty}
        return weights | ({"duration": self.timing.durations.weight} if self.timing else {})

    def transition_scores(self, arcs: Records) -> Floats:
        return self._scores[arcs["label"]]

    def costs(self, arcs: Records) -> Floats:
        """Everything but the emission."""
        costs: Floats = arcs["cost"] - self.transition_scores(arcs) / np.float32(self.lm_weight)
        if self.word_penalty:
            costs += np.float32(self.word_penalty) * (arcs["word"] > PAUSE)
        return costs

    @cached_property
    def open_ended(self) -> "SearchSpace":
        return replace(self, graph=self.graph.open_ended)

    @cached_property
    def _scores(self) -> Floats:
        scores = np.zeros(self.transitions.size - NONE, np.float32)  # the last is that of label NONE
        scores[: self.transitions.size] = self.transitions.ravel()
        return scores
