"""Densities that depend on all three articulators (H8).

A stream has the leaf of its own chain's state. Where another articulator does something else than that
state's phone asks of it, the phone is tagged with what it does, and the tree may ask about that last.
"""

from dataclasses import replace

import numpy as np

from bridge.acoustic.coupling import ARTICULATORS
from bridge.acoustic.tree import Tree, answers
from bridge.acoustic.tying import Tying
from lexicons import Phone
from lexicons.arrays import Ints, distinct_rows
from lexicons.articulators import Gestures
from lexicons.languages.language import Sound


def named_gestures(sound: Sound) -> tuple[str, ...]:
    """In the order of ARTICULATORS."""
    lips, tongue, glottis = Gestures.of(sound)
    posture = [tongue.manner, tongue.place, tongue.height, "tense" * tongue.tense, "rhotic" * tongue.rhotic]
    return "-".join(filter(None, [*posture, tongue.offglide])), lips, glottis


class Configurations:
    """Numbers each way in which the articulators can depart from a phone. Zero is none."""

    def __init__(self, tying: Tying, gestures: dict[str, tuple[str, ...]]) -> None:
        by_root = np.array([gestures[base] for base in tying.root_bases])
        found = [np.unique(column, return_inverse=True) for column in by_root.T]
        self._names = [["", *names.tolist()] for names, _ in found]
        self._values = np.column_stack([values + 1 for _, values in found])

    def of(self, roots: Ints, chain: int) -> Ints:
        """From each chain's root, [rows, chains], as a stream that follows `chain` sees them."""
        values = np.take_along_axis(self._values, roots, axis=0)
        departures = values * (values != self._values[roots[:, chain]])
        return np.ravel_multi_index(tuple(departures.T), [len(names) for names in self._names])

    def phones(self, configurations: Ints) -> list[Phone]:
        """Nameless ones, with the tags that trees ask about."""
        rows = np.transpose(np.unravel_index(configurations, [len(names) for names in self._names]))
        return [
            Phone("", tuple((ARTICULATORS[n], self._names[n][value]) for n, value in enumerate(row) if value))
            for row in rows.tolist()
        ]

    def leaves(self, tree: Tree, leaves: Ints, configurations: Ints) -> Ints:
        """Where those leaves, which are for articulators in step, lead in these configurations."""
        pairs, of_row = distinct_rows(np.column_stack([leaves, configurations]))
        used, phones = np.unique(pairs[:, 1], return_inverse=True)
        windows = np.repeat(phones[:, None], tree.splits[:, 0].max(initial=0) + 1, axis=1)
        below = replace(tree, roots=_first_questions(tree))
        return below.look_up(pairs[:, 0], windows, answers(tree.questions, self.phones(used)))[of_row]


def _first_questions(tree: Tree) -> Ints:
    """For each leaf that says no to every question about articulators, the first of them; else itself."""
    nodes, reached = ~np.arange(tree.leaves), dict[int, int]()
    for split, (_, question, no, _) in reversed(list(enumerate(tree.splits.tolist()))):
        if tree.questions[question].key in ARTICULATORS:
            reached[split] = leaf = ~no if no < 0 else reached[no]
            nodes[leaf] = split
    return nodes


def with_subtrees(tree: Tree, below: Tree, centre: int) -> Tree:
    """`below` has a root for each leaf of the tree, and asks about the phone at the window's centre.

    Where every answer is no, a leaf keeps its number.
    """
    unanswered = np.zeros((len(below.questions), 1), bool)
    kept = below.look_up(np.arange(tree.leaves), np.zeros((tree.leaves, 1), np.int64), unanswered)
    numbers = np.argsort(np.append(kept, np.setdiff1d(np.arange(below.leaves), kept)))

    def moved(nodes: Ints) -> Ints:
        return np.where(nodes < 0, ~numbers.take(~nodes, mode="clip"), nodes + len(tree.splits))

    def joined(nodes: Ints) -> Ints:
        return np.where(nodes < 0, moved(below.roots).take(~nodes, mode="clip"), nodes)

    upper = np.column_stack([tree.splits[:, :2], joined(tree.splits[:, 2:])])
    lower = np.column_stack([below.splits[:, :2] + [centre, len(tree.questions)], moved(below.splits[:, 2:])])
    return Tree((*tree.questions, *below.questions), joined(tree.roots), np.concatenate([upper, lower]))
