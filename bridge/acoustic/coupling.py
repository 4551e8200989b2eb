"""Chains that go through one sequence of states out of step (H8, H9), and what ties their paces together.

The first chain moves by the model's transitions. Given its move, the coupling says which others move too.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Literal

import numpy as np

from bridge.acoustic.asynchrony import spreads
from bridge.features.extraction import is_video
from lexicons.arrays import Bools, Floats, Ints

Across = Literal["none", "silence", "words"]
ARTICULATORS = ("tongue", "lips", "glottis")  # the chains of an articulatory model, and its trees' tags
MOST_SLACK = 4

# At first, for each state between a chain and the first. With even odds, a chain that is hard to observe
# would run to the end of its slack, where it has no choice to pay for.
_ODDS_APART = 0.3
_SMOOTHING = 20.0  # frames' worth of all states' habits in each state's, and of the first guess in those


def sides(front_ends: Sequence[str]) -> tuple[int, ...]:
    """Streams in two groups: 1 for video and 0 for audio; or, if all are alike, 1 for all but the first."""
    watched = tuple(int(is_video(spec)) for spec in front_ends)
    return watched if len(set(watched)) > 1 else tuple(min(n, 1) for n in range(len(watched)))


@dataclass(frozen=True, eq=False)
class Coupling:
    slack: int  # states that one chain may be ahead of another
    across: Across  # the word boundaries that chains may cross apart: none, those beside silence, or all
    chains: tuple[int, ...]  # the one that each stream follows
    weight: float  # of its log probabilities, in units of the language model's score
    # In an articulatory model, what each articulator does in each base phone.
    gestures: dict[str, tuple[str, ...]] = field(default_factory=dict)
    # Log probabilities [the first chain's root, whether the leader is at a barrier, spread, step].
    table: Floats = field(default_factory=lambda: np.zeros(0))

    @property
    def names(self) -> tuple[str, ...]:
        return ARTICULATORS if self.gestures else ("audio", "video")

    @cached_property
    def spreads(self) -> Ints:
        """[spreads, chains]: how far each chain is ahead of the hindmost. In the first they are in step."""
        return np.array(spreads(len(self.names), self.slack))

    @cached_property
    def steps(self) -> Ints:
        """[steps, chains]: which chains move on. The first chain stays in the first half of them."""
        return np.array(list(product((0, 1), repeat=len(self.names))))

    @cached_property
    def possible(self) -> Bools:
        """[at a barrier, spreads, steps]. Chains wait for each other at a barrier, and cross it together."""
        after = self.spreads[:, None] + self.steps
        free = np.ptp(after, axis=2) <= self.slack
        held = after.max(axis=2) == self.spreads.max(axis=1, keepdims=True)
        held[0, -1] = True
        return np.stack([free, held])

    def events(self, roots: Ints, held: Bools, spread: int, step: Ints | int) -> Ints:
        """Places in the flat table."""
        return ((2 * roots + held) * len(self.spreads) + spread) * len(self.steps) + step

    def places(self, events: Ints) -> Ints:
        """[frames, chains]: the states that each chain has left behind, from the event after each frame."""
        steps = self.steps[events % len(self.steps)]
        return steps.cumsum(axis=0) - steps

    def untrained(self, roots: int) -> "Coupling":
        return self.fitted(np.zeros(roots * self.possible.size))

    def fitted(self, counts: Floats) -> "Coupling":
        """From the count of each event. No possible step becomes impossible."""
        counts = counts.reshape(-1, *self.possible.shape)
        after = self.spreads[:, None] + self.steps
        guess = self._given_first(self.possible * _ODDS_APART ** abs(after - after[..., :1]).sum(axis=2))
        pooled = self._given_first(counts.sum(axis=0) + _SMOOTHING * guess)
        with np.errstate(divide="ignore"):
            return replace(self, table=np.log(self._given_first(counts + _SMOOTHING * pooled)))

    @staticmethod
    def _given_first(counts: Floats) -> Floats:
        halves = counts.reshape(*counts.shape[:-1], 2, -1)
        return (halves / np.maximum(halves.sum(axis=-1, keepdims=True), 1e-300)).reshape(counts.shape)
