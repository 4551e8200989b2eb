"""Choosing the weights of all columns at once, on development data.

Word error is a staircase in the weights, and its lowest step fits the data's accidents. So this lowers
the expected errors over lists of good hypotheses, which is smooth, and renews the lists as the weights move.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from bridge.evaluation.errors import score
from bridge.evaluation.transcripts import TranscriptsLike, read_transcripts
from bridge.lattice.files import LatticesLike, read_lattices
from bridge.lattice.lattice import Lattice
from bridge.lattice.oracle import edit_distance
from lexicons import InputError
from lexicons.arrays import Floats, Ints, offsets_of

_NBEST, _ROUNDS = 30, 5
_SHARPNESS = 2.0  # of the lists' posteriors, over that of the lattice's own
_STIFFNESS = 0.5  # errors that it costs to move a weight so far that it alone spreads a list by one nat


class Tuned(NamedTuple):
    weights: dict[str, float]
    wer: float
    wer_before: float  # under the weights that the lattices came with


class _Pool:
    """An utterance's hypotheses so far: the totals of their columns, and their errors."""

    def __init__(
        self, lattice: Lattice, names: list[str], reference: str, same: Mapping[str, str] | None
    ) -> None:
        self.lattice, self._table = lattice, np.column_stack([lattice.scores[name] for name in names])
        self._words, self._expected = lattice.comparable(reference, same)
        self.rows: dict[bytes, Floats] = {}

    def renew(self, weights: Mapping[str, float]) -> int:
        """Returns the errors of the best path."""
        hypotheses = self.lattice.nbest(_NBEST, **weights)
        for arcs in (hypothesis.arcs for hypothesis in hypotheses):
            if (key := arcs.tobytes()) not in self.rows:
                errors = edit_distance(self._words[arcs], self._expected)
                self.rows[key] = np.append(self._table[arcs].sum(axis=0, dtype=float), errors)
        return int(self.rows[hypotheses[0].arcs.tobytes()][-1])


def tune(
    lattices: LatticesLike,
    reference: TranscriptsLike,
    *,
    fixed: Collection[str] = (),
    same: Mapping[str, str] | None = None,
) -> Tuned:
    """`acoustic` and any `fixed` columns keep their weights. Lattices with no reference are left out."""
    texts = read_transcripts(reference).texts
    used = [x for x in read_lattices(lattices) if isinstance(x, Lattice) and x.id in texts]
    if not used:
        raise InputError("none of the development lattices has a reference transcript")
    names, given = list(used[0].scores), dict(used[0].weights)
    if odd := next((x for x in used if x.scores.keys() != set(names)), None):
        raise InputError(f"{odd.id} and {used[0].id} have different score columns")
    pools = [_Pool(x, names, texts[x.id], same) for x in used]
    start = np.array([given.get(name, 0.0) for name in names])
    free = np.array([name != "acoustic" and name not in fixed for name in names])
    sharpness = _SHARPNESS / max(given.get("lm", 1.0), 1.0)

    def named(weights: Floats) -> dict[str, float]:
        return {name: float(f"{weight:.4g}") for name, weight in zip(names, weights, strict=True)}

    def errors_under(weights: Floats) -> int:
        return sum(pool.renew(named(weights)) for pool in pools)

    # A scorer on a wild scale would fill the first lists with nonsense, so they also have a start without it.
    cautious = np.where(free & ~np.isin(names, ["lm", "pronunciation", "words"]), 0, start)
    tried = [(errors_under(weights), weights) for weights in (start, cautious)]
    weights = prior = min(tried, key=lambda pair: pair[0])[1]
    for _ in range(_ROUNDS if free.any() else 0):
        table = np.array([row for pool in pools for row in pool.rows.values()])
        bounds = offsets_of([len(pool.rows) for pool in pools])
        weights = _least_risk(table[:, :-1] * sharpness, table[:, -1], bounds, weights, prior, free)
        errors = errors_under(weights)
        if sum(len(pool.rows) for pool in pools) < 1.02 * len(table):
            break
    if free.any():
        tried.insert(0, (errors, weights))
    chosen = named(min(tried, key=lambda pair: pair[0])[1])

    def wer(weights: Mapping[str, float]) -> float:
        best = {x.id: x.best(**weights).text for x in used}
        return round(score({id: texts[id] for id in best}, best, same=same).wer, 2)

    return Tuned(chosen, wer(chosen), wer({}))


def _least_risk(
    totals: Floats, errors: Floats, bounds: Ints, weights: Floats, prior: Floats, free: Ints
) -> Floats:
    firsts, sizes = bounds[:-1], np.diff(bounds)
    totals = totals - np.repeat(np.add.reduceat(totals, firsts) / sizes[:, None], sizes, axis=0)
    spread = totals.std(axis=0)
    free = free & (spread > 1e-9)
    if not free.any():
        return weights
    base, columns = totals @ prior, totals[:, free] / spread[free]

    def risk(moves: Floats) -> tuple[float, Floats]:
        scores = base + columns @ moves
        shares = np.exp(scores - np.repeat(np.maximum.reduceat(scores, firsts), sizes))
        shares /= np.repeat(np.add.reduceat(shares, firsts), sizes)
        expected = np.add.reduceat(shares * errors, firsts)
        slope = (shares * (errors - np.repeat(expected, sizes))) @ columns
        return expected.sum() + _STIFFNESS * moves @ moves, slope + 2 * _STIFFNESS * moves

    found = prior.copy()
    found[free] += (
        minimize(risk, ((weights - prior) * spread)[free], jac=True, method="L-BFGS-B").x / spread[free]
    )
    return found
