"""Bigrams over words and their prosodic tags: the joint one (H4) and the semi-factored one (H5)."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from importlib.util import find_spec
from itertools import product

import numpy as np

from lexicons.arrays import Floats, Ints, distinct_rows
from lexicons.entries import YES, Word
from lexicons.errors import InputError
from lexicons.lm.kneser_ney import (
    SPECIAL,
    Vocabulary,
    choose_vocabulary,
    divergence,
    interpolated,
    kneser_ney,
)
from lexicons.lm.ngram import MOST_BIGRAMS, NgramModel, Perplexity, windows
from lexicons.lm.texts import PROSODIC_TAGS, Sentences, TextLike, read_labelled
from lexicons.lookup import UNKNOWN

Tagger = Callable[[Sequence[str]], Sequence[str]]

TAGGER_HINT = "parts of speech need their extra: run `pip install '.[tagging]'` in the prosody-bridge folder"
# The eight tags, as sets of marks. Sentence marks and `<unk>` have only the first.
TAGS = [
    {name: YES for name, on in zip(PROSODIC_TAGS, flags, strict=True) if on}
    for flags in product([False, True], repeat=len(PROSODIC_TAGS))
]
# Large, since the plain bigram that it is given to has usually seen the same counts.
_SEMI_BIGRAM_DISCOUNT = 0.95


def prosodic_bigram(text: TextLike, vocabulary: Vocabulary = None) -> NgramModel:
    """H4: every word in all eight tags, backing off to the unigram and then to a uniform distribution."""
    sentences = read_labelled(text)
    plain = list(choose_vocabulary(_plain(sentences), vocabulary))[len(SPECIAL) :]
    return kneser_ney(sentences, 2, [str(Word(word).tagged(**tags)) for word in plain for tags in TAGS])


def english_tagger(words: Sequence[str]) -> list[str]:
    if not find_spec("textblob"):
        raise InputError(TAGGER_HINT)
    from textblob.en import parser

    return [tag for _, tag in parser.find_tags(list(words))]


class SemiFactoredBigram:
    """H5: P(w, p | v, q) = P(p | s(w), s(v), q) P(w | v, q), for words v and w with tags q and p.

    s is a word's commonest part of speech. P(w | v, q) backs off to the plain bigram `base`, which may come
    from far more text than has labels.
    """

    def __init__(
        self,
        text: TextLike,
        vocabulary: Vocabulary = None,
        base: NgramModel | None = None,
        tagger: Tagger = english_tagger,
    ) -> None:
        sentences = read_labelled(text)
        plain = _plain(sentences)
        self.base = base or kneser_ney(plain, 2, vocabulary)
        words = self.base.vocabulary
        if len(self.base.orders) < 2 or "<s>" not in words:
            raise InputError("the base model needs bigrams, and <s>")
        self._ids = {word.lower(): n for n, word in enumerate(words)} | {w: n for n, w in enumerate(words)}
        self._untagged = np.array([word.lower() in SPECIAL for word in words])
        self._parts = _parts_of_speech(words, plain, tagger)
        v, q, w, p = events = self._events(sentences)
        v, q, w, p = events[:, (v >= 0) & (w >= 0)]

        counts = np.zeros((self._parts.max() + 1,) * 2 + (len(TAGS),) * 2)
        np.add.at(counts, (self._parts[w], self._parts[v], q, p), 1)
        by_tag = interpolated(counts.sum(axis=(0, 1)), 1 / len(TAGS))
        self._tags = interpolated(counts, interpolated(counts.sum(axis=1), by_tag)[:, None])
        self._tag_prior = interpolated(counts.sum(axis=(1, 2)), 1 / len(TAGS))

        self._seen, counts = np.unique(self._key(v, q, w), return_counts=True)
        history = self._seen // len(words)
        totals = np.maximum(np.bincount(history, counts, len(words) * len(TAGS)), 1)
        self._kept = (counts - _SEMI_BIGRAM_DISCOUNT) / totals[history]
        self._spare = 1 - np.bincount(history, self._kept, len(totals))

    def probabilities(self, v: Ints, q: Ints, w: Ints, p: Ints) -> Floats:
        """Words are numbered as in `base.vocabulary`, and tags as in `TAGS`."""
        return self._word_probabilities(v, q, w) * self._tag_probabilities(v, q, w, p)

    def perplexity(self, text: TextLike) -> Perplexity:
        """Of words and tags together."""
        sentences = read_labelled(text)
        v, q, w, p = self._events(sentences)
        known = (v >= 0) & (w >= 0) & (w != self._ids.get(UNKNOWN, -1))
        costs = np.full(len(w), np.nan)
        costs[known] = -np.log(self.probabilities(v[known], q[known], w[known], p[known]))
        return Perplexity.of(costs, sentences)

    def to_ngram(self, most: int = MOST_BIGRAMS) -> NgramModel:
        """As a back-off model over tagged words: exact for the `most` useful of the pairs that were seen."""
        words = self.base.vocabulary
        exists = ~self._untagged[:, None] | (np.arange(len(TAGS)) == 0)
        token = np.cumsum(exists).reshape(exists.shape) - 1
        shares = np.where(self._untagged[:, None], exists, self._tag_prior[self._parts])
        unigram = np.exp(-self.base.orders[0].cost)[:, None] * shares
        frequency = unigram.copy()
        frequency[self._ids["<s>"]] = unigram[self._ids["</s>"]]
        seen = np.column_stack([self._seen // len(words) // len(TAGS), self._seen % len(words)])
        v, w = distinct_rows(np.vstack([self.base.orders[1].words, seen]))[0].T

        pairs, bigram, worth = np.zeros((0, 2), np.int64), np.zeros(0), np.zeros(0)
        for q in range(len(TAGS)):
            own = np.flatnonzero(exists[v, q])
            word = self._word_probabilities(v[own], np.full(len(own), q), w[own])
            at, p = np.nonzero((unigram[w[own]] > 0) & (word > 0)[:, None])
            left, right = v[own[at]], w[own[at]]
            joint = word[at] * self._tag_probabilities(left, np.full(len(at), q), right, p)
            pairs = np.vstack([pairs, np.column_stack([token[left, q], token[right, p]])])
            bigram = np.append(bigram, joint)
            worth = np.append(worth, frequency[left, q] * divergence(joint, unigram[right, p]))
            best = np.argsort(-worth, kind="stable")[:most]
            pairs, bigram, worth = pairs[best], bigram[best], worth[best]
        names = [str(Word(words[n]).tagged(**TAGS[tag])) for n, tag in zip(*np.nonzero(exists), strict=True)]
        return NgramModel.backed_off(names, unigram[exists], pairs, bigram)

    def _events(self, sentences: Sentences) -> Ints:
        """The rows v, q, w and p."""
        unknown, tokens = self._ids.get(UNKNOWN, -1), {token for words in sentences for token in words}
        parsed = {token: Word.parse(token) for token in [*tokens, *SPECIAL]}
        words = windows(sentences, {t: self._ids.get(w.plain, unknown) for t, w in parsed.items()}, 2)
        tags = windows(sentences, {t: TAGS.index(dict(w.tags)) for t, w in parsed.items()}, 2)
        tags[self._untagged[words]] = 0
        return np.stack([words[:, 0], tags[:, 0], words[:, 1], tags[:, 1]]).astype(np.int64)

    def _key(self, v: Ints, q: Ints, w: Ints) -> Ints:
        return (v.astype(np.int64) * len(TAGS) + q) * len(self._parts) + w

    def _word_probabilities(self, v: Ints, q: Ints, w: Ints) -> Floats:
        keys = self._key(v, q, w)
        at = np.searchsorted(self._seen, keys).clip(max=len(self._seen) - 1)
        plain = np.exp(-self.base.costs(np.column_stack([v, w])))
        return (
            np.where(self._seen[at] == keys, self._kept[at], 0)
            + self._spare[keys // len(self._parts)] * plain
        )

    def _tag_probabilities(self, v: Ints, q: Ints, w: Ints, p: Ints) -> Floats:
        return np.where(self._untagged[w], p == 0, self._tags[self._parts[w], self._parts[v], q, p])


def _plain(sentences: Sentences) -> list[list[str]]:
    plain = cache(lambda token: Word.parse(token).plain)
    return [list(map(plain, words)) for words in sentences]


def _parts_of_speech(vocabulary: Sequence[str], sentences: Sentences, tagger: Tagger) -> Ints:
    """Each word's commonest in the sentences, or its own out of context. A special token is its own part."""
    seen = defaultdict[str, Counter[str]](Counter)
    for words in sentences:
        for word, part in zip(words, tagger(words), strict=True):
            seen[word][part] += 1

    def part_of(word: str) -> str:
        return (
            word if word in SPECIAL else seen[word].most_common(1)[0][0] if seen[word] else tagger([word])[0]
        )

    return np.unique([part_of(word.lower()) for word in vocabulary], return_inverse=True)[1]
