"""From a dictionary's words to a model of a given size."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise

import numpy as np
from msgspec.structs import replace

from lexicons.arrays import Floats, Ints, offsets_of
from lexicons.graphones.model import STEP, GraphoneModel, Inventory, Tree, unstressed
from lexicons.graphones.pairing import Spelled, paired
from lexicons.lm.kneser_ney import START_ID, kneser_ney
from lexicons.lm.ngram import NgramModel, divergence


def train_graphones(
    words: Sequence[Spelled],
    *,
    order: int = 7,
    most_ngrams: int = 490_000,
    least_count: int = 3,
) -> GraphoneModel:
    """Vowels carry stress digits.

    A word with a graphone rarer than `least_count` is left out: most are abbreviations or mistakes.
    """
    paths = paired(words)
    counts = Counter(chain.from_iterable(paths))
    paths = [path for path in paths if min(map(counts.__getitem__, path)) >= least_count]
    graphones = sorted(set(chain.from_iterable(paths)))
    names = {graphone: f"{n:06}" for n, graphone in enumerate(graphones)}  # which sort in the same order
    ngrams = kneser_ney([[names[graphone] for graphone in reversed(path)] for path in paths], order)
    return GraphoneModel(Inventory(graphones, order), _pruned(ngrams, most_ngrams))


def with_exceptions(model: GraphoneModel, words: Sequence[Spelled]) -> GraphoneModel:
    """Lists the words that it gets wrong, stress aside. The commonest words are the least regular."""
    known: dict[str, list[tuple[str, ...]]] = {}
    for word, phones in words:
        known.setdefault(word, []).append(phones)
    exceptions = {
        word: " ".join(own[0])
        for word, own in sorted(known.items())
        if unstressed(model.phones(word)) not in map(unstressed, own)
    }
    return GraphoneModel(replace(model.inventory, exceptions=exceptions), model.tree)


def _linked(ngrams: NgramModel) -> tuple[Ints, Ints, Floats, Floats]:
    """Each n-gram's history, suffix, probability and back-off weight, in the order of a `Tree`."""
    size, zeros = len(ngrams.vocabulary), np.zeros(1 + len(ngrams.vocabulary), np.int64)
    starts = 1 + offsets_of([len(own.cost) for own in ngrams.orders])
    parents, suffixes = [zeros], [zeros]
    keys: list[Ints] = [np.arange(size)]
    for length, own in enumerate(ngrams.orders[1:], 1):
        links = [np.zeros(len(own.cost), np.int64)] * 2
        for start, level, *columns in zip(starts, keys, own.words.T, own.words.T[1:], strict=False):
            links = [
                start + np.searchsorted(level, a * size + b) for a, b in zip(links, columns, strict=True)
            ]
        parents.append(links[0])
        suffixes.append(links[1])
        keys.append(links[0] * size + own.words[:, length])
    costs = np.concatenate([[0], *(own.cost for own in ngrams.orders)])
    backoffs = np.concatenate([[0], *(own.backoff for own in ngrams.orders)])
    return np.concatenate(parents), np.concatenate(suffixes), np.exp(-costs), np.exp(-backoffs)


def _pruned(ngrams: NgramModel, most: int) -> Tree:
    """Keeps the n-grams whose loss would change the model most (Stolcke's criterion, roughly)."""
    parents, suffixes, probabilities, weights = _linked(ngrams)
    size, start = len(ngrams.vocabulary), 1 + START_ID
    bounds = 1 + offsets_of([len(own.cost) for own in ngrams.orders])
    levels = [slice(a, b) for a, b in pairwise(bounds[1:])]
    reach, worth = probabilities.copy(), np.full(len(parents), np.inf)
    reach[start] = reach[start + 1]  # as many words start as end
    for level in levels:
        reach[level] *= reach[parents[level]]
        fallback = weights[parents[level]] * probabilities[suffixes[level]]
        worth[level] = reach[parents[level]] * divergence(probabilities[level], fallback)
    for level in reversed(levels):
        for needed in (parents, suffixes):
            np.maximum.at(worth, needed[level], worth[level].copy())
    kept = worth >= np.sort(worth)[-min(most, len(worth))]
    kept[1] = False  # `<unk>`
    numbers = np.cumsum(kept) - 1
    parents, suffixes, probabilities = numbers[parents[kept]], numbers[suffixes[kept]], probabilities[kept]

    children = np.bincount(parents[1:], minlength=len(parents))
    ranks = suffixes - 1 - offsets_of(children)[parents[suffixes]]
    ranks[:size] = 0
    own, lower = (1 - np.bincount(parents, p, len(parents)) for p in (probabilities, probabilities[suffixes]))
    own[0] = lower[0] = 1
    backoffs = (np.maximum(own, 1e-12) / np.maximum(lower, 1e-12))[children > 0]
    return Tree(children.astype(np.uint16), ranks.astype(np.uint16), _steps(probabilities), _steps(backoffs))


def _steps(probabilities: Floats) -> Ints:
    return np.round(-np.log(np.maximum(probabilities, 1e-13)) / STEP).clip(-128, 127).astype(np.int8)
