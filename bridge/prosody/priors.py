"""How often each word had each label."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from lexicons.arrays import Floats
from lexicons.lookup import bare
from lexicons.prosody import LEVELS, LabelledWord, WordProsody

SHAPE = len(WordProsody._fields), len(LEVELS)
WIDTH = SHAPE[0] * (SHAPE[1] + 1)
_MOST_WORDS = 25000
_PRIOR_TOKENS = 3


class WordPriors:
    def __init__(self, words: Sequence[str], counts: Floats) -> None:
        """The counts are of shape [words, boundary or prominence, level]."""
        self.words, self.counts = list(words), counts
        self._rows = {word: row for row, word in enumerate(words)}
        totals = counts.sum(axis=0) + 1
        shares = totals / totals.sum(axis=1, keepdims=True)
        counts = np.concatenate([counts, np.zeros((1, *SHAPE))])  # the last row is for unseen words
        tokens = counts.sum(axis=2, keepdims=True)
        lifts = np.log((counts / shares + _PRIOR_TOKENS) / (tokens + _PRIOR_TOKENS))
        self._cues = np.concatenate([lifts, np.log1p(tokens)], axis=2).reshape(-1, WIDTH)

    @classmethod
    def count(cls, labelled: Iterable[LabelledWord]) -> "WordPriors":
        """Of the commonest words."""
        counts: dict[str, list[int]] = defaultdict(lambda: [0] * (SHAPE[0] * SHAPE[1]))
        for word in labelled:
            own = counts[bare(word.word)]
            for kind, level in enumerate(word.prosody):
                if level is not None:
                    own[kind * SHAPE[1] + level] += 1
        seen = (word for word, own in counts.items() if any(own))
        words = sorted(seen, key=lambda word: (-sum(counts[word]), word))[:_MOST_WORDS]
        return cls(words, np.array([counts[word] for word in words], np.float32).reshape(-1, *SHAPE))

    def cues(self, tokens: Iterable[str]) -> Floats:
        """For each token, how much likelier than usual each label is, and on how much evidence."""
        return self._cues[[self._rows.get(bare(token), -1) for token in tokens]]
