"""The multi-class composite bigram (O2)."""

from collections import Counter
from itertools import pairwise

import numpy as np

from lexicons.arrays import Floats, Ints, ranges
from lexicons.errors import InputError
from lexicons.lm.kneser_ney import (
    END_ID,
    SPECIAL,
    START_ID,
    UNKNOWN_ID,
    Vocabulary,
    choose_vocabulary,
    interpolated,
)
from lexicons.lm.ngram import MOST_BIGRAMS, NgramModel, Perplexity, divergence, windows
from lexicons.lm.texts import JOINER, Sentences, TextLike, merge_composites, read_sentences

MOST_CLASSES = 4000
FEWEST_REPEATS = 20  # of a run of words, for it to become a token
_ROUNDS = 3  # of merging; each can double the length of a token


class ClassBigram:
    """P(w | v) = P(to(w) | from(v)) P(w | to(w)), where frequent runs of words are single tokens."""

    def __init__(
        self, text: TextLike, classes: int = 700, composites: int = 300, vocabulary: Vocabulary = None
    ) -> None:
        from lexicons.lm.exchange import class_pair_counts, cluster

        if not 1 <= classes <= MOST_CLASSES or composites < 0:
            raise InputError(
                f"there can be 1 to {MOST_CLASSES} classes, and no negative number of composites"
            )
        sentences = read_sentences(text)
        words = list(choose_vocabulary(sentences, vocabulary))
        self.vocabulary = words + _composites(sentences, words, composites)
        self._ids = {word: n for n, word in enumerate(self.vocabulary)}
        pairs, size = self._pairs(sentences), len(self.vocabulary)
        classes = min(classes, size)
        self.from_classes, self.to_classes = cluster(pairs, size, classes)

        counts = np.maximum(np.bincount(pairs[:, 1], minlength=size), 0.5) * (np.arange(size) != START_ID)
        self._unigram = counts / counts.sum()
        shares = np.bincount(self.to_classes, self._unigram, classes).astype(float)
        joint = class_pair_counts(self.from_classes[pairs[:, 0]], self.to_classes[pairs[:, 1]], classes)
        self._ratios = interpolated(joint.astype(float), shares) / np.maximum(shares, 1e-300)

    def probabilities(self, v: Ints, w: Ints) -> Floats:
        """Tokens are numbered as in `vocabulary`."""
        return self._ratios[self.from_classes[v], self.to_classes[w]] * self._unigram[w]

    def perplexity(self, text: TextLike) -> Perplexity:
        """Per word, not per token."""
        sentences = read_sentences(text)
        v, w = self._pairs(sentences).T
        return Perplexity.of(np.where(w == UNKNOWN_ID, np.nan, -np.log(self.probabilities(v, w))), sentences)

    def to_ngram(self, most: int = MOST_BIGRAMS) -> NgramModel:
        """As a back-off model that lists the `most` useful pairs of tokens, and is exact if that is all."""
        tokens = np.flatnonzero(self._unigram)
        frequency = self._unigram.copy()
        frequency[START_ID], frequency[END_ID] = frequency[END_ID], 0
        members = [
            np.flatnonzero((self.from_classes == k) & (frequency > 0)) for k in range(len(self._ratios))
        ]
        members = [own for own in members if len(own)]

        def worth(own: Ints) -> Floats:
            return divergence(self.probabilities(own[:1], tokens), self._unigram[tokens])

        # A pair's worth is its first token's frequency times a figure that its whole class shares.
        bars = np.append(0, np.geomspace(1e-14, 1, 1000))
        kept = np.zeros(len(bars), np.int64)
        for own in members:
            ranked, (values, repeats) = (
                np.sort(worth(own).clip(0)),
                np.unique(frequency[own], return_counts=True),
            )
            kept += (len(tokens) - np.searchsorted(ranked, bars[:, None] / values)) @ repeats
        bar, parts = bars[min(int((kept > most).sum()), len(bars) - 1)], []
        for own in members:
            figures = worth(own).clip(0)
            order = np.argsort(-figures, kind="stable")
            counts = np.searchsorted(-figures[order], -bar / frequency[own], side="right")
            parts.append(np.column_stack([np.repeat(own, counts), tokens[order[ranges(0 * counts, counts)]]]))
        pairs = np.concatenate(parts)
        return NgramModel.backed_off(self.vocabulary, self._unigram, pairs, self.probabilities(*pairs.T))

    def _pairs(self, sentences: Sentences) -> Ints:
        return windows(merge_composites(sentences, self.vocabulary), self._ids, 2, UNKNOWN_ID).astype(
            np.int64
        )


def _composites(sentences: Sentences, words: list[str], most: int) -> list[str]:
    chosen, known = list[str](), {word for word in words if JOINER not in word} - set(SPECIAL)
    taken = set(words)
    for done in range(_ROUNDS if most else 0):
        runs = Counter(pair for tokens in merge_composites(sentences, chosen) for pair in pairwise(tokens))
        frequent = (pair for pair, count in runs.most_common() if count >= FEWEST_REPEATS)
        new = dict.fromkeys(JOINER.join(pair) for pair in frequent if known.issuperset(pair))
        chosen += [t for t in new if t not in taken][: (most - len(chosen)) // (_ROUNDS - done)]
        known.update(chosen)
        taken.update(chosen)
    return chosen
