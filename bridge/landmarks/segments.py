"""How well a word's graph of states fits each stretch of frames that a lattice offers it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bridge.runtime.jit import kernel, unsigned
from lexicons.arrays import Floats, Ints, offsets_of


class Moves(NamedTuple):
    """State s is entered from `sources[bounds[s] : bounds[s + 1]]`, none of them later than s."""

    bounds: Ints
    sources: Ints

    @classmethod
    def of(cls, pairs: Iterable[tuple[int, int]], states: int) -> "Moves":
        """From pairs of target and source."""
        targets, sources = np.array(sorted(pairs), np.int64).reshape(-1, 2).T
        return cls(offsets_of(np.bincount(targets, minlength=states)), sources.astype(np.uint32))


class WordModel(NamedTuple):
    """Paths run from the first state to the last. A state scores the better of two biased columns."""

    moves: Moves
    columns: Ints  # [states, 2]
    biases: Floats


@kernel
def fit(frames: Floats, word: WordModel, starts: Ints, stops: Ints, scores: Floats) -> None:
    """Raise each score to that of the best path over its frames. Spans are sorted, and share passes."""
    (bounds, sources), columns, biases = word
    states = len(columns)
    best, time = np.empty(states), 0
    for span in range(len(starts)):
        if span == 0 or starts[span] != starts[span - 1]:
            best[:], time = -np.inf, starts[span]
        while time < stops[span]:
            frame = frames[time]
            for state in range(states - 1, -1, -1):
                before = 0.0 if state == 0 and time == starts[span] else -np.inf
                for move in range(bounds[state], bounds[state + 1]):
                    before = max(before, best[sources[unsigned(move)]])
                own = frame[unsigned(columns[state, 0])] + biases[state, 0]
                best[state] = before + max(own, frame[unsigned(columns[state, 1])] + biases[state, 1])
            time += 1
        scores[span] = max(scores[span], best[states - 1])
