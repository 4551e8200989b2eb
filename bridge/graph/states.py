"""From units to HMM states, for any topology.

Units that leave one state share their first HMM states as far as these are tied alike, and nodes
with the same future are merged as they are made. The graph is thus close to minimal, and is never
larger while it is being built.
"""

from typing import NamedTuple

import numpy as np

from bridge.acoustic.topology import EXIT
from bridge.acoustic.tying import PhoneTying, Tying
from bridge.graph.network import ARC, JUMP, NONE, Graph, Network, set_arc
from bridge.runtime.jit import (
    add_costs,
    grown,
    hot_kernel,
    intern,
    kernel,
    mix,
    new_index,
    sort_order,
    wide,
)
from lexicons.arrays import Bools, Floats, Ints, Records, distinct_rows, offsets_of, ranges

_COST_STEPS = 65536.0  # costs are rounded, so that equal futures are not told apart by rounding noise


class Shapes(NamedTuple):
    """The topologies as arrays. All but the last two are indexed by the trees' roots."""

    targets: Ints  # [roots, moves]
    move_counts: Ints
    entry_costs: Floats
    first_root: Ints  # by base phone, and their total
    has_cycles: Bools

    @classmethod
    def of(cls, tying: Tying) -> "Shapes":
        topologies = tying.topologies.values()
        first_root = offsets_of([topology.states for topology in topologies])
        entry_costs = np.full(first_root[-1], np.inf)
        for first, topology in zip(first_root, topologies, strict=False):
            for state, probability in topology.entries:
                entry_costs[first + state] = -np.log(probability)
        targets, probabilities = tying.moves
        cycles = np.array([topology.has_cycles for topology in topologies])
        return cls(targets, (probabilities > 0).sum(axis=1), entry_costs, first_root, cycles)


class _Units(NamedTuple):
    """Units in order of phone and then of tied states, so that those with a common prefix are adjacent."""

    of_window: Ints
    phone: Ints
    base: Ints
    tied: Ints  # [units, states]: numbers of tied states
    column: Ints  # of each tied state
    duration: Ints  # its leaf in the duration tree


def expand_states(network: Network, windows: Ints, phones: PhoneTying, shapes: Shapes) -> Graph:
    centres = windows[:, phones.tying.left]
    counts = phones.states[centres]
    rows, states = np.repeat(np.arange(len(windows)), counts), ranges(np.zeros_like(counts), counts)
    tied_states, tied = distinct_rows(phones.leaves(windows[rows], states))
    columns, column = distinct_rows(tied_states[:, :-1])
    table = np.zeros((len(windows), 1 + phones.states.max()), np.int64)
    table[:, 0], table[rows, 1 + states] = centres, tied
    table, of_window = distinct_rows(table)
    phone = table[:, 0].copy()
    units = _Units(
        of_window, phone, phones.bases[phone], table[:, 1:].copy(), column, tied_states[:, -1].copy()
    )
    offsets, arcs, node_columns, nodes = _expand(network, units, shapes)
    return Graph(offsets, arcs, node_columns, columns, nodes[network.starts], int(nodes[network.end]))


@kernel
def _word_ends_first(network: Network, boundary: Bools) -> Ints:
    """The states, each after all that follow it within its word."""
    order, count = np.empty(len(boundary), np.int64), 0
    seen, next_arc = boundary.copy(), network.offsets.copy()
    stack = [state for state in range(len(boundary)) if boundary[state]]
    while stack:
        state = stack[-1]
        if next_arc[state] == network.offsets[state + 1]:
            order[count] = stack.pop()
            count += 1
            continue
        following = wide(network.arcs[next_arc[state]]["dst"])
        next_arc[state] += 1
        if not seen[following]:
            seen[following] = True
            stack.append(following)
    return order


@hot_kernel
def _fingerprint(column: int, arcs: Records, node: int) -> int:
    key = mix(0, column)
    for arc in arcs:
        key = mix(mix(key, wide(arc["dst"] if arc["dst"] != node else 1 << 40)), wide(arc["label"]))
        key = mix(mix(key, wide(arc["word"])), wide(arc["phone"]))
        for cost in (arc["cost"], arc["lm"], arc["pronunciation"]):
            key = mix(key, wide(np.rint(cost * _COST_STEPS)))
    return key


