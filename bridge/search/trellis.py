"""What a search returns: the paths through HMM states that survived its beams."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bridge.acoustic.posteriors import Occupancy
from bridge.graph.network import NONE, PAUSE
from bridge.lattice import paths
from bridge.search.space import SearchSpace
from lexicons.arrays import Floats, Ints, Records, offsets_of


@dataclass(frozen=True, eq=False)
class Trellis:
    """Tokens, each a node of the graph at a time, and links, each an arc that was taken.

    Links lead to higher tokens and are in the order that `bridge.lattice.paths` needs.
    """

    space: SearchSpace
    times: Ints  # of each token: the frames used so far
    src: Ints
    dst: Ints
    arc_numbers: Ints
    emissions: Floats  # the log likelihood of the frame that the link uses, or zero
    lengths: Ints | None = None  # with explicit durations, the frames that its source has spent in its unit

    @cached_property
    def arcs(self) -> Records:
        return self.space.graph.arcs.take(self.arc_numbers)

    @cached_property
    def acoustic(self) -> Floats:
        """Emissions, transitions and any explicit durations."""
        return self.emissions + self._timed[0]

    @property
    def duration(self) -> Floats:
        """The score of that name; zero without explicit durations."""
        return self._timed[1]

    @cached_property
    def _timed(self) -> tuple[Floats, Floats]:
        if self.space.timing and self.lengths is not None:
            return self.space.timing.scores(self.arcs["label"], self.lengths)
        return self.space.transition_scores(self.arcs), np.zeros(len(self.src), np.float32)

    def costs(self, lm_weight: float | None = None) -> Floats:
        """Of the links, as the search weighed them or with another weight. Nothing is pushed."""
        arcs, space = self.arcs, self.space
        penalties = space.word_penalty * (arcs["word"] > PAUSE)
        heard = self.acoustic + space.weights.get("duration", 0.0) * self.duration
        return penalties + arcs["lm"] + arcs["pronunciation"] - heard / (lm_weight or space.lm_weight)

    def incoming(self) -> tuple[Ints, Ints]:
        """Where each token's links begin, and the links in order of the token that they enter."""
        bounds = offsets_of(np.bincount(self.dst, minlength=len(self.times)))
        return bounds, np.argsort(self.dst, kind="stable")

    def with_links(self, links: Ints) -> "Trellis":
        """Only these links, and the tokens that they join."""
        src, dst, used = self.src[links], self.dst[links], np.zeros(len(self.times), bool)
        used[src] = used[dst] = True
        tokens = np.cumsum(used, dtype=np.int32) - np.int32(1)
        rest = self.arc_numbers[links], self.emissions[links]
        lengths = None if self.lengths is None else self.lengths[links]
        return Trellis(self.space, self.times[used], tokens[src], tokens[dst], *rest, lengths)

    def best_path(self) -> "Trellis":
        if self._is_one_path:
            return self
        return self.with_links(paths.best_arcs(self.src, self.dst, self.costs(), len(self.times)))

    def posteriors(self, lm_weight: float | None = None) -> Floats:
        """Of the links. With weight 1 they are those of the Baum-Welch algorithm."""
        if self._is_one_path:
            return np.ones(len(self.src))
        return np.exp(-paths.excess(self.src, self.dst, self.costs(lm_weight), len(self.times), summed=True))

    def occupancy(self, posteriors: Floats | None = None, least: float = 1e-3) -> Occupancy:
        """The leaves that account for each frame, given the posteriors of the links: by default, its own."""
        graph, posteriors = self.space.graph, self.posteriors() if posteriors is None else posteriors
        columns = np.full(len(self.times), NONE)
        columns[self.dst] = graph.node_columns[self.arcs["dst"]]
        weights = np.bincount(self.dst, posteriors, len(self.times)).astype(np.float32)
        tokens = np.flatnonzero((columns != NONE) & (weights > least))
        return Occupancy(self.times[tokens] - 1, graph.columns[columns[tokens]], weights[tokens])

    @property
    def _is_one_path(self) -> bool:
        return len(self.src) == len(self.times) - 1 and bool((self.dst - self.src == 1).all())

    def marks(self, field: str) -> tuple[Ints, Ints]:
        """On a single path, the `word` or `phone` marks and the frames at which they are passed."""
        links = np.flatnonzero(self.arcs[field] != NONE)
        return self.arcs[field][links], self.times[self.src[links]]
