"""From a graph of states to its product with itself, for chains that are out of step (H8, H9).

A node is a stretch of the graph from the hindmost chain to the foremost, with each chain's place on it. So
all chains take one path, whatever the phones' contexts and topologies. The plain graph stays, as the nodes
in which they are in step. Costs are charged when the foremost chain takes an arc, so that pruning sees them
early. Transitions, marks and the costs' own columns go with the first chain.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bridge.acoustic.coupling import Coupling
from bridge.acoustic.gestures import Configurations
from bridge.acoustic.tying import Tying
from bridge.graph.network import NONE, Graph
from lexicons import InputError
from lexicons.arrays import Bools, Floats, Ints, Records, distinct_rows, offsets_of, ranges

MOST_ARCS = 50_000_000


class _Hops(NamedTuple):
    """The ways from one emitting node to another that a chain may take alone, in order of their sources."""

    offsets: Ints
    dst: Ints
    leaving: Ints  # the arc out of the source
    entering: Ints  # between words, the arc out of the null node; otherwise NONE
    costs: Floats


class _Stretches(NamedTuple):
    """All the paths of some number of hops. The extensions of one path are numbered in sequence."""

    nodes: Ints  # [paths, hops + 1]
    hops: Ints
    shortened: Ints  # each without its first hop, among the paths that are one shorter
    extensions: Ints  # where each one's begin, among those that are one longer


class _Arcs(NamedTuple):
    src: Ints
    arcs: Records
    events: Ints
    entering: Ints  # an arc of the plain graph that is yet to follow, or NONE


def out_of_step(graph: Graph, tying: Tying, closed: Bools) -> Graph:
    """Of a graph compiled for this tying. Chains always meet after the word marks that are `closed`."""
    coupling = tying.coupling
    return _Product(graph, tying, coupling, closed).graph() if coupling and coupling.slack else graph


class _Product:
    def __init__(self, graph: Graph, tying: Tying, coupling: Coupling, closed: Bools) -> None:
        self._plain, self._tying, self._coupling = graph, tying, coupling
        self._src = np.repeat(np.arange(len(graph)), np.diff(graph.offsets))
        self._emits = graph.node_columns != NONE
        self._roots, self._loops = np.zeros(len(graph), np.int64), np.full(len(graph), NONE)
        labels = graph.arcs["label"][graph.offsets[:-1][self._emits]]
        self._roots[self._emits] = tying.durations.leaf_roots[labels // tying.moves[0].shape[1]]
        loops = np.flatnonzero(graph.arcs["dst"] == self._src)
        self._loops[self._src[loops]] = loops
        self._hops = self._free_hops(closed)
        self._fans = np.diff(self._hops.offsets)
        self._check_size()
        self._stretches = self._all_stretches()
        self._lengths = coupling.spreads.max(axis=1)
        self._first_nodes = offsets_of([len(self._stretches[length].nodes) for length in self._lengths])

    def graph(self) -> Graph:
        parts = [self._in_step(), *self._moves()]
        src, arcs, events, entering = map(np.concatenate, zip(*parts, strict=True))
        del parts
        costs = np.append(-self._coupling.weight * self._coupling.table.ravel(), 0).astype(np.float32)[events]
        arcs["cost"] += costs
        arcs["pronunciation"] += costs

        # The first chain leaves a word through a null node, as it does in the plain graph.
        between = np.flatnonzero(entering != NONE)
        joints, of_arc = distinct_rows(np.column_stack([arcs["dst"][between], entering[between]]))
        nulls = self._first_nodes[-1] + np.arange(len(joints))
        arcs["dst"][between], onward = nulls[of_arc], self._plain.arcs[joints[:, 1]]
        onward["dst"], onward["cost"] = joints[:, 0], 0

        order, none = np.argsort(src, kind="stable"), np.full(len(joints), NONE, np.int32)
        columns, node_columns = self._columns()
        return Graph(
            offsets_of(np.bincount(np.append(src, nulls), minlength=len(node_columns) + len(joints))),
            np.append(arcs.take(order), onward),
            np.append(node_columns, none),
            columns,
            self._plain.starts,
            self._plain.end,
            np.append(events[order], none),
        )

    def _free_hops(self, closed: Bools) -> _Hops:
        """Silence has no order that a chain could be ahead in, so its inner arcs are barriers."""
        graph, across, src, emits = self._plain, self._coupling.across, self._src, self._emits
        dst, silent = graph.arcs["dst"].astype(np.int64), self._tying.silent_roots[self._roots] & emits
        leaving = np.flatnonzero(emits[src] & emits[dst] & (src != dst))
        entering, targets = np.full(len(leaving), NONE), dst[leaving]
        if across != "none":
            ends = np.flatnonzero(emits[src] & ~emits[dst])
            ends = ends[~closed[graph.arcs["word"][ends]]]
            _refuse_beyond(np.diff(graph.offsets)[dst[ends]].sum())
            starts, counts = graph.arcs_from(dst[ends])
            leaving, entering = np.append(leaving, ends.repeat(counts)), np.append(entering, starts)
            targets = np.append(targets, dst[starts])
        silences = silent[src[leaving]].astype(int) + silent[targets]
        spoken = (silences == 0) & ((entering == NONE) | (across == "words"))
        free = np.flatnonzero(emits[targets] & (spoken | ((silences == 1) & (across != "none"))))
        free = free[np.argsort(leaving[free], kind="stable")]
        leaving, entering = leaving[free], entering[free]
        costs = graph.arcs["cost"][leaving] + graph.arcs["cost"][entering] * (entering != NONE)
        offsets = offsets_of(np.bincount(src[leaving], minlength=len(graph)))
        return _Hops(offsets, targets[free], leaving, entering, costs)

    def _check_size(self) -> None:
        """From the number of paths of each length, before any is made."""
        coupling, ending, paths = self._coupling, np.ones(len(self._plain)), [float(len(self._plain))]
        for _ in range(coupling.slack + 1):
            ending = np.bincount(self._hops.dst, ending.repeat(self._fans), len(ending))
            paths.append(ending.sum())
        reach = (coupling.spreads[:, None] + coupling.steps).max(axis=2)
        _refuse_beyond(np.array(paths)[reach[coupling.possible[0]]].sum())

    def _all_stretches(self) -> list[_Stretches]:
        nodes = np.arange(len(self._plain))[:, None]
        found = [_Stretches(nodes, nodes[:, :0], nodes[:0, 0], self._hops.offsets)]
        for length in range(self._coupling.slack):
            last = found[-1]
            paths, ranks, hops = self._extended(last)
            targets = self._hops.dst[hops]
            shortened = found[-2].extensions[last.shortened[paths]] + ranks if length else targets
            nodes, hops = np.column_stack([last.nodes[paths], targets]), np.c_[last.hops[paths], hops]
            found.append(_Stretches(nodes, hops, shortened, offsets_of(self._fans[targets])))
        return found

    def _extended(self, stretches: _Stretches) -> tuple[Ints, Ints, Ints]:
        """For each extension: its path, its rank among that path's, and the hop that it adds."""
        ends = stretches.nodes[:, -1]
        fans = self._fans[ends]
        paths, ranks = np.repeat(np.arange(len(ends)), fans), ranges(np.zeros_like(fans), fans)
        return paths, ranks, self._hops.offsets[ends[paths]] + ranks

    def _in_step(self) -> _Arcs:
        """The plain graph's arcs, on which every chain stays or every chain moves."""
        src, arcs = self._src, self._plain.arcs
        steps = (arcs["dst"] != src) * (len(self._coupling.steps) - 1)
        events = self._coupling.events(self._roots[src], self._fans[src] == 0, 0, steps)
        return _narrowed(src, arcs, np.where(self._emits[src], events, NONE), np.full(len(src), NONE))

    def _moves(self) -> Iterator[_Arcs]:
        """All the other arcs, one kind at a time."""
        coupling, hops = self._coupling, self._hops
        numbers = {tuple(places): number for number, places in enumerate(coupling.spreads.tolist())}
        extended = [self._extended(stretches) for stretches in self._stretches]
        for spread, step in np.argwhere(coupling.possible[0]).tolist():
            places, length = coupling.spreads[spread], self._lengths[spread]
            after, own = places + coupling.steps[step], self._stretches[length]
            rear, extends, target = after.min(), after.max() > length, numbers[tuple(after - after.min())]
            if spread == target == 0:
                continue
            paths, ranks, added = extended[length] if extends else (np.arange(len(own.nodes)),) * 3
            reached = own.shortened[paths] if rear else paths
            if extends:
                reached = self._stretches[length - rear].extensions[reached] + ranks
            nodes = own.nodes[paths, places[0]]
            leaving, entering = self._loops[nodes], np.full(len(paths), NONE)
            if after[0] > places[0]:
                taken = added if places[0] == length else own.hops[paths, places[0]]
                leaving, entering = hops.leaving[taken], hops.entering[taken]
            arcs = self._plain.arcs.take(leaving)
            arcs["dst"], arcs["cost"] = (
                self._first_nodes[target] + reached,
                hops.costs[added] if extends else 0,
            )
            events = coupling.events(self._roots[nodes], self._fans[own.nodes[paths, -1]] == 0, spread, step)
            made = _narrowed(self._first_nodes[spread] + paths, arcs, events, entering)
            # The first chain cannot wait in a state that has no loop.
            yield made if (leaving != NONE).all() else _Arcs(*(column[leaving != NONE] for column in made))

    def _columns(self) -> tuple[Ints, Ints]:
        """The distinct tuples of leaves, and each node's."""
        graph, coupling = self._plain, self._coupling
        spreads = zip(coupling.spreads, self._lengths, strict=True)
        nodes = np.concatenate([self._stretches[length].nodes[:, places] for places, length in spreads])
        emits = self._emits[nodes[:, 0]]
        nodes = nodes[emits]
        leaves = [graph.columns[graph.node_columns[nodes[:, c]], n] for n, c in enumerate(coupling.chains)]
        if coupling.gestures:
            kinds, roots = Configurations(self._tying, coupling.gestures), self._roots[nodes]
            streams = zip(self._tying.streams, leaves, coupling.chains, strict=True)
            leaves = [kinds.leaves(tree, own, kinds.of(roots, chain)) for tree, own, chain in streams]
        node_columns = np.full(len(emits), NONE, np.int32)
        columns, node_columns[emits] = distinct_rows(np.column_stack(leaves))
        return columns, node_columns


def _narrowed(src: Ints, arcs: Records, events: Ints, entering: Ints) -> _Arcs:
    return _Arcs(src.astype(np.int32), arcs, events.astype(np.int32), entering.astype(np.int32))


def _refuse_beyond(arcs: float) -> None:
    if arcs > MOST_ARCS:
        raise InputError(
            f"out of step, the graph would have {arcs:,.0f} arcs or more, past the limit of {MOST_ARCS:,}; "
            "use a smaller language model, less slack, or no asynchrony across words"
        )
