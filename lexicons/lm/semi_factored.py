"""The semi-factored bigram (H5), which predicts prosodic tags from parts of speech."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from lexicons.archives import Arrays, open_archive, save_archive
from lexicons.arrays import Floats, Ints, distinct_rows
from lexicons.entries import Word
from lexicons.errors import InputError
from lexicons.extras import extra_hint
from lexicons.fst import Fst
from lexicons.lm.arpa import Ngrams
from lexicons.lm.kneser_ney import SPECIAL, Vocabulary, kneser_ney
from lexicons.lm.ngram import MOST_BIGRAMS, NgramModel, Perplexity, divergence, windows
from lexicons.lm.prosodic import TAGS, without_tags
from lexicons.lm.texts import Sentences, TextLike, read_labelled
from lexicons.lookup import UNKNOWN
from lexicons.text import AnyPath

Tagger = Callable[[Sequence[str]], Sequence[str]]

FORMAT_VERSION, SUFFIX = 1, ".npz"
TAGGER_HINT = extra_hint("tagging parts of speech", "tagging")
ENDS_PHRASE = np.array(["final" in tags for tags in TAGS]).astype(np.int64)
_SEMI_BIGRAM_DISCOUNT = 0.95  # large, since the plain bigram that it is given to has seen the same counts
_OWN_PARTS = 100  # the commonest words, each of which is its own part of speech
_PRIOR = 10.0  # examples' worth of a broader estimate in each narrower one
_KIND = "semi-factored model"


class _Tables(NamedTuple):
    parts: Ints  # of each word
    tags: Floats  # P(p | s(w), s(v), q), in that order with p last
    tag_prior: Floats  # P(p | s(w))
    affinity: Floats  # [words, 2]: how likely the word before is to end no phrase, and to end one
    seen: Ints  # the keys of the counted (v, q, w), in order, after one that matches nothing
    kept: Floats  # what each of those keeps of its count

    @classmethod
    def stored(cls, arrays: Arrays, words: int) -> "_Tables":
        prior = arrays.real("tag_prior", None, len(TAGS), least=0)
        seen = arrays.whole("seen", None, least=-1, below=words**2 * len(TAGS))
        if seen[0] != -1 or (np.diff(seen) <= 0).any():
            raise ValueError("its counts are out of order")
        return cls(
            arrays.whole("parts", words, below=len(prior)),
            arrays.real("tags", len(prior), len(prior), len(TAGS), len(TAGS), least=0),
            prior,
            arrays.real("affinity", words, 2, least=0),
            seen.astype(np.int64),
            arrays.real("kept", len(seen), least=0),
        )


def english_tagger(words: Sequence[str]) -> list[str]:
    if not find_spec("textblob"):
        raise InputError(TAGGER_HINT)
    from textblob.en import parser

    return [tag for _, tag in parser.find_tags(list(words))]


class SemiFactoredBigram:
    """H5: P(w, p | v, q) = P(p | s(w), s(v), q) P(w | v, q), for words v and w with tags q and p.

    s is a word's commonest part of speech. P(w | v, q) backs off to a plain bigram, tilted toward the words
    that begin phrases if q ends one, and away from them if not. A `base` from more text than has labels is
    trusted for the words, and the labelled text then says only how tags bear on them.
    """

    def __init__(
        self,
        text: TextLike,
        vocabulary: Vocabulary = None,
        base: NgramModel | None = None,
        tagger: Tagger = english_tagger,
    ) -> None:
        sentences = read_labelled(text)
        plain = without_tags(sentences)
        self._set_base(base or kneser_ney(plain, 2, vocabulary))
        parts, size = _parts_of_speech(self.vocabulary, plain, tagger), len(self.vocabulary)
        v, q, w, p = events = self._events(sentences)
        v, q, w, p = events[:, (v >= 0) & (w >= 0)]

        counts = np.zeros((parts.max() + 1,) * 2 + (len(TAGS),) * 2)
        np.add.at(counts, (parts[w], parts[v], q, p), 1)
        by_part = _smoothed(counts.sum(axis=1), _smoothed(counts.sum(axis=(0, 1)), 1 / len(TAGS)))
        tags, prior = _smoothed(counts, by_part[:, None]), _smoothed(counts.sum(axis=(1, 2)), 1 / len(TAGS))

        by_word, by_part = np.zeros((size, 2)), np.zeros((len(counts), 2))
        within = ~self._untagged[v]
        np.add.at(by_word, (w[within], ENDS_PHRASE[q[within]]), 1)
        np.add.at(by_part, parts, by_word)
        affinity = _smoothed(by_word, _smoothed(by_part, _smoothed(by_part.sum(axis=0), 0.5))[parts])

        seen, counts = np.unique(self._key(v, q, w)[: len(v) * (base is None)], return_counts=True)
        kept = (counts - _SEMI_BIGRAM_DISCOUNT) / np.bincount(seen // size, counts)[seen // size]
        self._set_tables(_Tables(parts, tags, prior, affinity, np.append(-1, seen), np.append(0, kept)))

    def _set_base(self, base: NgramModel) -> None:
        self.base = base if len(base.orders) <= 2 else NgramModel(base.vocabulary, base.orders[:2])
        self.vocabulary = base.vocabulary
        if len(base.orders) < 2 or "<s>" not in base.vocabulary:
            raise InputError("the base model needs bigrams, and <s>")
        words = list(enumerate(base.vocabulary))
        self._ids = {word.lower(): n for n, word in words} | {word: n for n, word in words}
        self._untagged = np.array([word.lower() in SPECIAL for _, word in words])

    def _set_tables(self, tables: _Tables) -> None:
        (unigrams, bigrams), size = self.base.orders, len(self.vocabulary)
        self._tables = tables
        self._spare = 1 - np.bincount(tables.seen[1:] // size, tables.kept[1:], size * len(TAGS))
        # What the tilted bigram sums to after each word, relative to what the plain one does.
        (v, w), unigram, backoff = bigrams.words.T, np.exp(-unigrams.cost), np.exp(-unigrams.backoff)
        surplus = np.exp(-bigrams.cost) - backoff[v] * unigram[w]
        plain, *tilted = (
            np.bincount(v, surplus * tilt[w], size) + backoff * (unigram @ tilt)
            for tilt in (np.ones(size), *tables.affinity.T)
        )
        self._tilted_sums = np.column_stack(tilted) / plain[:, None]

    def save(self, path: AnyPath) -> None:
        orders = enumerate(self.base.orders)
        arrays = {f"order{n}.{name}": x for n, ngrams in orders for name, x in ngrams._asdict().items()}
        save_archive(Path(path), _KIND, FORMAT_VERSION, self.vocabulary, arrays | self._tables._asdict())

    @classmethod
    def load(cls, path: AnyPath) -> "SemiFactoredBigram":
        with open_archive(Path(path), _KIND, FORMAT_VERSION) as (words, arrays):
            words, orders = msgspec.convert(words, list[str]), []
            for n in range(2):
                listed = arrays.whole(f"order{n}.words", None if n else len(words), n + 1, below=len(words))
                costs = (arrays.real(f"order{n}.{x}", len(listed), most=np.inf) for x in Ngrams._fields[1:])
                orders.append(Ngrams(listed.astype(np.int32), *(own.astype(float) for own in costs)))
            model = cls.__new__(cls)
            model._set_base(NgramModel(words, orders))
            model._set_tables(_Tables.stored(arrays, len(words)))
            return model

    def number(self, word: str) -> int:
        """Its place in `vocabulary`, or that of `<unk>`, or -1."""
        return self._ids.get(word, self._ids.get(word.lower(), self._ids.get(UNKNOWN, -1)))

    def to_fst(self) -> Fst:
        """The plain bigram, for a first pass."""
        return self.base.to_fst()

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
        shares = np.where(self._untagged[:, None], exists, self._tables.tag_prior[self._tables.parts])
        unigram = np.exp(-self.base.orders[0].cost)[:, None] * shares
        frequency = unigram.copy()
        frequency[self._ids["<s>"]] = unigram[self._ids["</s>"]]
        keys = self._tables.seen[1:]
        seen = np.column_stack([keys // len(words) // len(TAGS), keys % len(words)])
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
        tokens = {token for words in sentences for token in words}
        parsed = {token: Word.parse(token) for token in [*tokens, *SPECIAL]}
        words = windows(sentences, {t: self.number(w.plain) for t, w in parsed.items()}, 2)
        tags = windows(sentences, {t: TAGS.index(dict(w.tags)) for t, w in parsed.items()}, 2)
        tags[self._untagged[words]] = 0
        return np.stack([words[:, 0], tags[:, 0], words[:, 1], tags[:, 1]]).astype(np.int64)

    def _key(self, v: Ints, q: Ints, w: Ints) -> Ints:
        return (v.astype(np.int64) * len(TAGS) + q) * len(self.vocabulary) + w

    def _word_probabilities(self, v: Ints, q: Ints, w: Ints) -> Floats:
        tables, keys = self._tables, self._key(v, q, w)
        at = np.searchsorted(tables.seen, keys, side="right") - 1
        tilt = tables.affinity[w, ENDS_PHRASE[q]] / self._tilted_sums[v, ENDS_PHRASE[q]]
        plain = np.exp(-self.base.costs(np.column_stack([v, w]))) * np.where(self._untagged[v], 1, tilt)
        return tables.kept[at] * (tables.seen[at] == keys) + self._spare[keys // len(self.vocabulary)] * plain

    def _tag_probabilities(self, v: Ints, q: Ints, w: Ints, p: Ints) -> Floats:
        parts = self._tables.parts
        return np.where(self._untagged[w], p == 0, self._tables.tags[parts[w], parts[v], q, p])


def _smoothed(counts: Floats, prior: Floats | float) -> Floats:
    """Distributions over the last axis."""
    return (counts + _PRIOR * prior) / (counts.sum(axis=-1, keepdims=True) + _PRIOR)


def _parts_of_speech(vocabulary: Sequence[str], sentences: Sentences, tagger: Tagger) -> Ints:
    """Each word's commonest in the sentences, or its own out of context."""
    seen = defaultdict[str, Counter[str]](Counter)
    for words in sentences:
        for word, part in zip(words, tagger(words), strict=True):
            seen[word][part] += 1

    own = {*SPECIAL, *(word for word, _ in Counter(chain.from_iterable(sentences)).most_common(_OWN_PARTS))}

    def part_of(word: str) -> str:
        if word in own:
            return f" {word}"
        return seen[word].most_common(1)[0][0] if seen[word] else tagger([word])[0]

    return np.unique([part_of(word.lower()) for word in vocabulary], return_inverse=True)[1]
