"""Which parameters each state of each phone in context uses."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bridge.acoustic.coupling import Coupling
from bridge.acoustic.topology import Topology
from bridge.acoustic.tree import Tree, answers
from lexicons import SILENCE, Phone
from lexicons.arrays import Bools, Floats, Ints, distinct_rows, offsets_of
from lexicons.schemes.scopes import ends_scope


@dataclass(frozen=True, eq=False)
class Tying:
    topologies: dict[str, Topology]  # by base phone; their states, in order, are the trees' roots
    left: int  # phones of context
    right: int
    streams: tuple[Tree, ...]
    durations: Tree  # ties the transition probabilities, and any explicit durations
    coupling: Coupling | None = None  # without one, the streams move in step

    @classmethod
    def monophone(cls, topologies: dict[str, Topology], streams: int) -> "Tying":
        tree = Tree.unsplit(sum(topology.states for topology in topologies.values()))
        return cls(topologies, 0, 0, (tree,) * streams, tree)

    @property
    def trees(self) -> tuple[Tree, ...]:
        return (*self.streams, self.durations)

    @cached_property
    def root_bases(self) -> list[str]:
        return [base for base, topology in self.topologies.items() for _ in range(topology.states)]

    @cached_property
    def root_states(self) -> Ints:
        return np.concatenate([np.arange(topology.states) for topology in self.topologies.values()])

    @cached_property
    def silent_roots(self) -> Bools:
        return np.array([base == SILENCE.base for base in self.root_bases])

    @cached_property
    def moves(self) -> tuple[Ints, Floats]:
        """Of shape [roots, most moves]: each move's target, and its initial probability or zero."""
        states = [moves for topology in self.topologies.values() for moves in topology.moves]
        table = np.zeros((len(states), max(map(len, states)), 2))
        for root, moves in enumerate(states):
            table[root, : len(moves)] = moves
        return table[..., 0].astype(np.int64), table[..., 1].copy()

    @cached_property
    def self_loops(self) -> Bools:
        """Which of `moves` stay in their state."""
        stays: Bools = self.moves[0] == self.root_states[:, None]
        return stays

    def initial_transitions(self) -> Floats:
        """Log probabilities of shape [duration leaves, most moves]."""
        with np.errstate(divide="ignore"):
            return np.log(self.moves[1][self.durations.leaf_roots])


class PhoneTying:
    """A tying applied to a numbered list of phones, of which the first is silence."""

    def __init__(self, tying: Tying, phones: Sequence[Phone]) -> None:
        self.tying = tying
        numbers = {base: number for number, base in enumerate(tying.topologies)}
        first_roots = offsets_of([topology.states for topology in tying.topologies.values()])
        self.bases = np.array([numbers[phone.base] for phone in phones])
        self.first_root = first_roots[self.bases]
        self.states = np.diff(first_roots)[self.bases]
        self.ends_scope = np.array([ends_scope(phone) for phone in phones])
        self._answers = [answers(tree.questions, phones) for tree in tying.trees]

    def leaves(self, windows: Ints, states: Ints) -> Ints:
        """For the given state of each window's central phone, a leaf of every tree."""
        roots = self.first_root[windows[:, self.tying.left]] + states
        trees = zip(self.tying.trees, self._answers, strict=True)
        return np.stack([tree.look_up(roots, windows, answered) for tree, answered in trees], axis=1)

    def context_classes(self, side: int) -> Ints:
        """Of shape [distance - 1, phones], to the left (-1) or right (1): the first phone that no tree
        tells from this one, at that distance or any greater."""
        width = self.tying.left if side < 0 else self.tying.right
        distances = [(tree.splits[:, 0] - self.tying.left) * side for tree in self.tying.trees]
        classes = [self._classes([far > distance for far in distances]) for distance in range(width)]
        return np.array(classes, np.int64).reshape(width, len(self.bases))

    def farthest_classes(self) -> tuple[Ints, Ints]:
        """The same for the rightmost phone of the window, as each central phone alone sees it.

        Returns the distinct rows of classes, and each central phone's row.
        """
        asked = [
            self._reaching(tree, answered)
            & (tree.splits[:, 0] == self.tying.left + self.tying.right)[:, None]
            for tree, answered in zip(self.tying.trees, self._answers, strict=True)
        ]
        return distinct_rows(
            np.array(
                [self._classes([splits[:, phone] for splits in asked]) for phone in range(len(self.bases))]
            )
        )

    def _classes(self, chosen: list[Bools]) -> Ints:
        """For each phone, the first that answers alike at the chosen splits of each tree."""
        asked = [np.zeros((1, len(self.bases)), bool)]
        for tree, answered, splits in zip(self.tying.trees, self._answers, chosen, strict=True):
            asked.append(answered[tree.splits[splits, 1]])
        _, members = distinct_rows(np.packbits(np.concatenate(asked), axis=0).T)
        classes: Ints = np.unique(members, return_index=True)[1][members]
        return classes

    def _reaching(self, tree: Tree, answered: Bools) -> Bools:
        """Of shape [splits, phones]: whether a window with that central phone can come to the split."""
        roots = tree.split_roots[:, None]
        reaching: Bools = (self.first_root <= roots) & (roots < self.first_root + self.states)
        for split, (position, question, *children) in enumerate(tree.splits.tolist()):
            for answer, child in enumerate(children):
                if child >= 0:
                    reaching[child] = reaching[split] & (
                        (answered[question] == answer) | (position != self.tying.left)
                    )
        return reaching
