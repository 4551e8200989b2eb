"""Graphs of a lexicon's entries, and the rules by which the tags of an utterance's words agree."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lexicons.arrays import Bools, Floats, Ints
from lexicons.lexicon import Lexicon
from lexicons.modes import Modes
from lexicons.schemes.position import UTTERANCE
from lexicons.schemes.voice import MODE

NO_ENTRY = -1
_BARRED = -1


class WordGraph(NamedTuple):
    """An acceptor whose arcs read entries of a lexicon, or NO_ENTRY."""

    src: Ints
    dst: Ints
    entry: Ints
    cost: Floats
    final: Floats
    starts: Ints


def agreeing(
    graph: WordGraph,
    lexicon: Lexicon,
    stated: Sequence[frozenset[str]],
    text: Ints,
    entries: Ints | None = None,
) -> WordGraph:
    """The paths whose utterance positions are true, and that keep to one speaking mode.

    Arc n comes from text `text[n]`. A tag that this text has `stated` is left as it was written. With
    `entries`, the arcs number those and not the lexicon's. If modes follow a label, the starts
    are followed by as many again for each mode, from which only that mode can be reached.
    """
    for name in sorted(lexicon.index.tags & {UTTERANCE, MODE}):
        tags = [entry.word.tag(name) or "" for entry in lexicon]
        values, classes = np.unique(tags, return_inverse=True)
        classes = np.append(np.where([entry.is_silent for entry in lexicon], 0, classes + 1), 0)
        classes = classes if entries is None else classes[entries]
        hidden = np.array([name not in own for own in stated])
        rule = _places(values.tolist()) if name == UTTERANCE else _same_throughout(len(values))
        begun = np.zeros((1, len(graph.starts)), np.int64)
        if name == MODE and (modes := Modes.of(lexicon)):
            states = np.searchsorted(values, ["", *modes.names[1:]]) + 1
            begun = np.outer([0, *np.minimum(states, len(values))], hidden)
        graph, kept = _constrained(graph, classes[graph.entry] * hidden[text], *rule, begun)
        text = text[kept]
    return graph


def _places(values: list[str]) -> tuple[Ints, Bools]:
    before, within, after = range(3)
    moves = {"initial": (before, within), "": (within, within), "final": (within, after)}
    table = np.full((3, len(values)), _BARRED)
    for column, value in enumerate(values):
        state, table[state, column] = moves.get(value, (before, after))
    return table, np.arange(3) != within


def _same_throughout(values: int) -> tuple[Ints, Bools]:
    states = np.arange(1, values + 1)
    return np.vstack([states, np.where(np.eye(values, dtype=bool), states, _BARRED)]), np.ones(
        values + 1, bool
    )


def _constrained(
    graph: WordGraph, classes: Ints, table: Ints, accepting: Bools, begun: Ints
) -> tuple[WordGraph, Ints]:
    """The product with an automaton that reads each arc's class, and each new arc's origin.

    Class n + 1 takes state q to `table[q, n]`, and class 0 leaves it as it is. Each row of `begun` has
    the automaton's state at each start.
    """
    size = len(table)
    following = np.column_stack([np.arange(size), table])[:, classes]
    state, arc = np.nonzero(following != _BARRED)
    src, dst = graph.src[arc] * size + state, graph.dst[arc] * size + following[state, arc]
    final = np.where(accepting, graph.final[:, None], np.inf).ravel()
    starts = (graph.starts * size + begun).ravel()
    useful = _reached(src, dst, starts, len(final)) & _reached(
        dst, src, np.flatnonzero(final < np.inf), len(final)
    )
    kept = useful[src] & useful[dst]
    useful[starts] = True
    number, arc = np.cumsum(useful) - 1, arc[kept]
    product = WordGraph(
        number[src[kept]], number[dst[kept]], graph.entry[arc], graph.cost[arc], final[useful], number[starts]
    )
    return product, arc


def _reached(src: Ints, dst: Ints, origins: Ints, states: int) -> Bools:
    from scipy import sparse

    ends = np.append(src, np.full(len(origins), states)), np.append(dst, origins)
    links = sparse.csr_matrix((np.ones(len(ends[0])), ends), (states + 1, states + 1))
    reached = np.zeros(states + 1, bool)
    reached[sparse.csgraph.breadth_first_order(links, states, return_predecessors=False)] = True
    return reached[:states]
