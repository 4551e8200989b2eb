"""Sets of spans that do not overlap. `scores[n, k]` is for the k + 1 words that end with word n."""

import math

import numpy as np

from bridge.runtime.jit import add_costs, kernel
from lexicons.arrays import Floats, Ints


def best_spans(scores: Floats) -> tuple[Ints, Ints]:
    """The last words and sizes of the spans whose scores have the highest sum."""
    totals, sizes = [0.0], []
    for end, row in enumerate(scores.tolist()):
        options = ((totals[end - k] + score, k + 1) for k, score in enumerate(row[: end + 1]) if score > 0)
        total, size = max([(totals[end], 0), *options], key=lambda option: option[0])
        totals.append(total)
        sizes.append(size)
    ends, end = [], len(sizes) - 1
    while end >= 0:
        if sizes[end]:
            ends.append(end)
        end -= sizes[end] or 1
    chosen = np.array(ends[::-1], np.int64)
    return chosen, np.array(sizes, np.int64)[chosen]


@kernel
def span_posteriors(scores: Floats) -> tuple[float, Floats]:
    """The log of the sum over all sets, and each span's posterior, by the forward-backward algorithm."""
    count, longest = scores.shape
    forward, backward = np.zeros(count + 1), np.zeros(count + 1)  # costs
    for end in range(count):
        forward[end + 1] = forward[end]
        for k in range(min(longest, end + 1)):
            forward[end + 1] = add_costs(forward[end + 1], forward[end - k] - scores[end, k])
    posteriors = np.zeros((count, longest))
    for start in range(count - 1, -1, -1):
        backward[start] = backward[start + 1]
        for k in range(min(longest, count - start)):
            onward = backward[start + k + 1] - scores[start + k, k]
            backward[start] = add_costs(backward[start], onward)
            posteriors[start + k, k] = math.exp(forward[count] - forward[start] - onward)
    return -float(forward[count]), posteriors


def word_posteriors(posteriors: Floats) -> Floats:
    """The probability that each word is in some span."""
    words = np.zeros(len(posteriors))
    for back in range(min(posteriors.shape)):
        words[: len(words) - back] += posteriors[back:, back:].sum(axis=1)
    return words
