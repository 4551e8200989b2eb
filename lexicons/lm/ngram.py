"""Back-off n-gram models, and G: their FST."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lexicons.arrays import Floats, Ints, ranges
from lexicons.errors import InputError
from lexicons.fst import ARC, EPSILON, Fst
from lexicons.lm.arpa import Ngrams, parse_arpa, write_arpa
from lexicons.lm.texts import Sentences, TextLike, merge_composites, read_sentences
from lexicons.lookup import SENTENCE_MARKS, UNKNOWN
from lexicons.text import AnyPath, read_text

MOST_BIGRAMS = 1_000_000  # when a model of another kind is written as a back-off model
_TINY = 1e-30


def divergence(probability: Floats, fallback: Floats) -> Floats:
    """What it costs, on average, to use the fallback for an event. Pruning keeps the costliest."""
    return probability * np.log(probability / fallback) - probability + fallback


class Perplexity(NamedTuple):
    """Unknown words are counted, but left out of the perplexity. Each sentence's end is a word."""

    perplexity: float
    words: int
    unknown: int

    @classmethod
    def of(cls, costs: Floats, sentences: Sentences) -> "Perplexity":
        """From the cost of each token and sentence end; NaN for an unknown one."""
        words, unknown = sum(map(len, sentences)) + len(sentences), int(np.isnan(costs).sum())
        return cls(float(np.exp(np.nansum(costs) / (words - unknown))), words, unknown)