@kernel
def _expand(network: Network, units: _Units, shapes: Shapes) -> tuple[Ints, Records, Ints, Ints]:
    """Until the null nodes are numbered at the end, an arc to the one for state s leads to `~s`."""
    size, most_moves = len(network.offsets) - 1, shapes.targets.shape[1]
    boundary = np.zeros(size, np.bool_)
    for start in network.starts:
        boundary[start] = True
    boundary[network.end] = True
    for arc in network.arcs:
        boundary[arc["dst"]] |= arc["word"] != NONE
    offsets, columns, node_count, node_index = np.zeros(1, np.int64), np.empty(0, np.int64), 0, new_index()
    arcs, count = np.empty(0, ARC), 0
    # The arcs into the first HMM states after each state of the network.
    entries, entry_count, entry_bounds = np.empty(0, ARC), 0, np.zeros((size, 2), np.int64)

    for state in _word_ends_first(network, boundary):
        leaving = network.arcs[network.offsets[state] : network.offsets[state + 1]]
        unit = np.empty(len(leaving), np.int64)
        for n in range(len(leaving)):
            unit[n] = JUMP if leaving[n]["label"] == JUMP else units.of_window[leaving[n]["label"]]
        order = sort_order(unit)
        # By arc and HMM state: its node, and the cost charged on the way to that node.
        nodes = np.empty((len(leaving), units.tied.shape[1]), np.int64)
        charged = np.empty(nodes.shape)
        entry_bounds[state, 0], family = entry_count, 0
        while family < len(leaving) and unit[order[family]] == JUMP:
            arc, family = leaving[order[family]], family + 1
            first, stop = entry_bounds[arc["dst"], 0], entry_bounds[arc["dst"], 1]
            entries = grown(entries, entry_count + stop - first)
            entry_count += _leave(entries[entry_count:], arc, entries[first:stop], NONE, 0.0)
        while family < len(leaving):
            # A family may share nodes: the units of one phone, or just one unit if its topology has cycles.
            head, family_stop = unit[order[family]], family + 1
            base = units.base[head]
            root, cycles = shapes.first_root[base], shapes.has_cycles[base]
            length = shapes.first_root[base + 1] - root
            while family_stop < len(leaving):
                other = unit[order[family_stop]]
                if units.phone[other] != units.phone[head] or (cycles and other != head):
                    break
                family_stop += 1

            for k in range(length - 1, -1, -1):
                first = family
                while first < family_stop:
                    tied, stop, total = units.tied[unit[order[first]]], first, np.inf
                    while stop < family_stop and _agree(tied, units.tied[unit[order[stop]]], k):
                        total = add_costs(total, np.float64(leaving[order[stop]]["cost"]))
                        stop += 1
                    node = node_count
                    for move in range(shapes.move_counts[root + k]):
                        target, label = (
                            shapes.targets[root + k, move],
                            units.duration[tied[k]] * most_moves + move,
                        )
                        if target != EXIT and target <= k:  # a family with cycles is numbered in sequence
                            arcs = grown(arcs, count + 1)
                            set_arc(arcs[count], node + k - target, label, NONE, NONE, 0.0, 0.0, 0.0)
                            count += 1
                            continue
                        for n in range(first, stop):
                            arc = leaving[order[n]]
                            if target == EXIT:
                                onward = entries[entry_bounds[arc["dst"], 0] : entry_bounds[arc["dst"], 1]]
                                arcs = grown(arcs, count + 1 + len(onward))
                                count += _leave(arcs[count:], arc, onward, label, total)
                            elif n == first or not _agree(
                                units.tied[unit[order[n]]], units.tied[unit[order[n - 1]]], target
                            ):
                                arcs = grown(arcs, count + 1)
                                cost = charged[n, target] - total
                                set_arc(arcs[count], nodes[n, target], label, NONE, NONE, cost, 0.0, 0.0)
                                count += 1
                    if not cycles:
                        key = _fingerprint(units.column[tied[k]], arcs[offsets[node] : count], node)
                        node = intern(node_index, key, node)
                    if node == node_count:
                        offsets, columns = grown(offsets, node + 2), grown(columns, node + 1)
                        offsets[node + 1], columns[node] = count, units.column[tied[k]]
                        node_count += 1
                    count = offsets[node_count]  # which drops the arcs of a node that was merged
                    for n in range(first, stop):
                        nodes[n, k], charged[n, k] = node, total
                    cost = shapes.entry_costs[root + k]
                    if cost < np.inf:
                        entries = grown(entries, entry_count + 1)
                        set_arc(
                            entries[entry_count], node, NONE, NONE, units.phone[head], total + cost, 0.0, cost
                        )
                        entry_count += 1
                    first = stop
            family = family_stop
        entry_bounds[state, 1] = entry_count

    null_nodes = np.full(size, NONE)
    for state in range(size):
        if boundary[state]:
            onward = entries[entry_bounds[state, 0] : entry_bounds[state, 1]]
            arcs = grown(arcs, count + len(onward))
            for arc in onward:
                arcs[count] = arc
                count += 1
            offsets, columns = grown(offsets, node_count + 2), grown(columns, node_count + 1)
            offsets[node_count + 1], columns[node_count], null_nodes[state] = count, NONE, node_count
            node_count += 1
    for arc in arcs[:count]:
        if arc["dst"] < 0:
            arc["dst"] = null_nodes[~arc["dst"]]
    return offsets[: node_count + 1], arcs[:count], columns[:node_count].astype(np.int32), null_nodes


@hot_kernel
def _agree(a: Ints, b: Ints, last: int) -> bool:
    """Whether two units are tied alike in all states up to `last`."""
    for k in range(last + 1):  # noqa: SIM110 (Numba has no generator expressions)
        if a[k] != b[k]:
            return False
    return True


@hot_kernel
def _leave(arcs: Records, arc: Records, onward: Records, label: int, charged: float) -> int:
    """Write the arcs that leave a unit: to the null node after a word, or straight into the next units."""
    cost, lm, variant = arc["cost"] - charged, np.float64(arc["lm"]), np.float64(arc["pronunciation"])
    if arc["word"] != NONE:
        set_arc(arcs[0], ~wide(arc["dst"]), label, wide(arc["word"]), NONE, cost, lm, variant)
        return 1
    for n, entry in enumerate(onward):
        arcs[n] = entry
        arcs[n]["label"], arcs[n]["cost"] = label, entry["cost"] + cost
        arcs[n]["lm"], arcs[n]["pronunciation"] = entry["lm"] + lm, entry["pronunciation"] + variant
    return len(onward)
