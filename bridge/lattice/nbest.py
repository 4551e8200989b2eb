"""The best paths that differ in their words, exactly: A* over prefixes, determinising as it goes."""

import heapq

import numpy as np

from bridge.lattice.paths import distances
from bridge.runtime.jit import grown, kernel, wide
from lexicons.arrays import Floats, Ints, Records

# The best way to a node that says some prefix.
_WAY = np.dtype([("node", "i8"), ("before", "i8"), ("arc", "i8"), ("cost", "f8")])
_SILENT, _COMPLETE = 0, -1


@kernel
def distinct_paths(
    offsets: Ints, src: Ints, dst: Ints, words: Ints, costs: Floats, count: int
) -> tuple[Ints, Ints]:
    """The arcs of each path, end to end, and where each path stops. Word 0 is silence."""
    nodes = len(offsets) - 1
    _, backward = distances(src, dst, costs, nodes, False)
    # A prefix's best continuation then costs exactly nothing, so ties cannot make the search wander.
    regrets = np.empty(len(costs))
    for arc in range(len(costs)):
        regrets[arc] = backward[dst[arc]] + costs[arc] - backward[src[arc]]
    ways, used = np.zeros(1, _WAY), 1
    way_of, owner = np.full(nodes, -1), np.full(words.max() + 1, -1)
    best = np.empty(len(owner))
    arcs, stops, found = np.empty(0, np.int64), np.zeros(count + 1, np.int64), 0
    # A prefix waits as its cost, its age, its parent's ways and its last word. The newest wins a tie.
    waiting, age = [(0.0, 0, 0, 1, _SILENT)], 0
    while waiting and found < count:
        _, _, first, stop, word = heapq.heappop(waiting)
        if word == _COMPLETE:
            at = stops[found]
            while first:
                arcs = grown(arcs, at + 1)
                arcs[at], first, at = ways[first]["arc"], ways[first]["before"], at + 1
            found += 1
            stops[found] = at
            continue

        own, open_nodes, way = used if word else 0, [0], first
        if word:
            open_nodes.pop()
        else:
            way_of[0], way = 0, stop
        # First the parent's ways say the word; then this prefix's own take silences, in order of node.
        while way < stop or open_nodes:
            before, wanted = (way, word) if way < stop else (way_of[heapq.heappop(open_nodes)], _SILENT)
            way += 1
            for arc in range(offsets[ways[before]["node"]], offsets[ways[before]["node"] + 1]):
                if words[arc] != wanted:
                    continue
                node, cost = wide(dst[arc]), ways[before]["cost"] + regrets[arc]
                if way_of[node] < own:
                    ways, way_of[node], used = grown(ways, used + 1), used, used + 1
                    heapq.heappush(open_nodes, node)
                elif cost >= ways[way_of[node]]["cost"]:
                    continue
                _set(ways[way_of[node]], node, before, arc, cost)

        following = []
        for way in range(own, used):
            node = ways[way]["node"]
            if node == nodes - 1:
                age -= 1
                heapq.heappush(waiting, (ways[way]["cost"], age, way, way, _COMPLETE))
            for arc in range(offsets[node], offsets[node + 1]):
                if words[arc] != _SILENT and owner[words[arc]] != own:
                    owner[words[arc]], best[words[arc]] = own, np.inf
                    following.append(wide(words[arc]))
                best[words[arc]] = min(best[words[arc]], ways[way]["cost"] + regrets[arc])
        for word in following:
            age -= 1
            heapq.heappush(waiting, (best[word], age, own, used, word))
    for n in range(found):
        for step in range((stops[n + 1] - stops[n]) // 2):
            a, b = stops[n] + step, stops[n + 1] - 1 - step
            arcs[a], arcs[b] = arcs[b], arcs[a]
    return arcs[: stops[found]], stops[1 : found + 1]


@kernel
def _set(way: Records, node: int, before: int, arc: int, cost: float) -> None:
    way["node"], way["before"], way["arc"], way["cost"] = node, before, arc, cost