def windows(sentences: Sentences, ids: Mapping[str, int], order: int, unknown: int = -1) -> Ints:
    """For each word and sentence end, the ids of the `order` tokens that end there; -1 before `<s>`."""
    lengths = np.array([len(words) + 2 for words in sentences], np.int64)
    places = ranges(np.zeros_like(lengths), lengths)
    tokens, inner = np.where(places, ids["</s>"], ids.get("<s>", -1)).astype(np.int32), places > 0
    inner[lengths.cumsum() - 1] = False
    tokens[inner] = np.fromiter(map(ids.get, chain.from_iterable(sentences), repeat(unknown)), np.int32)
    at = np.flatnonzero(places)
    columns = [np.where(places[at] >= back, tokens.take(at - back, mode="clip"), -1) for back in range(order)]
    return np.column_stack(columns[::-1])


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
        return cls.parse(path, read_text(path))

    @classmethod
    def parse(cls, path: AnyPath, text: str) -> "NgramModel":
        contents = parse_arpa(path, text)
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

    @classmethod
    def backed_off(
        cls, vocabulary: Sequence[str], unigram: Floats, pairs: Ints, bigram: Floats
    ) -> "NgramModel":
        """These bigram probabilities, with each history's remainder shared out as `unigram` is."""
        ids = np.arange(len(vocabulary), dtype=np.int32)[:, None]
        with np.errstate(divide="ignore"):
            words = cls(vocabulary, [Ngrams(ids, -np.log(unigram), np.zeros(len(ids)))])
        return words._extended(pairs.astype(np.int32), -np.log(bigram))

    def write(self, path: AnyPath) -> None:
        write_arpa(Path(path), self.vocabulary, self.orders)

    def costs(self, rows: Ints) -> Floats:
        """Of each row's last word after those before it. An id of -1 cuts a history short, or gives NaN."""
        rows = rows.astype(np.int32)
        costs, waiting = np.zeros(len(rows)), np.ones(len(rows), bool)
        for order in range(min(rows.shape[1], len(self.orders)), 0, -1):
            tried = np.flatnonzero(waiting & (rows[:, -order:] >= 0).all(axis=1))
            found = self._find(rows[tried, -order:])
            costs[tried[found >= 0]] += self.orders[order - 1].cost[found[found >= 0]]
            waiting[tried[found >= 0]], tried = False, tried[found < 0]
            if order > 1:
                history = self._find(rows[tried, -order:-1])
                costs[tried[history >= 0]] += self.orders[order - 2].backoff[history[history >= 0]]
        return np.where(waiting, np.nan, costs)

    def perplexity(self, text: TextLike) -> Perplexity:
        """A word that the model lacks is looked for in the other case."""
        ids = {word: n for n, word in enumerate(self.vocabulary)}
        cased = {case(word): word for case in (str.lower, str.upper) for word in ids} | {w: w for w in ids}
        sentences = [[cased.get(word, word) for word in words] for words in read_sentences(text)]
        unknown = ids.get(cased.get(UNKNOWN, ""), -1)
        rows = windows(merge_composites(sentences, ids), ids, len(self.orders), unknown)
        return Perplexity.of(np.where(rows[:, -1] == unknown, np.nan, self.costs(rows)), sentences)

    def pruned(self, most: int) -> "NgramModel":
        """With every word, and at most that many longer n-grams: those that backing off would miss most."""
        size, chance, gains = len(self.vocabulary), np.ones(1), []
        for order, ((words, cost, _), keys) in enumerate(zip(self.orders, self._keys, strict=True)):
            own, history = np.exp(-cost), keys // size
            if order:
                lower = np.exp(-self.orders[order - 1].backoff[history] - self.costs(words[:, 1:]))
                gains.append(chance[history] * divergence(own + _TINY, lower + _TINY))
            elif "<s>" in self.vocabulary:  # sentences begin as often as they end
                own[self.vocabulary.index("<s>")] = own[self.vocabulary.index("</s>")]
            chance = chance[history] * own
        if sum(map(len, gains)) <= most:
            return self
        for order in range(len(gains) - 1, 0, -1):  # an n-gram needs its history
            np.maximum.at(gains[order - 1], self._keys[order + 1] // size, gains[order])
        least = np.partition(np.concatenate(gains), -most - 1)[-most - 1]
        small = NgramModel(self.vocabulary, self.orders[:1])
        for ngrams, gain in zip(self.orders[1:], gains, strict=True):
            if not (kept := gain > least).any():
                break
            small = small._extended(ngrams.words[kept], ngrams.cost[kept])
        return small

    def _extended(self, words: NDArray[np.int32], cost: NDArray[np.float64]) -> "NgramModel":
        """With one order more, and the back-off weights under which each history's words still sum to one."""
        *lower, top = self.orders
        history, costs = self._find(words[:, :-1]), (cost, self.costs(words[:, 1:]))
        left = [np.maximum(1 - np.bincount(history, np.exp(-own), len(top.cost)), 1e-12) for own in costs]
        top = top._replace(backoff=np.log(left[1] / left[0]))
        return NgramModel(self.vocabulary, [*lower, top, Ngrams(words, cost, np.zeros(len(cost)))])

    def to_fst(self, most_cost: float = np.inf) -> Fst:
        """An acceptor of its own words, whose back-off arcs are epsilons. No arc exceeds `most_cost`."""
        symbols = [EPSILON, *(word for word in self.vocabulary if word not in SENTENCE_MARKS)]
        ids = {word: label for label, word in enumerate(symbols) if label}
        labels = np.array([ids.get(word, -1) for word in self.vocabulary])
        states, count = self._history_states()
        final = np.full(count, np.inf, np.float32)
        parts = []

        def add(
            src: NDArray[np.int64], words: NDArray[np.int32], cost: NDArray[np.float64]
        ) -> NDArray[np.void]:
            arcs = np.zeros(len(src), ARC)
            arcs["dst"], skipped = self._next_states(words, states)
            arcs["src"], arcs["cost"] = src, np.minimum(cost + skipped, most_cost)
            parts.append(arcs)
            return arcs

        start = [self.vocabulary.index("<s>")] if "<s>" in self.vocabulary else []
        add(np.zeros(1, np.int64), np.array([start], np.int32), np.zeros(1))
        for order, (words, cost, backoff) in enumerate(self.orders, 1):
            src = states[order - 1][self._keys[order - 1] // len(self.vocabulary)]
            arcs = add(src, words, cost)
            arcs["ilabel"] = arcs["olabel"] = labels[words[:, -1]]
            ends = words[:, -1] == self.vocabulary.index("</s>")
            final[src[ends]] = np.minimum(cost[ends], most_cost)
            own = states[order] >= 0
            add(states[order][own], words[own, 1:], backoff[own])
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
                extended = np.flatnonzero(np.bincount(self._keys[order] // len(self.vocabulary)))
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
