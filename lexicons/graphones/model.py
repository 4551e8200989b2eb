"""The stored model, and the search for a word's likeliest phones."""

from collections import defaultdict
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from lexicons.archives import open_archive, save_archive
from lexicons.arrays import Floats, Ints, offsets_of, ranges
from lexicons.graphones.pairing import Graphone

KIND, VERSION = "graphone model", 1
START, END = 0, 1  # the symbols before those of the graphones
STEP = 0.25  # of stored costs, in nats
_BEAM = 32
_STRESS_COST = 5.0  # of having no primary stress, or a further one


class Inventory(msgspec.Struct, frozen=True):
    graphones: list[Graphone]  # sorted
    order: int
    exceptions: dict[str, str] = {}  # words that are looked up, and their phones


class Tree(NamedTuple):
    """The n-grams, by length and then in order. The first is empty, and each one's suffix is there too."""

    children: Ints  # how many extend each
    ranks: Ints  # the place of each one's suffix among its siblings: a small number, unlike its symbol
    costs: Ints
    backoffs: Ints  # of those that have children


def unstressed(phones: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(phone.rstrip("012") for phone in phones)


class GraphoneModel:
    """Words are read from their ends, because suffixes decide stress, and stress decides vowels."""

    def __init__(self, inventory: Inventory, tree: Tree) -> None:
        self.inventory, self.tree = inventory, tree
        self._size = len(inventory.graphones) + 2
        self._spans: dict[str, tuple[int, int]] = {}
        for symbol, (letter, _) in enumerate(inventory.graphones, 2):
            self._spans[letter] = self._spans.get(letter, (symbol,))[0], symbol + 1
        primaries = [sum(phone.endswith("1") for phone in phones) for _, phones in inventory.graphones]
        self._primaries = np.array([0, 0, *primaries])

        count = len(tree.children)
        first_child = 1 + offsets_of(tree.children)
        parents = np.append(0, np.repeat(np.arange(count), tree.children))
        self._suffixes, self._symbols = np.zeros(count, np.int64), np.arange(-1, count - 1)
        start = first_child[1]
        while start < count:
            level = slice(start, start := first_child[start])
            self._suffixes[level] = first_child[self._suffixes[parents[level]]] + tree.ranks[level]
            self._symbols[level] = self._symbols[self._suffixes[level]]
        self._keys = parents * self._size + self._symbols
        self._backoffs = np.zeros(count, np.float32)
        self._backoffs[tree.children > 0] = STEP * tree.backoffs

    @cached_property
    def phone_set(self) -> set[str]:
        listed = " ".join(self.inventory.exceptions.values()).split()
        return set(unstressed(tuple({*listed, *(p for _, own in self.inventory.graphones for p in own)})))

    @classmethod
    def load(cls, path: Path) -> "GraphoneModel":
        with open_archive(path, KIND, VERSION) as (content, arrays):
            return cls(msgspec.convert(content, Inventory), Tree(**arrays))

    def save(self, path: Path) -> None:
        save_archive(path, KIND, VERSION, self.inventory, self.tree._asdict(), compressed=True)

    def phones(self, word: str, whole: bool = True) -> tuple[str, ...]:
        """Empty if it has a letter that the model lacks. Unless `whole`, it is the start of some word."""
        if whole and word in self.inventory.exceptions:
            return tuple(self.inventory.exceptions[word].split())
        if not self._spans.keys() >= set(word):
            return ()
        states, costs = np.array([1 + START if whole else 0]), np.zeros(1)
        stressed, paths = np.zeros(1, np.int64), np.zeros((1, 0), np.int64)
        for letter in reversed(word):
            nodes, steps = self._steps(states, *self._spans[letter])
            primaries = stressed[:, None] + self._primaries[self._symbols[nodes]]
            totals = costs[:, None] + steps + _STRESS_COST * np.maximum(primaries - 1, 0)
            kept = np.unravel_index(np.argsort(totals, axis=None, kind="stable")[:_BEAM], totals.shape)
            states, costs, stressed = nodes[kept], totals[kept], np.minimum(primaries[kept], 1)
            paths = np.column_stack([self._symbols[states], paths[kept[0]]])
        costs = costs + self._steps(states, END, END + 1)[1][:, 0] + whole * _STRESS_COST * (1 - stressed)
        return self._likeliest(paths, costs)

    def _steps(self, states: Ints, start: int, stop: int) -> tuple[Ints, Floats]:
        """For each state and each symbol in a range, the longest n-gram that fits, and its cost."""
        chain = [states]
        for _ in range(self.inventory.order):
            chain.append(self._suffixes[chain[-1]])
        histories = np.array(chain)
        backoffs = self._backoffs[histories]
        skipped = (np.cumsum(backoffs, axis=0) - backoffs).ravel()
        first, last = np.searchsorted(
            self._keys, histories.ravel() * self._size + np.array([[start], [stop]])
        )
        # Every chain ends in a run of empty histories, and the first of them is enough.
        last[len(states) :] = np.where(histories[:-1].ravel() > 0, last[len(states) :], first[len(states) :])
        found, owners = ranges(first, last - first), np.repeat(np.arange(len(first)), last - first)
        cells = owners % len(states) * (stop - start) + self._symbols[found] - start
        longest = np.full((len(states), stop - start), len(found))
        np.minimum.at(longest.reshape(-1), cells, np.arange(len(found)))
        return found[longest], skipped[owners[longest]] + STEP * self.tree.costs[found[longest]]

    def _likeliest(self, paths: Ints, costs: Floats) -> tuple[str, ...]:
        """Paths that differ only in stress, or in how they pair letters with phones, vote together."""
        votes: dict[tuple[str, ...], float] = defaultdict(float)
        best: dict[tuple[str, ...], tuple[str, ...]] = {}
        for cost, path in sorted(zip((costs - costs.min()).tolist(), paths.tolist(), strict=True)):
            if phones := tuple(phone for n in path for phone in self.inventory.graphones[n - 2][1]):
                bare = unstressed(phones)
                votes[bare] += np.exp(-cost)
                best.setdefault(bare, phones)
        return best[max(votes, key=votes.__getitem__)] if votes else ()
