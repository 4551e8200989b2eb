"""From units to HMM states, for any topology.

Units that leave one state share their first HMM states as far as these are tied alike, and nodes
with the same future are merged as they are made. The graph is thus close to minimal, and is never
larger while it is being built.
"""

from typing import IO, NamedTuple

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
    with_room,
)
from lexicons.arrays import Bools, Floats, Ints, Records, distinct_rows, offsets_of, ranges

_COST_STEPS = 65536.0  # costs are rounded, so that equal futures are not told apart by rounding noise
_ARCS_AT_ONCE = 1 << 18
_NODE = np.dtype([("arcs", "i4"), ("column", "i4")])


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


class Expansion(NamedTuple):
    """A graph whose arcs are in a file. There, one to the null node of state s leads to `~s`."""

    offsets: Ints
    node_columns: Ints
    columns: Ints
    null_nodes: Ints  # of each state
    starts: Ints
    end: int

    def graph(self, file: IO[bytes]) -> Graph:
        arcs = np.empty(self.offsets[-1], ARC)
        file.seek(0)
        for first in range(0, len(arcs), _ARCS_AT_ONCE):
            block = arcs[first : first + _ARCS_AT_ONCE]
            block[:] = np.frombuffer(file.read(block.nbytes), ARC)
            to_null = block["dst"] < 0
            block["dst"][to_null] = self.null_nodes[~block["dst"][to_null]]
        return Graph(self.offsets, arcs, self.node_columns, self.columns, self.starts, self.end)


class _Work(NamedTuple):
    """What expansion carries from one block of arcs to the next."""

    done: int  # states
    nodes: int
    node_index: Records  # of the nodes' fingerprints
    entries: Records  # the arcs into the first HMM states after each state of the network
    entry_count: int
    entry_bounds: Ints  # [states, 2]


def expand_states(
    network: Network,
    windows: Ints,
    phones: PhoneTying,
    shapes: Shapes,
    file: IO[bytes],
    marks: Ints | None = None,
) -> Expansion:
    """The arcs go to `file`, so that they and the network need never be in memory together."""
    units, columns = tied_units(windows, phones, marks)
    boundary = np.zeros(len(network.offsets) - 1, bool)
    boundary[network.arcs["dst"][network.arcs["word"] != NONE]] = True
    boundary[network.starts] = boundary[network.end] = True
    order, entries = _word_ends_first(network, boundary), np.empty(2 * len(network.arcs), ARC)
    work, counts, node_columns = (
        _Work(0, 0, new_index(), entries, 0, np.zeros((len(boundary), 2), np.int32)),
        [],
        [],
    )
    while work.done < len(order):
        work, arcs, nodes = _expand(network, order, units, shapes, work)
        file.write(arcs.view(np.uint8).data)
        counts.append(nodes["arcs"].copy())
        node_columns.append(nodes["column"].copy())

    work = work._replace(node_index=new_index())  # frees it
    first, stop = work.entry_bounds[boundary].T
    file.write(work.entries.take(ranges(first, stop - first)).view(np.uint8).data)
    null_nodes = (work.nodes - 1 + np.cumsum(boundary)).astype(np.int32)
    return Expansion(
        offsets_of(np.concatenate([*counts, stop - first])),
        np.concatenate([*node_columns, np.full(len(first), NONE, np.int32)]),
        columns,
        null_nodes,
        null_nodes[network.starts].astype(np.int64),
        int(null_nodes[network.end]),
    )


def tied_units(windows: Ints, phones: PhoneTying, marks: Ints | None) -> tuple[_Units, Ints]:
    """The distinct units among the windows, and the distinct tuples of leaves that they score.

    With `marks`, each of the phones is marked in the graph as that other one.
    """
    centres = windows[:, phones.tying.left]
    counts = phones.states[centres]
    rows, states = np.repeat(np.arange(len(windows)), counts), ranges(np.zeros_like(counts), counts)
    tied_states, tied = distinct_rows(phones.leaves(windows[rows], states))
    columns, column = distinct_rows(tied_states[:, :-1])
    table = np.zeros((len(windows), 2 + phones.states.max()), np.int64)
    table[:, 0], table[:, 1] = centres if marks is None else marks[centres], phones.bases[centres]
    table[rows, 2 + states] = tied
    table, of_window = distinct_rows(table)
    phone, base = table[:, 0].copy(), table[:, 1].copy()
    units = _Units(of_window, phone, base, table[:, 2:].copy(), column, tied_states[:, -1].copy())
    return units, columns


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
def _expand(
    network: Network, states: Ints, units: _Units, shapes: Shapes, work: _Work
) -> tuple[_Work, Records, Records]:
    """Go on through the states until a block of arcs is full. Also returns those arcs, and their nodes."""
    done, node_count, node_index, entries, entry_count, entry_bounds = work
    arcs, count, made = np.empty(_ARCS_AT_ONCE, ARC), 0, np.empty(0, _NODE)
    most_moves = shapes.targets.shape[1]

    while done < len(states) and 2 * count < _ARCS_AT_ONCE:
        state, done = states[done], done + 1
        leaving = network.arcs[network.offsets[state] : network.offsets[state + 1]]
        unit = np.empty(len(leaving), np.int64)
        for n in range(len(leaving)):
            unit[n] = JUMP if leaving[n]["label"] == JUMP else units.of_window[leaving[n]["label"]]
        order, node_index = sort_order(unit), with_room(node_index, len(leaving) * units.tied.shape[1])
        # By arc and HMM state: its node, and the cost charged on the way to that node.
        nodes = np.empty((len(leaving), units.tied.shape[1]), np.int64)
        charged = np.empty(nodes.shape)
        entry_bounds[state, 0], family = entry_count, 0
        while family < len(leaving) and unit[order[family]] == JUMP:
            arc, family = leaving[order[family]], family + 1
            first, stop = wide(entry_bounds[arc["dst"], 0]), wide(entry_bounds[arc["dst"], 1])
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
                    node, begun = node_count, count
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
                        key = _fingerprint(units.column[tied[k]], arcs[begun:count], node)
                        node = intern(node_index, key, node)
                    if node == node_count:
                        at, node_count = node - work.nodes, node_count + 1
                        made = grown(made, at + 1)
                        made[at]["arcs"], made[at]["column"] = count - begun, units.column[tied[k]]
                    else:
                        count = begun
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
    left = _Work(done, node_count, node_index, entries, entry_count, entry_bounds)
    return left, arcs[:count], made[: node_count - work.nodes]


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
