"""Decision trees over windows of tagged phones (H2, H12). They know no phonetics."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lexicons import Phone
from lexicons.arrays import Bools, Ints

BASE = "base"  # asked about as if it were a tag


def value_of(phone: Phone, key: str) -> str:
    """The phone's base symbol or one of its tags, which is empty if it has none.

    Spaces join several keys into one, and likewise their values.
    """
    if " " in key:
        return " ".join(value_of(phone, part) for part in key.split())
    return phone.base if key == BASE else phone.tag(key) or ""


class Question(NamedTuple):
    """Is this tag of the phone one of these values? Being symbolic, it applies to unseen phones too."""

    key: str
    values: tuple[str, ...]


def answers(questions: Sequence[Question], phones: Sequence[Phone]) -> Bools:
    """Of shape [questions, phones]."""
    values = {key: [value_of(phone, key) for phone in phones] for key in {q.key for q in questions}}
    rows = [list(map(frozenset(q.values).__contains__, values[q.key])) for q in questions]
    return np.array(rows, bool).reshape(len(questions), len(phones))


@dataclass(frozen=True, eq=False)
class Tree:
    """A root for each state of each base phone. A node is the number of a split, or `~leaf`."""

    questions: tuple[Question, ...]
    roots: Ints  # [roots]
    splits: Ints  # [splits, 4]: position in the window, question, node if no, node if yes; parents first

    @classmethod
    def unsplit(cls, roots: int) -> "Tree":
        return cls((), ~np.arange(roots), np.zeros((0, 4), np.int64))

    @property
    def leaves(self) -> int:
        return len(self.roots) + len(self.splits)

    @property
    def leaf_roots(self) -> Ints:
        return self._owners[len(self.splits) :][::-1]

    @property
    def split_roots(self) -> Ints:
        return self._owners[: len(self.splits)]

    def look_up(self, roots: Ints, windows: Ints, answered: Bools) -> Ints:
        """The leaf of each root for the window of phones beside it, given the questions' `answers`."""
        nodes = self.roots[roots]
        rows = np.flatnonzero(nodes >= 0)
        while len(rows):
            position, question, no, yes = self.splits[nodes[rows]].T
            nodes[rows] = np.where(answered[question, windows[rows, position]], yes, no)
            rows = rows[nodes[rows] >= 0]
        return ~nodes

    @cached_property
    def _owners(self) -> Ints:
        """The root above each node; `~leaf` indexes it from the end."""
        owners = np.empty(len(self.splits) + self.leaves, np.int64)
        owners[self.roots] = np.arange(len(self.roots))
        for split, (_, _, no, yes) in enumerate(self.splits.tolist()):
            owners[no] = owners[yes] = owners[split]
        return owners
