"""The built-in rule, which needs no training: an ordinal logistic model of a few cues."""

import numpy as np

from bridge.prosody.measures import Measures
from lexicons.arrays import Floats, sigmoid
from lexicons.lookup import ends_phrase, pieces, tokenize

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
    cues = measures.cues | {"punctuation": punctuated(measures.alignment.utterance.text or "")}
    margins = [
        np.subtract.outer(sum(weight * cues[name] for name, weight in weights.items()), thresholds)
        for weights, thresholds in (_BOUNDARY, _PROMINENCE)
    ]
    at_least = sigmoid(np.stack(margins, axis=1))
    return np.log(1e-4 - np.diff(at_least, prepend=1, append=0))


def punctuated(text: str) -> Floats:
    """For each token, 1 if a mark that may end a phrase follows it, joined to it or not."""
    marks: list[bool] = []
    for piece in pieces(text):
        marks += [False] * len(tokenize(piece))
        if marks and ends_phrase(piece):
            marks[-1] = True
    return np.array(marks, float)
