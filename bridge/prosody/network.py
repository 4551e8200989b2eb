"""A network with one hidden layer, which learns to correct the rule's scores."""

from typing import NamedTuple

import numpy as np

from lexicons.arrays import Floats, Ints

_HIDDEN, _BATCH = 128, 256
_EPOCHS, _FEWEST_STEPS, _MOST_STEPS = 30, 500, 10000
_LEARNING_RATE = 4e-3
_INPUT_DROPOUT, _HIDDEN_DROPOUT = 0.2, 0.3
_PRIOR_WORDS = 80  # the fewer the labels, the harder the weights are drawn back to the rule
_FARTHEST = 5  # deviations: an input beyond those of training counts as no more


class Network(NamedTuple):
    means: Floats  # of the inputs
    scales: Floats
    hidden: Floats  # [inputs, units]
    hidden_biases: Floats
    output: Floats  # [units, scores]
    output_biases: Floats
    doubt: Floats  # [kinds, 1]: the share of the rule's scores that is taken away

    def __call__(self, inputs: Floats, scores: Floats) -> Floats:
        """The scores are of shape [words, kinds, levels]."""
        return self.corrected(np.maximum(self.standard(inputs) @ self.hidden + self.hidden_biases, 0), scores)

    def corrected(self, units: Floats, scores: Floats) -> Floats:
        return (1 - self.doubt) * scores + (units @ self.output + self.output_biases).reshape(scores.shape)

    def standard(self, inputs: Floats) -> Floats:
        return np.clip((inputs - self.means) * self.scales, -_FARTHEST, _FARTHEST)


def softmax(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def fit_network(inputs: Floats, scores: Floats, levels: Ints) -> Network:
    """By Adam, for the least cross entropy. A level of -1 is unknown.

    Corrections start at zero, and stay there for a kind that has no labels.
    """
    random, (count, width), outputs = np.random.default_rng(0), inputs.shape, scores[0].size
    deviations = inputs.std(axis=0, dtype=float)
    arrays = (
        inputs.mean(axis=0, dtype=float),
        (deviations > 1e-3) / (deviations + 1e-9),
        random.normal(0, 0.6 / np.sqrt(width), (width, _HIDDEN)),
        np.zeros(_HIDDEN),
        np.zeros((_HIDDEN, outputs)),
        np.zeros(outputs),
        np.zeros((scores.shape[1], 1)),
    )
    network = Network(*(array.astype(np.float32) for array in arrays))
    inputs, weights = network.standard(inputs), network[2:]
    targets = (levels[..., None] == np.arange(scores.shape[2])).astype(np.float32)
    moments = [np.zeros((2, *weight.shape), np.float32) for weight in weights]

    def dropout(share: float, size: int) -> Floats:
        return (random.random((_BATCH, size), np.float32) > share) / np.float32(1 - share)

    steps = min(max(_EPOCHS * count // _BATCH, _FEWEST_STEPS), _MOST_STEPS)
    for step in range(1, steps + 1):
        rows = random.integers(count, size=_BATCH)
        seen, wanted = inputs[rows] * dropout(_INPUT_DROPOUT, width), targets[rows]
        sums = seen @ network.hidden + network.hidden_biases
        slopes = (sums > 0) * dropout(_HIDDEN_DROPOUT, _HIDDEN)
        units = sums * slopes
        found = softmax(network.corrected(units, scores[rows]))
        errors = (found * wanted.sum(axis=2, keepdims=True) - wanted) / _BATCH
        flat = errors.reshape(_BATCH, -1)
        back, doubted = flat @ network.output.T * slopes, -(errors * scores[rows]).sum(axis=(0, 2))[:, None]
        gradients = seen.T @ back, back.sum(axis=0), units.T @ flat, flat.sum(axis=0), doubted
        rate = _LEARNING_RATE * (1 - step / (steps + 1))
        for weight, gradient, (mean, square) in zip(weights, gradients, moments, strict=True):
            gradient += (weight.ndim > 1) * _PRIOR_WORDS / count * weight
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            weight -= rate * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
    return network
