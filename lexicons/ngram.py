"""Back-off n-gram models, and G: their FST."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from lexicons.arpa import Ngrams, read_arpa
from lexicons.errors import InputError
from lexicons.fst import ARC, BACKOFF, EPSILON, Fst
from lexicons.lexicon import SENTENCE_MARKS
from lexicons.text import AnyPath


class NgramModel:
    def __init__(self, vocabulary: Sequence[str], orders: Sequence[Ngrams]) -> None:
        self.vocabulary = [w.lower() if w.lower() in SENTENCE_MARKS else w for w in vocabulary]
        if "</s>" not in self.vocabulary:
            raise InputError("the language model has no </s>, so no sentence can end")
        # Each order is sorted by (number of the history in the order below, last word).
        self.orders: list[Ngrams] = []
        self._keys: list[NDArray[np.int64]] = []
        for ngrams in orders:
            history = self._find(ngrams.words[:, :-1])
            self._refuse(ngrams.words[history < 0], "is listed without its history")
            keys = history * len(vocabulary) + ngrams.words[:, -1]
            by_key = np.argsort(keys, kind="stable")
            self._refuse(ngrams.words[by_key[1:][np.diff(keys[by_key]) == 0]], "is listed twice")
            self.orders.append(Ngrams(ngrams.words[by_key], ngrams.cost[by_key], ngrams.backoff[by_key]))
            self._keys.append(keys[by_key])

    @classmethod
    def read(cls, path: AnyPath) -> "NgramModel":
        """An ARPA file, plain or gzipped."""
        contents = read_arpa(path)
        try:
            return cls(*contents)
        except InputError as error:
            raise InputError.at(path, None, str(error)) from None

    @classmethod
    def flat(cls, words: Iterable[str]) -> "NgramModel":
        """Any string of these words, each as likely as the next."""
        vocabulary = list(dict.fromkeys([*words, "</s>"]))
        size = len(vocabulary)
        ids = np.arange(size, dtype=np.int32)[:, None]
        return cls(vocabulary, [Ngrams(ids, np.full(size, np.log(size)), np.zeros(size))])

    def to_fst(self, symbols: Sequence[str] | None = None, *, disambiguate: bool = False) -> Fst:
        """G, over `symbols` if given (L's output symbols; other words are left out).

        Back-off arcs are epsilons; with `disambiguate` they read `#0`.
        """
        if symbols is None:
            symbols = [EPSILON, *(word for word in self.vocabulary if word not in SENTENCE_MARKS), BACKOFF]
        ids = {word: label for label, word in enumerate(symbols) if word not in SENTENCE_MARKS}
        labels = np.array([ids.get(word, -1) for word in self.vocabulary])
        states, count = self._history_states()
        final = np.full(count, np.inf, np.float32)
        parts = []

        def add(
            src: NDArray[np.int64], words: NDArray[np.int32], cost: NDArray[np.float64]
        ) -> NDArray[np.void]:
            arcs = np.zeros(len(src), ARC)
            arcs["dst"], skipped = self._next_states(words, states)
            arcs["src"], arcs["cost"] = src, cost + skipped
            parts.append(arcs)
            return arcs

        start = [self.vocabulary.index("<s>")] if "<s>" in self.vocabulary else []
        add(np.zeros(1, np.int64), np.array([start], np.int32), np.zeros(1))
        for order, (words, cost, backoff) in enumerate(self.orders, 1):
            src = states[order - 1][self._keys[order - 1] // len(self.vocabulary)]
            arcs = add(src, words, cost)
            arcs["ilabel"] = arcs["olabel"] = labels[words[:, -1]]
            ends = words[:, -1] == self.vocabulary.index("</s>")
            final[src[ends]] = cost[ends]
            own = states[order] >= 0
            add(states[order][own], words[own, 1:], backoff[own])["ilabel"] = (
                ids[BACKOFF] if disambiguate else 0
            )
        arcs = np.concatenate(parts)
        return Fst(arcs[(arcs["ilabel"] >= 0) & np.isfinite(arcs["cost"])], final, symbols, symbols)

    def _find(self, words: NDArray[np.int32]) -> NDArray[np.int64]:
        """The number of each row among the n-grams of its order, or -1."""
        found = np.zeros(len(words), np.int64)
        for keys, column in zip(self._keys, words.T, strict=False):
            wanted = found * len(self.vocabulary) + column
            at = np.searchsorted(keys, wanted)
            found = np.where((found >= 0) & (np.append(keys, -1)[at] == wanted), at, -1)
        return found

    def _history_states(self) -> tuple[list[NDArray[np.int64]], int]:
        """From order 0 up, the state of each n-gram that a longer one extends (else -1); and their count."""
        states, count = [np.ones(1, np.int64)], 2  # state 0 is the start, 1 the empty history
        for order, keys in enumerate(self._keys, 1):
            state = np.full(len(keys), -1)
            if order < len(self._keys):
                extended = np.unique(self._keys[order] // len(self.vocabulary))
                state[extended] = count + np.arange(len(extended))
                count += len(extended)
            states.append(state)
        return states, count

    def _next_states(
        self, words: NDArray[np.int32], states: list[NDArray[np.int64]]
    ) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """The state of each row's longest suffix that has one, and the cost of backing off to it."""
        state, cost = np.full(len(words), -1), np.zeros(len(words))
        for order in range(min(words.shape[1], len(self.orders) - 1), 0, -1):
            found = self._find(words[:, -order:])
            rows = np.flatnonzero((state < 0) & (found >= 0))
            state[rows] = states[order][found[rows]]
            rows = rows[state[rows] < 0]
            cost[rows] += self.orders[order - 1].backoff[found[rows]]
        return np.where(state < 0, states[0][0], state), cost

    def _refuse(self, faulty: NDArray[np.int32], problem: str) -> None:
        if len(faulty):
            raise InputError(f"the n-gram {' '.join(self.vocabulary[w] for w in faulty[0])!r} {problem}")
