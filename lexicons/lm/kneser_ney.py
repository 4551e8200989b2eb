"""Interpolated modified Kneser-Ney estimation (Chen and Goodman), and plain absolute discounting."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain

import numpy as np

from lexicons.arrays import Floats, Ints
from lexicons.errors import InputError
from lexicons.lm.arpa import Ngrams
from lexicons.lm.ngram import NgramModel, windows
from lexicons.lm.texts import Sentences, TextLike, read_sentences
from lexicons.lookup import SENTENCE_MARKS, UNKNOWN

HIGHEST_ORDER = 8
SPECIAL = (UNKNOWN, *SENTENCE_MARKS)
UNKNOWN_ID, START_ID, END_ID = range(3)
DISCOUNT = 0.75
_SMALL_TEXT_DISCOUNTS = np.array([0, 0.5, 1.0, 1.5])

Vocabulary = Iterable[str] | int | None


def choose_vocabulary(sentences: Sentences, vocabulary: Vocabulary) -> dict[str, int]:
    """Ids for the given words, or for that many of the commonest, or for all."""
    if isinstance(vocabulary, int) and vocabulary < 1:
        raise InputError("the vocabulary needs at least one word")
    if vocabulary is None:
        vocabulary = set(chain.from_iterable(sentences))
    elif isinstance(vocabulary, int):
        counts = Counter(chain.from_iterable(sentences))
        vocabulary = [word for word, _ in counts.most_common() if word.lower() not in SPECIAL][:vocabulary]
    words = sorted({word for word in vocabulary if word.lower() not in SPECIAL})
    return {word: n for n, word in enumerate([*SPECIAL, *words])}


def kneser_ney(text: TextLike, order: int = 3, vocabulary: Vocabulary = None) -> NgramModel:
    """Words outside the vocabulary count as `<unk>`; those of it that the text lacks get a uniform share."""
    if not 1 <= order <= HIGHEST_ORDER:
        raise InputError(f"the order must be from 1 to {HIGHEST_ORDER}, not {order}")
    sentences = read_sentences(text)
    ids = choose_vocabulary(sentences, vocabulary)
    rows, size = windows(sentences, ids, order, UNKNOWN_ID), len(ids)
    if (rows[:, -1] == UNKNOWN_ID).sum() + len(sentences) == len(rows):
        raise InputError("the vocabulary has none of the text's words: are they in the same case?")

    # For each order: its n-grams, their counts, and the numbers of their histories and suffixes below.
    nothing = np.zeros(size, np.int64)
    words, counts = [np.arange(size, dtype=np.int32)[:, None]], [np.bincount(rows[:, -1], minlength=size)]
    histories, suffixes, ending = [nothing], [nothing], rows[:, -1].astype(np.int64)
    for n in range(2, order + 1):
        at = np.flatnonzero(rows[:, -n] >= 0)
        history = np.where(rows[at, -2] == START_ID, START_ID, ending[at - 1])
        # Asking for the first place of each would take a stable sort, and any place will do.
        _, which, count = np.unique(history * size + rows[at, -1], return_inverse=True, return_counts=True)
        place = np.empty(len(count), np.int64)
        place[which] = np.arange(len(which))
        words.append(rows[at[place], -n:].astype(np.int32))
        histories.append(history[place])
        suffixes.append(ending[at[place]])
        # Below the top, an n-gram counts the words that precede it, unless nothing can.
        continuations = np.bincount(suffixes[-1], minlength=len(counts[-1]))
        counts[-1] = np.where(words[-2][:, 0] == START_ID, counts[-1], continuations)
        counts.append(count)
        ending[at] = which

    lower, orders = np.full(1, 1 / (size - 1)), list[Ngrams]()
    for grams, count, history, suffix in zip(words, counts, histories, suffixes, strict=True):
        taken = _discounts(count)[np.minimum(count, 3)]
        totals, spare = (np.bincount(history, weights, len(lower)) for weights in (count, taken))
        weight = np.divide(spare, totals, out=np.ones(len(lower)), where=totals > 0)
        lower = (count - taken) / totals[history] + weight[history] * lower[suffix]
        if orders:
            orders[-1].backoff[:] = -np.log(weight)
        orders.append(Ngrams(grams, -np.log(lower), np.zeros(len(grams))))
    orders[0].cost[START_ID] = np.inf
    return NgramModel(list(ids), orders)


def _discounts(counts: Ints) -> Floats:
    """For counts of 0, 1, 2, and 3 or more. A small text gives no usable estimate."""
    seen = np.bincount(np.minimum(counts, 5), minlength=6)[1:5].astype(float)
    if not seen[:3].all():
        return _SMALL_TEXT_DISCOUNTS
    k = np.arange(1, 4)
    discounts = k - (k + 1) * seen[0] / (seen[0] + 2 * seen[1]) * seen[1:] / seen[:3]
    return np.append(0, discounts) if (discounts > 0).all() else _SMALL_TEXT_DISCOUNTS


def interpolated(counts: Floats, lower: Floats | float) -> Floats:
    """Distributions over the last axis, by absolute discounting into `lower`."""
    kept, totals = np.maximum(counts - DISCOUNT, 0), np.maximum(counts.sum(axis=-1, keepdims=True), 1)
    return kept / totals + (1 - kept.sum(axis=-1, keepdims=True) / totals) * lower
