"""Viterbi and forward-backward (B1) on an acyclic graph, whether of words or of HMM states.

Paths run from node 0 to the highest node, and every arc into a node is listed before any arc out of it.
"""

import numpy as np

from bridge.runtime.jit import add_costs, kernel, wide
from lexicons.arrays import Floats, Ints, offsets_of


@kernel
def distances(src: Ints, dst: Ints, costs: Floats, nodes: int, summed: bool) -> tuple[Floats, Floats]:
    """The cost from the start to each node, and from each node to the end: of all paths, or of the best."""
    forward, backward = np.full(nodes, np.inf), np.full(nodes, np.inf)
    forward[0] = backward[nodes - 1] = 0
    for arc in range(len(costs)):
        old, new = forward[dst[arc]], forward[src[arc]] + costs[arc]
        forward[dst[arc]] = add_costs(old, new) if summed else min(old, new)
    for arc in range(len(costs) - 1, -1, -1):
        old, new = backward[src[arc]], backward[dst[arc]] + costs[arc]
        backward[src[arc]] = add_costs(old, new) if summed else min(old, new)
    return forward, backward


@kernel
def best_arcs(src: Ints, dst: Ints, costs: Floats, nodes: int) -> Ints:
    """The arcs of the cheapest path, in order."""
    _, backward = distances(src, dst, costs, nodes, False)
    path, count, node = np.empty(nodes, np.int64), 0, 0
    for arc in range(len(costs)):
        if src[arc] == node and backward[dst[arc]] + costs[arc] == backward[node]:
            path[count], node = arc, dst[arc]
            count += 1
    return path[:count]


def excess(src: Ints, dst: Ints, costs: Floats, nodes: int, *, summed: bool = False) -> Floats:
    """How much more the best path through each arc costs than the best of all.

    With `summed`, the same for the total of the paths, which is the arc's negated log posterior.
    """
    forward, backward = distances(src, dst, costs, nodes, summed)
    result: Floats = forward[src] + costs + backward[dst] - backward[0]
    return result


@kernel
def topological_ranks(offsets: Ints, dst: Ints) -> Ints:
    """Numbers for the nodes under which every arc leads higher; -1 for those on or after a cycle."""
    nodes = len(offsets) - 1
    entering, ranks = np.zeros(nodes, np.int64), np.full(nodes, -1, np.int32)
    for node in dst:
        entering[node] += 1
    ready = [node for node in range(nodes) if not entering[node]]
    for rank in range(nodes):
        if rank == len(ready):
            break
        ranks[ready[rank]] = rank
        for node in dst[offsets[ready[rank]] : offsets[ready[rank] + 1]]:
            entering[node] -= 1
            if not entering[node]:
                ready.append(wide(node))
    return ranks


def paths_side_by_side(lengths: list[int]) -> tuple[Ints, Ints, Ints]:
    """For paths that share only their ends: how to sort their arcs, and then the sources and targets."""
    bounds = offsets_of([length - 1 for length in lengths])
    inner = np.arange(1, bounds[-1] + 1)
    src, dst = np.insert(inner, bounds[:-1], 0), np.insert(inner, bounds[1:], len(inner) + 1)
    order = np.argsort(src, kind="stable")
    return order, src[order], dst[order]


@kernel
def is_connected(src: Ints, dst: Ints, nodes: int) -> bool:
    """Whether arcs are sorted by source and lead higher, and every node is on a path."""
    entered, source = np.zeros(nodes, np.bool_), -1
    for arc in range(len(src)):
        if not (source <= src[arc] <= source + 1 and 0 <= src[arc] < dst[arc] < nodes):
            return False
        source, entered[dst[arc]] = src[arc], True
        if source and not entered[source]:
            return False
    return source == nodes - 2 >= 0
