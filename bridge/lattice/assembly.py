"""A lattice from another program's arcs, whose nodes may have any numbers and any order."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from bridge.lattice import paths
from bridge.lattice.lattice import SILENCE_WORD, Lattice, check_times
from lexicons import InputError, Word
from lexicons.arrays import offsets_of

NO_WORD = "<eps>"
_NOT_WORDS = frozenset(
    {NO_WORD, SILENCE_WORD.plain, "<s>", "</s>", "!null", "!enter", "!exit", "!sent_start", "!sent_end"}
    | {"sent-start", "sent-end", "!sil"}
)


@lru_cache(1 << 16)
def word_of(token: str) -> Word:
    return SILENCE_WORD if token.lower() in _NOT_WORDS else Word.parse(token)


def token_of(word: Word, silence: str) -> str:
    """With every tag in brackets, so that `word_of` needs no lexicon."""
    if word == SILENCE_WORD or not word.plain:
        return silence
    return word.plain + "".join(f"[{name}={value}]" for name, value in word.tags)


def assemble(
    id: str,
    src: ArrayLike,
    dst: ArrayLike,
    tokens: Sequence[str],
    scores: Mapping[str, ArrayLike],
    weights: Mapping[str, float],
    *,
    start: int,
    end: int,
    end_times: ArrayLike | None = None,
    durations: ArrayLike | None = None,
    start_time: float = 0.0,
) -> Lattice:
    """Of the arcs on paths from `start` to `end`. Times come from either arcs' ends or their durations.

    A column `words` that counts the words is added if there is none.
    """
    if not len(tokens):
        raise InputError("the lattice is empty")
    names, nodes = np.unique(np.concatenate([[start, end], src, dst]), return_inverse=True)
    symbols = {SILENCE_WORD: 0}
    labels = np.array([symbols.setdefault(word_of(token), len(symbols)) for token in tokens], np.int32)
    columns = {"words": labels > 0} | dict(scores)
    table = np.array([np.asarray(column, np.float32) for column in columns.values()])
    if not (table < np.inf).all():
        raise InputError("the lattice has a score that is NaN or infinitely good")

    (first, last), (sources, targets) = nodes[:2], nodes[2:].astype(np.int32).reshape(2, -1)
    arcs = np.argsort(sources, kind="stable")
    ranks = paths.topological_ranks(offsets_of(np.bincount(sources, minlength=len(names))), targets[arcs])
    if ranks.min() < 0:
        raise InputError("the lattice has a cycle")
    # Nothing before the start or after the end can be on a path.
    sources, targets = (ranks[ends] - ranks[first] for ends in (sources, targets))
    size = int(ranks[last] - ranks[first]) + 1
    arcs = np.flatnonzero((sources >= 0) & (targets < size) & (table > -np.inf).all(axis=0))
    arcs = arcs[np.argsort(sources[arcs], kind="stable")]
    sources, targets = sources[arcs], targets[arcs]
    if size < 2 or paths.distances(sources, targets, np.zeros(len(arcs)), size, False)[0][-1] == np.inf:
        raise InputError("no path joins the lattice's start to its end: is it cut short?")

    times = np.full(size, np.nan)
    if end_times is not None:
        times[targets], times[0] = np.asarray(end_times, float)[arcs], start_time
    elif durations is not None and np.any(durations):
        times = paths.distances(sources, targets, np.asarray(durations, float)[arcs], size, False)[0].round(6)
    check_times(times)
    kept = dict(zip(columns, table[:, arcs], strict=True))
    chosen = {name: float(weights.get(name, 0.0)) for name in columns}
    lattice = Lattice(id, tuple(symbols), times, sources, targets, labels[arcs], kept, chosen).prune(np.inf)
    if (lattice.times[lattice.dst] < lattice.times[lattice.src]).any():
        raise InputError("the lattice has an arc that ends before it starts")
    return replace(lattice, word_aligned=not np.isnan(lattice.times).any())
