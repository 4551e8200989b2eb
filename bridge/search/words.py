"""From a trellis to a word lattice, for either engine.

The lattice has a node wherever a word's mark is passed, and between two nodes the best alignment of
each word. It holds every string of words in the trellis, with its best boundaries and exact cost.
"""

from collections.abc import Sequence

import numpy as np

from bridge.graph.network import NONE, PAUSE
from bridge.lattice import paths
from bridge.lattice.lattice import Lattice
from bridge.lattice.thinning import useful_arcs
from bridge.runtime.jit import grown, kernel
from bridge.search.trellis import Trellis
from lexicons import Word
from lexicons.arrays import Floats, Ints, Records

# The best way to a token from one where a word began.
_STRETCH = np.dtype(
    [("origin", "i4"), ("token", "i4"), ("word", "i4"), ("cost", "f8")]
    + [(column, "f8") for column in ("acoustic", "lm", "pronunciation", "duration")],
    align=True,
)


def word_lattice(
    trellis: Trellis, words: Sequence[Word], id: str, partial: bool = False, beam: float = np.inf
) -> Lattice:
    """`words` has the word that each of the graph's marks stands for, silence first.

    A word is kept if it is on a path within `beam` of the best.
    """
    if len(trellis.space.graph.events):
        trellis = _through_word_ends(trellis)
    tokens, heard, costs = len(trellis.times), (trellis.acoustic, trellis.duration), trellis.costs()
    forward, backward = paths.distances(trellis.src, trellis.dst, costs, tokens, False)
    most = backward[0] + min(beam, 1e30) + 1e-6 - backward
    found = _collapse(*trellis.incoming(), trellis.src, trellis.arcs, *heard, costs, forward, most)

    marks, of_stretch = np.unique(np.append(PAUSE, found["word"]), return_inverse=True)
    symbols: dict[Word, int] = {}  # a word's pronunciations share its label
    of_mark = np.array([symbols.setdefault(words[mark], len(symbols)) for mark in marks.tolist()], np.int32)
    labels = of_mark[of_stretch[1:]]
    order = np.lexsort((found["cost"], found["token"], labels, found["origin"]))
    keys = np.stack([found["origin"], found["token"], labels])[:, order]
    cheapest = np.append(True, (keys[:, 1:] != keys[:, :-1]).any(axis=0))
    order, (src, dst, labels) = order[cheapest], np.ascontiguousarray(keys[:, cheapest])
    kept = useful_arcs(src, dst, labels, found["cost"][order], tokens)
    found, src, dst, labels = found.take(order[kept]), src[kept], dst[kept], labels[kept]
    scores = {
        name: (labels > 0 if name == "words" else found[name]).astype(np.float32)
        for name in trellis.space.weights
    }
    times = trellis.times / trellis.space.frames_per_second
    lattice = Lattice(id, tuple(symbols), times, src, dst, labels, scores, trellis.space.weights, partial)
    return lattice.prune(np.inf)  # drops the tokens that are not nodes


def _through_word_ends(trellis: Trellis) -> Trellis:
    """Only the best path on which each word ends at each time.

    Chains that are out of step have very many ways to say the same words, at almost the same cost.
    """
    src, dst, costs, tokens = trellis.src, trellis.dst, trellis.costs(), len(trellis.times)
    forward, backward = paths.distances(src, dst, costs, tokens, False)
    ends = np.flatnonzero(trellis.arcs["word"] != NONE)
    ends = ends[np.argsort(forward[src[ends]] + costs[ends] + backward[dst[ends]], kind="stable")]
    keys = trellis.arcs["word"][ends].astype(np.int64) * tokens + trellis.times[dst[ends]]
    chosen = ends[np.unique(keys, return_index=True)[1]]
    return trellis.with_links(_completed(chosen, src, dst, costs, forward, backward))


@kernel
def _completed(chosen: Ints, src: Ints, dst: Ints, costs: Floats, forward: Floats, backward: Floats) -> Ints:
    """These links, and those of the best ways to them and from them."""
    kept, to_reach, to_leave = np.zeros(len(src), np.bool_), np.zeros(len(forward)), np.zeros(len(forward))
    for link in chosen:
        kept[link], to_reach[src[link]], to_leave[dst[link]] = True, 1, 1
    for link in range(len(src) - 1, -1, -1):
        if to_reach[dst[link]] and forward[src[link]] + costs[link] == forward[dst[link]]:
            kept[link], to_reach[dst[link]], to_reach[src[link]] = True, 0, 1
    for link in range(len(src)):
        if to_leave[src[link]] and backward[dst[link]] + costs[link] == backward[src[link]]:
            kept[link], to_leave[src[link]], to_leave[dst[link]] = True, 0, 1
    return np.flatnonzero(kept)


@kernel
def _collapse(
    bounds: Ints,
    by_target: Ints,
    src: Ints,
    arcs: Records,
    acoustic: Floats,
    duration: Floats,
    costs: Floats,
    forward: Floats,
    most: Floats,
) -> Records:
    """Carry forward, for each token, its best stretch from each origin. A word's mark completes them.

    `forward` has the least cost of reaching each token, and `most` the greatest that is worth keeping.
    """
    tokens = len(bounds) - 1
    stretches, count, firsts = np.zeros(1, _STRETCH), 1, np.ones(tokens + 1, np.int64)
    words, word_count = np.empty(0, _STRETCH), 0
    latest = np.zeros(tokens, np.int64)  # the last stretch made from each origin
    firsts[0] = 0
    for token in range(1, tokens):
        words_before = word_count
        for link in by_target[bounds[token] : bounds[token + 1]]:
            arc, first, stop = arcs[link], firsts[src[link]], firsts[src[link] + 1]
            if count + stop - first >= len(stretches) or word_count + stop - first > len(words):
                stretches = grown(stretches, count + stop - first + 1)
                words = grown(words, word_count + stop - first)
            for index in range(first, stop):
                old = stretches[index]
                cost, rival = old["cost"] + costs[link], latest[old["origin"]]
                if forward[old["origin"]] + cost > most[token]:
                    continue
                if arc["word"] != NONE:
                    new, word_count = words[word_count], word_count + 1
                elif rival < firsts[token]:
                    new, latest[old["origin"]] = stretches[count], count
                    count += 1
                elif cost < stretches[rival]["cost"]:
                    new = stretches[rival]
                else:
                    continue
                new["origin"], new["token"], new["word"], new["cost"] = (
                    old["origin"],
                    token,
                    arc["word"],
                    cost,
                )
                new["acoustic"], new["lm"] = old["acoustic"] + acoustic[link], old["lm"] - arc["lm"]
                new["pronunciation"] = old["pronunciation"] - arc["pronunciation"]
                new["duration"] = old["duration"] + duration[link]
        if word_count > words_before:
            new, count = stretches[count], count + 1
            new["origin"] = token
            new["cost"] = new["acoustic"] = new["lm"] = new["pronunciation"] = new["duration"] = 0.0
        firsts[token + 1] = count
    return words[:word_count]
