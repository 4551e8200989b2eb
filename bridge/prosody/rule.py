"""The built-in rule, which needs no training: an ordinal logistic model of a few cues."""

import numpy as np

from bridge.prosody.measures import Measures
from lexicons.arrays import Floats, sigmoid
from lexicons.lookup import phrase_ends

# The weight of each cue, then the sums at which weak and strong begin. They fit automatic labels of English.
_BOUNDARY = (
    {
        "phrase valley": 1.6,
        "phrase juncture 2": -2.7,
        "phrase juncture 3": 0.9,
        "pause": 0.7,
        "final lengthening": 0.3,
        "punctuation": 0.5,
        "last": 6.3,
    },
    (3.0, 4.2),
)
_PROMINENCE = {"accent peak": 6.4}, (4.9, 8.6)


def rule_scores(measures: Measures) -> Floats:
    """Log probabilities, of shape [words, boundary or prominence, level]."""
    cues = measures.cues | {
        "punctuation": np.array(phrase_ends(measures.alignment.utterance.text or ""), float)
    }
    margins = [
        np.subtract.outer(sum(weight * cues[name] for name, weight in weights.items()), thresholds)
        for weights, thresholds in (_BOUNDARY, _PROMINENCE)
    ]
    at_least = sigmoid(np.stack(margins, axis=1))
    return np.log(1e-4 - np.diff(at_least, prepend=1, append=0))
