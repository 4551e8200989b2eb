"""Explicit durations (B6), for either engine.

States that count frames would multiply a graph's size by the longest duration. So the engines search with
transitions alone, and only the paths that survive are expanded. Within the lattice beam that is exact.
"""

import numpy as np

from bridge.lattice import paths
from bridge.runtime.jit import grown, kernel
from bridge.search.trellis import Trellis
from lexicons.arrays import Bools, Ints, Records

LEAST_BEAM = 3.0  # of the paths to choose among, when only the best is wanted

_LINK = np.dtype([("link", "i4"), ("src", "i4"), ("dst", "i4"), ("length", "i4")])


def with_durations(trellis: Trellis, beam: float) -> Trellis:
    """The paths within `beam` of the best, under the explicit durations of the trellis's space."""
    assert trellis.space.timing
    continues = trellis.space.timing.continues[trellis.arcs["label"]]
    links, firsts = _count_frames(*trellis.incoming(), trellis.src, trellis.times, continues)
    old, src, dst, lengths = (np.ascontiguousarray(links[name]) for name in _LINK.names or ())
    times = np.repeat(trellis.times, np.diff(firsts))
    counted = Trellis(
        trellis.space, times, src, dst, trellis.arc_numbers[old], trellis.emissions[old], lengths
    )
    if not beam:
        return counted.best_path()
    return counted.with_links(np.flatnonzero(paths.excess(src, dst, counted.costs(), len(times)) <= beam))


@kernel
def _count_frames(
    bounds: Ints, by_target: Ints, src: Ints, times: Ints, continues: Bools
) -> tuple[Records, Ints]:
    """A copy of each token for each time at which its unit can have begun.

    Returns the links between copies, and each token's first copy.
    """
    firsts, begun, copies = np.ones(len(times) + 1, np.int64), np.zeros(4 * len(times), np.int32), 1
    latest = np.zeros(times[-1] + 1, np.int64)  # the last copy made for each time
    links, count, firsts[0] = np.empty(4 * len(src), _LINK), 0, 0
    for token in range(1, len(times)):
        for link in by_target[bounds[token] : bounds[token + 1]]:
            first, stop, now = firsts[src[link]], firsts[src[link] + 1], times[src[link]]
            if count + stop - first > len(links) or copies + stop - first > len(begun):
                links, begun = grown(links, count + stop - first), grown(begun, copies + stop - first)
            for copy in range(first, stop):
                start = begun[copy] if continues[link] else now
                if latest[start] < firsts[token]:
                    latest[start], begun[copies] = copies, start
                    copies += 1
                new, count = links[count], count + 1
                new["link"], new["src"], new["dst"] = link, copy, latest[start]
                new["length"] = now - begun[copy]
        firsts[token + 1] = copies
    return links[:count], firsts
