"""The arcs that every level of graph compilation shares, and the finished graph."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bridge.runtime.jit import kernel
from lexicons import InputError
from lexicons.arrays import Ints, Records, offsets_of, ranges

NONE = -1
JUMP = -2  # labels an epsilon inside a word, which is kept until states are expanded
PAUSE = 0  # the word mark of optional silence; entry n of the lexicon has mark n + 1

ARC = np.dtype(
    [
        ("dst", "i4"),
        ("label", "i4"),  # by level: a phone, a unit or a transition; NONE for epsilon
        ("word", "i4"),  # marks the end of a word
        ("phone", "i4"),  # marks the start of a phone
        ("cost", "f4"),  # the two costs below, moved as early as possible so that pruning sees them
        ("lm", "f4"),
        ("pronunciation", "f4"),  # of the variant, and of pausing or not
    ]
)


class Network(NamedTuple):
    """A graph of phones or of units. State s has arcs `offsets[s]` to `offsets[s + 1]`."""

    offsets: Ints
    arcs: Records
    starts: Ints  # one for each grammar that it holds
    end: int

    @classmethod
    def from_parts(cls, parts: list[tuple[Ints, Records]], states: int, starts: Ints, end: int) -> "Network":
        """From arcs and their sources. Those of one state keep their order."""
        offsets = offsets_of(np.bincount(np.concatenate([sources for sources, _ in parts]), minlength=states))
        ordered, free = np.empty(offsets[-1], ARC), offsets.copy()
        for sources, arcs in parts:
            _place(sources.astype(np.int32, copy=False), arcs, free, ordered)
        return cls(offsets, ordered, starts, end)


@dataclass(frozen=True, eq=False)
class Graph:
    """A graph of HMM states. Entering a node uses up a frame and scores its column, unless that is NONE.

    A path runs from a start to `end`, which are null nodes. In a compiled graph the null nodes are
    exactly the boundaries between words.
    """

    offsets: Ints
    arcs: Records
    node_columns: Ints
    columns: Ints  # [columns, streams]: each distinct tuple of leaves
    starts: Ints
    end: int
    # Where chains are out of step, each arc's place in the table of their coupling, or NONE.
    events: Ints = field(default_factory=lambda: np.zeros(0, np.int32))

    def __len__(self) -> int:
        return len(self.node_columns)

    def arrays(self) -> dict[str, Records]:
        return {name: np.asarray(getattr(self, name)) for name in self.__dataclass_fields__}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> "Graph":
        fields: dict[str, Any] = arrays | {"end": int(arrays["end"])}
        return cls(**fields)

    def arcs_from(self, nodes: Ints) -> tuple[Ints, Ints]:
        """The arcs that leave these nodes, and how many leave each."""
        counts = self.offsets[nodes + 1] - self.offsets[nodes]
        return ranges(self.offsets[nodes], counts), counts

    def fewest_frames(self, start: int) -> Ints:
        """For each node, the frames on the shortest way to it from a start; NONE if there is no way."""
        return _fewest_frames(self.offsets, self.arcs, self.node_columns, int(self.starts[start]))

    def longest_null_run(self) -> int:
        """The most null nodes that a path can pass without using a frame."""
        nodes, run = np.flatnonzero(self.node_columns == NONE), 0
        while len(nodes):
            following = np.unique(self.arcs["dst"][self.arcs_from(nodes)[0]])
            following = following[self.node_columns[following] == NONE]
            if len(following) == len(nodes):
                raise InputError("the graph has a cycle of null nodes")
            nodes, run = following, run + 1
        return run

    @cached_property
    def open_ended(self) -> "Graph":
        """This graph, except that a path may stop in any state. The unfinished word counts as a pause."""
        emitting = self.node_columns != NONE
        stop = np.array((self.end, NONE, PAUSE, NONE, 0, 0, 0), ARC)
        arcs = np.insert(self.arcs, self.offsets[1:][emitting], stop)
        offsets = self.offsets + offsets_of(emitting.astype(np.int64))
        events = np.insert(self.events, self.offsets[1:][emitting], NONE) if len(self.events) else self.events
        return replace(self, offsets=offsets, arcs=arcs, events=events)


@kernel
def set_arc(
    arc: Any, dst: int, label: int, word: int, phone: int, cost: float, lm: float, pronunciation: float
) -> None:
    arc["dst"], arc["label"], arc["word"], arc["phone"] = dst, label, word, phone
    arc["cost"], arc["lm"], arc["pronunciation"] = cost, lm, pronunciation


@kernel
def _place(sources: Ints, arcs: Records, free: Ints, ordered: Records) -> None:
    for n, source in enumerate(sources):
        ordered[free[source]] = arcs[n]
        free[source] += 1


@kernel
def _fewest_frames(offsets: Ints, arcs: Records, node_columns: Ints, start: int) -> Ints:
    # Breadth first. Null nodes cost nothing, so they join the front of the queue.
    frames = np.full(len(node_columns), NONE)
    queue = np.empty(2 * len(node_columns) + 1, np.int64)
    head = len(node_columns)
    queue[head], frames[start], tail = start, 0, head + 1
    while head < tail:
        node = queue[head]
        head += 1
        for arc in arcs[offsets[node] : offsets[node + 1]]:
            if frames[arc["dst"]] != NONE:
                continue
            if node_columns[arc["dst"]] == NONE:
                head -= 1
                queue[head], frames[arc["dst"]] = arc["dst"], frames[node]
            else:
                queue[tail], frames[arc["dst"]] = arc["dst"], frames[node] + 1
                tail += 1
    return frames
