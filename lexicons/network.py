"""The pronunciation tree, and the minimal lexical network whose states carry units (M5)."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from lexicons.arrays import Bools, Ints, offsets_of
from lexicons.entries import Entry, Phone
from lexicons.fst import EPSILON, Fst, make_arcs
from lexicons.lexicon import Lexicon

if TYPE_CHECKING:
    import graphviz

ROOT = 0


def prefix_tree(bounds: Ints, labels: Ints) -> tuple[Ints, Ints, Ints]:
    """Each node's parent and label, and each string's last node. Nodes are sorted by parent, then label.

    The root is its own parent.
    """
    parents, node_labels, count = [np.zeros(1, np.int64)], [np.zeros(1, np.int64)], 1
    ends, width = np.zeros(len(bounds) - 1, np.int64), labels.max(initial=0) + 1
    strings, depth = np.flatnonzero(np.diff(bounds)), 0
    while len(strings):
        keys, nodes = np.unique(ends[strings] * width + labels[bounds[strings] + depth], return_inverse=True)
        parents.append(keys // width)
        node_labels.append(keys % width)
        ends[strings], count, depth = count + nodes, count + len(keys), depth + 1
        strings = strings[bounds[strings] + depth < bounds[strings + 1]]
    return np.concatenate(parents), np.concatenate(node_labels), ends


class PronunciationTree:
    """Node 0 is the root, and every other node carries one of `lexicon.phones`."""

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self.parents, self.units, self.entry_nodes = prefix_tree(*lexicon.spellings)
        self.child_offsets = 1 + offsets_of(np.bincount(self.parents[1:], minlength=len(self.parents)))
        self.is_end: Bools = np.bincount(self.entry_nodes, minlength=len(self.parents)) > 0

    def __len__(self) -> int:
        """The nodes, less the root."""
        return len(self.parents) - 1

    def entries(self, units: Sequence[Phone]) -> list[Entry]:
        """Those that are pronounced so. This recovers the words of a path through the network."""
        node = ROOT
        for unit in units:
            children = range(self.child_offsets[node], self.child_offsets[node + 1])
            node = next((child for child in children if self.lexicon.phones[self.units[child]] == unit), ROOT)
            if node == ROOT:
                return []
        order, offsets = self._by_node
        return [self.lexicon.entries[entry] for entry in order[offsets[node] : offsets[node + 1]]]

    def draw(self) -> "graphviz.Digraph":
        from lexicons.drawing import draw_tree

        return draw_tree(self)

    @cached_property
    def _by_node(self) -> tuple[Ints, Ints]:
        counts = np.bincount(self.entry_nodes, minlength=len(self.parents))
        return np.argsort(self.entry_nodes, kind="stable"), offsets_of(counts)


class LexicalNetwork:
    """The tree, with the nodes merged that have the same unit and the same continuations.

    Links run from `src` to `dst`. A word is a path from one of `starts` to a state that `is_end`.
    """

    def __init__(self, tree: PronunciationTree) -> None:
        self.tree = tree
        _, firsts, classes = np.unique(_fingerprints(tree)[1:], return_index=True, return_inverse=True)
        order = np.argsort(firsts)
        nodes = firsts[order] + 1
        self.node_states: Ints = np.append(-1, np.argsort(order)[classes])
        self.units, self.is_end = tree.units[nodes], tree.is_end[nodes]
        self.starts = self.node_states[1 : tree.child_offsets[1]]
        kept = np.zeros(len(tree.parents), bool)
        kept[nodes] = True
        children = np.flatnonzero(kept[tree.parents])
        self.src, self.dst = self.node_states[tree.parents[children]], self.node_states[children]

    def __len__(self) -> int:
        return len(self.units)

    def unit(self, state: int) -> Phone:
        return self.tree.lexicon.phones[self.units[state]]

    def successors(self, state: int) -> list[int]:
        return self.dst[slice(*np.searchsorted(self.src, [state, state + 1]))].tolist()

    def predecessors(self, state: int) -> list[int]:
        src, dst = self._by_target
        return src[slice(*np.searchsorted(dst, [state, state + 1]))].tolist()

    def to_fst(self) -> Fst:
        """An acceptor of the pronunciations, in which state n is reached as FST state n + 1."""
        lexicon, dst = self.tree.lexicon, np.append(self.starts, self.dst)
        src, labels = np.append(np.zeros_like(self.starts), self.src + 1), self.units[dst] + 1
        final = np.where(np.append(False, self.is_end), 0, np.inf).astype(np.float32)
        symbols = [EPSILON, *map(lexicon.symbol, lexicon.phones)]
        return Fst(make_arcs(src, dst + 1, labels, labels, 0), final, symbols, symbols)

    def draw(self) -> "graphviz.Digraph":
        from lexicons.drawing import draw_network

        return draw_network(self)

    @cached_property
    def _by_target(self) -> tuple[Ints, Ints]:
        order = np.argsort(self.dst, kind="stable")
        return self.src[order], self.dst[order]


def _fingerprints(tree: PronunciationTree) -> NDArray[np.uint64]:
    """Of each node's unit and everything below it, in 64 bits: among a million different nodes, the odds
    that any two collide are three in a hundred million."""
    levels = [0, 1]
    while levels[-1] < len(tree.parents):
        levels.append(int(tree.child_offsets[levels[-1]]))
    prints = _scrambled((2 * tree.units + tree.is_end + 1).astype(np.uint64))
    for first, stop in reversed(list(pairwise(levels))[1:]):
        prints[first:stop] = _scrambled(prints[first:stop])
        np.add.at(prints, tree.parents[first:stop], prints[first:stop])
    return prints


def _scrambled(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return bits
