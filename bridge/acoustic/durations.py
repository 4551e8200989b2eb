"""Explicit durations (B6): for each leaf of the duration tree, a distribution over the frames in a unit."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from bridge.acoustic.topology import EXIT
from bridge.acoustic.tying import Tying
from lexicons.arrays import Bools, Floats, Ints

Unit = Literal["state", "phone"]
Family = Literal["histogram", "gamma", "lognormal", "gaussian", "geometric"]

LONGEST = 100  # frames that are counted one by one; beyond them there is only the tail
TAIL_SHARE = 0.002  # of every distribution is geometric, so that no length is impossible
_LEAF_PRIOR = 5.0  # examples' worth of all leaves' shape in each leaf's
_FAMILY_PRIOR = 30.0  # examples' worth of a log-normal fit in a histogram
_BLUR = 0.1  # of a length, in smoothing a histogram
_LEAST_POOLED = 1e-3  # or a length that suits no unit would go unpunished
_FRAMES = np.arange(1.0, LONGEST + 1)


@dataclass(frozen=True, eq=False)
class Durations:
    """A phone's distribution is that of the leaf from which it exits."""

    unit: Unit
    table: Floats  # [leaves, lengths]: log probabilities, from one frame up
    decay: Floats  # what each frame beyond the table adds to its last entry
    weight: float = 0.0  # of the `duration` score, which counts them again beside the acoustics

    @classmethod
    def fitted(cls, unit: Unit, counts: Floats, family: Family, weight: float = 0.0) -> "Durations":
        """From counts of shape [leaves, LONGEST], which may be expected ones."""
        pooled = counts.sum(axis=0) + 1e-3 / _FRAMES**2
        seen = _normalized(counts + _LEAF_PRIOR * pooled / pooled.sum())
        mean = seen @ _FRAMES
        stay = np.maximum(1 - 1 / mean, 1e-3)
        tail = (1 - stay[:, None]) * stay[:, None] ** np.arange(LONGEST + 1)
        if family != "geometric":
            body = {"gamma": _gamma, "gaussian": _gaussian}.get(family, _lognormal)(seen)
            if family == "histogram":
                body = _normalized(counts @ _blur() + _FAMILY_PRIOR * body)
            tail = (1 - TAIL_SHARE) * np.pad(body, ((0, 0), (0, 1))) + TAIL_SHARE * tail
        return cls(unit, np.log(np.maximum(tail, 1e-300)), np.log(stay), weight)

    def log_probabilities(self, leaves: Ints, frames: Ints) -> Floats:
        within = np.minimum(frames, self.table.shape[1])
        return self.table[leaves, within - 1] + (frames - within) * self.decay[leaves]


def add_lengths(counts: Floats, leaves: Ints, lengths: Ints, weights: Floats | Bools) -> None:
    """To counts of shape [leaves, LONGEST]. Rows whose leaf is negative count for nothing."""
    rows = (leaves >= 0) & (lengths <= LONGEST)
    np.add.at(counts, (leaves[rows], lengths[rows] - 1), weights[rows])


def _normalized(rows: Floats) -> Floats:
    return rows / rows.sum(axis=1, keepdims=True)


def _from_logs(rows: Floats) -> Floats:
    return _normalized(np.exp(rows - rows.max(axis=1, keepdims=True)))


def _moments(seen: Floats, values: Floats) -> tuple[Floats, Floats]:
    mean = (seen @ values)[:, None]
    return mean, np.maximum((seen @ values**2)[:, None] - mean**2, 0.01)


def _lognormal(seen: Floats) -> Floats:
    mean, variance = _moments(seen, np.log(_FRAMES))
    return _from_logs(-((np.log(_FRAMES) - mean) ** 2) / (2 * variance) - np.log(_FRAMES))


def _gaussian(seen: Floats) -> Floats:
    mean, variance = _moments(seen, _FRAMES)
    return _from_logs(-((_FRAMES - mean) ** 2) / (2 * variance))


def _gamma(seen: Floats) -> Floats:
    mean, variance = _moments(seen, _FRAMES)
    return _from_logs((mean**2 / variance - 1) * np.log(_FRAMES) - _FRAMES * mean / variance)


def _blur() -> Floats:
    """Long lengths are rarer, so they are spread more widely."""
    return _from_logs(-0.5 * (np.log(_FRAMES / _FRAMES[:, None]) / _BLUR) ** 2)


class Timing(NamedTuple):
    """Durations as a search applies them. Arrays are indexed by the labels of arcs, that of none last.

    Silence is not counted: it keeps its transitions.
    """

    durations: Durations
    continues: Bools  # whether the move stays within a counted unit
    leaves: Ints  # of the unit that the move ends, or -1
    moves: Floats  # log probabilities, less what they say of when to leave a state
    pooled: Floats  # the log probability of each length in a unit of any kind

    @classmethod
    def of(cls, tying: Tying, transitions: Floats, durations: Durations) -> "Timing":
        roots = tying.durations.leaf_roots
        targets, counted = tying.moves[0][roots], ~tying.silent_roots[roots, None]
        stays = tying.self_loops[roots]
        leaving = np.logaddexp.reduce(np.where(stays, -np.inf, transitions), axis=1, keepdims=True)
        moves = np.where(counted, np.where(stays, 0, transitions - leaving), transitions)
        continues = counted & (stays if durations.unit == "state" else targets != EXIT)
        leaves = np.where(counted & ~continues, np.arange(len(roots))[:, None], -1)
        pooled = np.log(np.maximum(np.exp(durations.table[leaves[leaves >= 0]]).mean(axis=0), _LEAST_POOLED))
        moves = np.append(moves, 0).astype(np.float32)
        return cls(durations, np.append(continues, False), np.append(leaves, -1), moves, pooled)

    def scores(self, labels: Ints, lengths: Ints) -> tuple[Floats, Floats]:
        """For moves made that many frames into their units: the log probability, and the `duration` score.

        That is a log ratio to the pooled distribution, so its weight favours neither more units nor fewer.
        """
        ends = np.flatnonzero(self.leaves[labels] >= 0)
        own, surplus = np.zeros((2, len(labels)), np.float32)
        own[ends] = self.durations.log_probabilities(self.leaves[labels[ends]], lengths[ends])
        surplus[ends] = own[ends] - self.pooled[np.minimum(lengths[ends], len(self.pooled)) - 1]
        return self.moves[labels] + own, surplus
