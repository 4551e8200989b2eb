"""A graph in the form that k2's dense intersection needs, and the way back from k2's lattices.

In k2 every arc uses a frame, so there can be no arcs into null nodes. Removing them as epsilons would
multiply the arcs between words. Instead a state here means "about to emit this node": an arc scores
the node that it leaves, and an arc out of a null node stands for two arcs of the graph.
"""

from dataclasses import dataclass

import numpy as np

from bridge.graph.network import NONE
from bridge.search.space import SearchSpace
from bridge.search.trellis import Trellis
from lexicons import InputError
from lexicons.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class K2Graph:
    space: SearchSpace
    table: Ints  # k2's rows of source, destination, column + 1 (-1 at the end), and the score's bits
    entering: Ints  # for each row, the graph's arc out of a null node, or NONE
    leaving: Ints  # and its arc out of the emitting node; NONE for k2's final arc

    @classmethod
    def of(cls, space: SearchSpace, start: int) -> "K2Graph":
        """The part of the graph that one of its starts can reach."""
        graph, first = space.graph, space.graph.starts[start]
        reached = graph.fewest_frames(start) != NONE
        reached[first] = reached[graph.end] = False
        nodes = np.concatenate([[first], np.flatnonzero(reached), [graph.end]])
        states = np.empty(len(graph), np.int32)
        states[nodes] = np.arange(len(nodes))

        arcs, counts = graph.arcs_from(nodes)
        sources, targets = np.repeat(nodes, counts), graph.arcs["dst"][arcs].astype(np.int64)
        null = graph.node_columns[sources] == NONE
        if (graph.node_columns[targets[null]] == NONE).any():
            raise InputError("the k2 engine cannot search a graph with arcs between null nodes")
        onward, fan_out = graph.arcs_from(targets[null])
        repeats = np.ones(len(arcs), np.int64)
        repeats[null] = fan_out
        paired, leaving = np.repeat(null, repeats), np.repeat(arcs, repeats)
        entering = np.where(paired, leaving, NONE)
        leaving[paired] = onward
        costs = np.append(space.costs(graph.arcs), np.float32(0))

        table = np.empty((len(leaving) + 1, 4), np.int32)
        table[:-1, 0], table[:-1, 1] = np.repeat(states[sources], repeats), states[graph.arcs["dst"][leaving]]
        table[:-1, 2] = np.repeat(graph.node_columns[np.where(null, targets, sources)], repeats) + 1
        table[:-1, 3] = (-costs[entering] - costs[leaving]).view(np.int32)
        table[-1] = len(nodes) - 1, len(nodes), -1, 0
        return cls(space, table, np.append(entering, NONE), np.append(leaving, NONE))

    def trellis(self, src: Ints, dst: Ints, rows: Ints, frames: Ints, emissions: Floats) -> Trellis:
        """From the arcs of a k2 lattice, less its final arcs: their rows here, frames and emissions."""
        entering, leaving = self.entering[rows], self.leaving[rows]
        paired, states = np.flatnonzero(entering != NONE), dst.max() + 1
        # Each pair of arcs gets a token between them. A token for an emitting node follows its frame.
        emitting_token = src.copy()
        emitting_token[paired] = states + np.arange(len(paired))
        emitted = np.zeros(states + len(paired), np.float32)
        emitted[emitting_token] = emissions
        times = np.zeros(len(emitted), np.int32)
        times[dst] = frames + 1
        times[emitting_token] = frames + 1
        is_null = np.ones(len(emitted), bool)
        is_null[emitting_token] = False

        order = np.argsort(2 * times + is_null, kind="stable")
        tokens = np.empty(len(order), np.int32)
        tokens[order] = np.arange(len(order))
        src, dst = np.append(src[paired], emitting_token), np.append(emitting_token[paired], dst)
        links = np.argsort(tokens[dst], kind="stable")
        src, dst, arcs = src[links], dst[links], np.append(entering[paired], leaving)[links]
        return Trellis(self.space, times[order], tokens[src], tokens[dst], arcs, emitted[dst])
