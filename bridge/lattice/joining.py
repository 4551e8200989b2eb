"""The lattices of an utterance's pieces as one, and one as its pieces."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from lexicons import Word
from lexicons.arrays import offsets_of

if TYPE_CHECKING:
    from bridge.lattice.lattice import Lattice


def joined(lattices: Sequence["Lattice"], starts: Sequence[float]) -> "Lattice":
    """Each begins at its time in `starts`, on the node where the one before ends. The id is the first's."""
    symbols: dict[Word, int] = {}
    labels = [
        np.array([symbols.setdefault(word, len(symbols)) for word in x.symbols], np.int32)[x.labels]
        for x in lattices
    ]
    firsts = offsets_of([len(x.times) - 1 for x in lattices]).tolist()
    times = np.empty(firsts[-1] + 1)
    for lattice, first, start, stop in zip(lattices, firsts, starts, [*starts[1:], np.inf], strict=False):
        times[first : first + len(lattice.times)] = np.minimum(lattice.times + start, stop).round(6)
    return replace(
        lattices[0],
        symbols=tuple(symbols),
        times=times,
        src=np.concatenate([x.src + first for x, first in zip(lattices, firsts, strict=False)]),
        dst=np.concatenate([x.dst + first for x, first in zip(lattices, firsts, strict=False)]),
        labels=np.concatenate(labels),
        scores={name: np.concatenate([x.scores[name] for x in lattices]) for name in lattices[0].scores},
        partial=any(x.partial for x in lattices),
    )


def sections(lattice: "Lattice", least: int) -> Iterator["Lattice"]:
    """Cut at nodes that every path passes, at least that many nodes apart. Times stay as they are."""
    last, cuts = len(lattice.times) - 1, [0]
    reached = np.maximum.accumulate(lattice.dst)[lattice.offsets[1:last] - 1]
    for node in reached[reached == np.arange(1, last)].tolist():
        if node - cuts[-1] >= least:
            cuts.append(node)
    for first, stop in pairwise([*cuts, last]):
        arcs = np.arange(lattice.offsets[first], lattice.offsets[stop])
        section = lattice.rewired(arcs, lattice.src[arcs] - first, lattice.dst[arcs] - first)
        yield replace(section, times=lattice.times[first : stop + 1])
