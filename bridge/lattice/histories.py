"""Splitting a lattice's nodes by the state of a back-off automaton."""

from typing import NamedTuple

import numpy as np

from bridge.runtime.failures import UtteranceError
from bridge.runtime.jit import grown, hot_kernel, intern, kernel, mix, new_index, wide, with_room
from lexicons.arrays import Floats, Ints, Records

MOST_ARCS = 20_000_000  # in a lattice whose nodes have been split by history
SILENT, END, MISSING = 0, -1, -2  # labels beside the model's own

_COPY = np.dtype([("arc", "i8"), ("src", "i8"), ("dst", "i8"), ("cost", "f8"), ("state", "i8")])
_SPLIT = np.dtype([("state", "i8"), ("next", "i8"), ("number", "i8")])


class Automaton(NamedTuple):
    """State 0 is the start. A state's arcs are sorted by label, so the one that backs off is first."""

    offsets: Ints
    labels: Ints
    dst: Ints
    costs: Floats
    final: Floats
    missing_cost: float


def split_by_history(model: Automaton, offsets: Ints, dst: Ints, labels: Ints) -> Records:
    """For each `state` in which an `arc` is reached, a copy with its own `src`, `dst` and `cost`."""
    copies = _split(model, offsets, dst, labels, MOST_ARCS)
    if len(copies) > MOST_ARCS:
        raise UtteranceError(f"with this language model it exceeds {MOST_ARCS} arcs; prune it first")
    return copies


@hot_kernel
def step(model: Automaton, state: int, label: int) -> tuple[int, float]:
    """The state after a label, and its cost."""
    cost = 0.0
    while label != SILENT:
        if label == END and model.final[state] < np.inf:
            return state, cost + model.final[state]
        first, stop = model.offsets[state], model.offsets[state + 1]
        low, high = first, stop
        while low < high:
            middle = (low + high) >> 1
            low, high = (middle + 1, high) if model.labels[middle] < label else (low, middle)
        if low < stop and model.labels[low] == label:
            return wide(model.dst[low]), cost + model.costs[low]
        if first == stop or model.labels[first] != SILENT:
            return state, cost + model.missing_cost
        state, cost = wide(model.dst[first]), cost + model.costs[first]
    return state, cost


@kernel
def steps(model: Automaton, states: Ints, labels: Ints) -> tuple[Ints, Floats]:
    following, costs = np.empty(len(states), np.int64), np.empty(len(states))
    for n in range(len(states)):
        following[n], costs[n] = step(model, states[n], labels[n])
    return following, costs


@kernel
def _split(model: Automaton, offsets: Ints, dst: Ints, labels: Ints, most: int) -> Records:
    """A copy of each arc for each state of the model that reaches it. It stops once there are too many."""
    last = len(offsets) - 2
    # The splits of each node form a list. Split 0 is the start.
    splits, made, head, index = np.zeros(1, _SPLIT), 1, np.full(last + 1, -1), new_index()
    splits[0]["next"], head[0] = -1, 0
    copies, count, numbered = np.empty(2 * len(dst), _COPY), 0, 0
    for node in range(last + 1):
        split, fan = head[node], offsets[node + 1] - offsets[node]
        while split >= 0:
            if count > most:
                return copies[:count]
            copies, splits, index = (
                grown(copies, count + fan),
                grown(splits, made + fan),
                with_room(index, fan),
            )
            for arc in range(offsets[node], offsets[node + 1]):
                state, cost = step(model, splits[split]["state"], labels[arc])
                if dst[arc] == last:
                    state, cost = 0, cost + step(model, state, END)[1]
                target = intern(index, mix(0, state * len(offsets) + dst[arc]), made)
                if target == made:
                    splits[made]["state"], splits[made]["next"] = state, head[dst[arc]]
                    head[dst[arc]], made = made, made + 1
                copy, count = copies[count], count + 1
                copy["arc"], copy["src"], copy["dst"], copy["cost"] = arc, numbered, target, cost
                copy["state"] = splits[split]["state"]
            splits[split]["number"], numbered, split = numbered, numbered + 1, splits[split]["next"]
    for copy in copies[:count]:
        copy["dst"] = splits[copy["dst"]]["number"]
    return copies[:count]
