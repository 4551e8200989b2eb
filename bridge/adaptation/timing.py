"""MAP estimates of transitions (O3, S4), and of explicit durations.

Their counterpart of a vector field is tempo: what is not seen is lengthened as the rest of speech is.
"""

from dataclasses import replace

import numpy as np

from bridge.acoustic.durations import LONGEST, Durations
from bridge.acoustic.tying import Tying
from lexicons.arrays import Floats

_TEMPO_PRIOR = 100.0  # frames
_LENGTH_PRIOR = 10.0  # units


def map_transitions(transitions: Floats, moves: Floats, prior: float) -> Floats:
    """Log probabilities: (prior * probability + count) / (prior + the state's count)."""
    counts = moves.sum(axis=1, keepdims=True)
    with np.errstate(divide="ignore"):
        estimates = np.log((prior * np.exp(transitions) + moves) / (prior + counts))
    return np.where(counts > 0, estimates, transitions)


def at_tempo(transitions: Floats, moves: Floats, tying: Tying) -> Floats:
    """With the odds of staying in every state of speech scaled by one factor, to fit the counts."""
    roots = tying.durations.leaf_roots
    speech = ~tying.silent_roots[roots]
    stays = tying.self_loops[roots] & speech[:, None]
    probabilities = np.exp(transitions)
    stay = (probabilities * stays).sum(axis=1)
    expected = (moves * ~stays).sum(axis=1) @ (stay / (1 - stay))
    factor = (moves[stays].sum() + _TEMPO_PRIOR) / (expected + _TEMPO_PRIOR)
    scaled: Floats = transitions + np.log(factor) * stays - np.log1p((factor - 1) * stay)[:, None]
    return scaled


def adapted_durations(durations: Durations, lengths: Floats, smooth: bool) -> Durations:
    """Each distribution keeps its shape, and is stretched to the MAP estimate of its mean log length."""
    logs, counts = np.log(np.arange(1, LONGEST + 1)), lengths.sum(axis=1)
    usual = np.exp(durations.table[:, :LONGEST])
    excess = lengths @ logs - counts * (usual @ logs) / usual.sum(axis=1)
    tempo = excess.sum() / (counts.sum() + _LENGTH_PRIOR) if smooth else 0.0
    return _stretched(durations, np.exp((excess + _LENGTH_PRIOR * tempo) / (counts + _LENGTH_PRIOR)))


def _stretched(durations: Durations, factors: Floats) -> Durations:
    """By interpolating the log probability of outlasting each length, which is linear in the tail."""
    table, decay, last = durations.table, durations.decay[:, None], durations.table.shape[1] - 1
    masses = np.column_stack([table[:, :-1], table[:, -1:] - np.log(-np.expm1(decay))])
    survival = np.logaddexp.accumulate(masses[:, ::-1], axis=1)[:, ::-1]  # of 0 frames, 1 frame...
    # A length of n frames stands for those from n - 1/2 to n + 1/2.
    at = np.maximum((np.arange(last + 2) + 0.5) / factors[:, None] - 0.5, 1e-3 * np.arange(last + 2))
    at[:, 0] = 0
    below = np.minimum(at.astype(int), last)
    slopes = np.column_stack([np.diff(survival), decay])
    survival = np.take_along_axis(survival, below, 1) + (at - below) * np.take_along_axis(slopes, below, 1)
    stretched = survival[:, :-1] + np.log(np.maximum(-np.expm1(np.diff(survival)), 1e-300))
    table = np.where(factors[:, None] == 1, table, stretched)
    return replace(durations, table=table, decay=durations.decay / factors)
