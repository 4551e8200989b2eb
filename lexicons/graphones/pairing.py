"""Which phones each letter of a dictionary's words stands for, by expectation maximisation."""

from collections.abc import Iterator, Sequence

import numpy as np

from lexicons.arrays import Floats, Ints

Graphone = tuple[str, tuple[str, ...]]  # a letter and its phones
Spelled = tuple[str, tuple[str, ...]]  # a word and its phones

_MOST_PHONES = 2  # for a letter, as for the `x` of `box`
_ITERATIONS = 6
_FIRST_WEIGHTS = (0.3, 1.0, 0.05)  # of no phone, one and two


def paired(words: Sequence[Spelled]) -> list[list[Graphone]]:
    """The likeliest graphones of each word that has few enough phones for its letters."""
    letters = sorted({letter for word, _ in words for letter in word})
    phones = ["", *sorted({phone for _, own in words for phone in own})]
    letter_ids, phone_ids = ({name: n for n, name in enumerate(names)} for names in (letters, phones))
    shapes: dict[tuple[int, int], list[list[int]]] = {}
    for word, own in words:
        if 0 < len(own) <= _MOST_PHONES * len(word):
            row = [*map(letter_ids.__getitem__, word), *map(phone_ids.__getitem__, own)]
            shapes.setdefault((len(word), len(own)), []).append(row)
    size = len(phones)
    batches = [_choices(np.array(rows, np.int32).T, length, size) for (length, _), rows in shapes.items()]

    # A graphone's number is its letter's and two phones', as digits. Phone 0 is no phone.
    every = np.arange(len(letters) * size * size)
    weights = np.take(_FIRST_WEIGHTS, np.sign(every % size) + np.sign(every // size % size))
    for _ in range(_ITERATIONS):
        counts = sum(np.bincount(b.ravel(), _posteriors(weights[b]).ravel(), len(every)) for b in batches)
        weights = np.asarray(counts + 1e-6) / np.sum(counts)
    paths = [path for batch in batches for path in _best_paths(batch, weights[batch])]
    graphones = {
        n: (letters[n // size**2], tuple(phones[p] for p in (n // size % size, n % size) if p))
        for n in {n for path in paths for n in path}
    }
    return [[graphones[n] for n in path] for path in paths]


def _choices(columns: Ints, length: int, size: int) -> Ints:
    """Graphones by letter, number of phones, end among the phones, and word. All are of one shape."""
    letters, padded = columns[:length], np.pad(columns[length:], ((2, 0), (0, 0)))
    last, before = padded[1:], padded[:-1]
    return letters[:, None, None] * size**2 + np.stack([0 * last, last, before * size + last])


def _arriving(scores: Floats, weights: Floats) -> Floats:
    """The score at each end among the phones after one more letter, for each number of phones."""
    arriving = np.zeros_like(weights)
    for n in range(_MOST_PHONES + 1):
        arriving[n, n:] = scores[: len(scores) - n] * weights[n, n:]
    return arriving


def _forward(weights: Floats, combine: np.ufunc) -> Iterator[Floats]:
    scores = np.zeros_like(weights[0, 0])
    scores[0] = 1
    for own in weights:
        yield (arriving := _arriving(scores, own))
        scores = combine.reduce(arriving)


def _posteriors(weights: Floats) -> Floats:
    joint = np.stack(list(_forward(weights, np.add)))
    after = np.zeros_like(weights[0, 0])
    after[-1] = 1 / np.maximum(joint[-1, :, -1].sum(axis=0), np.finfo(float).tiny)
    for at in reversed(range(len(weights))):
        joint[at] *= after
        leaving, after = weights[at] * after, np.zeros_like(after)
        for n in range(_MOST_PHONES + 1):
            after[: len(after) - n] += leaving[n, n:]
    return joint


def _best_paths(choices: Ints, weights: Floats) -> list[list[int]]:
    steps = [arriving.argmax(axis=0) for arriving in _forward(weights, np.maximum)]
    words = np.arange(choices.shape[-1])
    ends, path = np.full(len(words), choices.shape[2] - 1), []
    for own, step in zip(choices[::-1], steps[::-1], strict=True):
        path.append(own[step[ends, words], ends, words])
        ends = ends - step[ends, words]
    return np.transpose(path[::-1]).tolist()
