"""Scoring each word's length against the durations of its phones.

Lattices hold no phone times, so a word's duration is judged as the sum of its phones' durations. Phones
have a mean and a variance for each stress, and longer ones at the end of a word that a pause follows.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from bridge.corpus.supervisions import SUPERVISIONS_FILE, read_alignments
from bridge.lattice.lattice import Lattice
from bridge.recognition.alignment import Alignment
from bridge.runtime.failures import Failure
from bridge.runtime.model_folders import lexicon_of
from lexicons import SILENCE, InputError
from lexicons.arrays import Floats
from lexicons.lexicon import LexiconLike
from lexicons.lookup import comparable
from lexicons.text import AnyPath

_LENGTHENED = 2  # phones before a pause
_PRIOR = 10.0  # examples' worth of the broader class in each estimate
_RATE_VARIANCE = 0.02  # of a log duration: a word's phones stretch together
_TAIL = 6.0  # degrees of freedom, so that no length is fatal
_RATE_PRIOR = 5.0  # words' worth of the usual rate
_SHORTEST, _ADJACENT = 0.01, 1e-4  # seconds

_Timed = tuple[str, float, float]


class DurationScorer:
    """Learns from alignments, or from the folder that `align` wrote. A usual length scores 0."""

    def __init__(self, alignments: AnyPath | Iterable[Alignment | Failure], lexicon: LexiconLike) -> None:
        self._lexicon = lexicon_of(lexicon)
        self._seen: dict[tuple[object, ...], list[float]] = defaultdict(list)
        utterances = list(_tiers(alignments))
        for _, phones in utterances:
            pauses = [
                n
                for n in range(len(phones))
                if n + 1 == len(phones) or phones[n + 1][1] > phones[n][2] + _ADJACENT
            ]
            final = {n - back for n in pauses for back in range(_LENGTHENED)}
            for n, (label, start, end) in enumerate(phones):
                for key in ((), (label,), (label, n in final)):
                    self._seen[key].append(end - start)
        if not self._seen:
            raise InputError("there are no aligned phones to learn durations from")
        self._moments, self._lengths = cache(self._phone_moments), cache(self._word_lengths)
        # Common words are quicker than their phones would say, so each word has a tempo of its own.
        surpluses = defaultdict(list)
        for words, _ in utterances:
            for (word, start, end), (_, following, _) in pairwise([*words, ("", np.inf, 0)]):
                if len(usual := self._lengths(comparable(word))):
                    surplus = (
                        np.log(max(end - start, _SHORTEST)) - usual[0, int(following > end + _ADJACENT), 0]
                    )
                    surpluses[comparable(word)].append(surplus)
        self._tempos = {word: sum(own) / (len(own) + _PRIOR) for word, own in surpluses.items()}

    def rescore(self, lattice: Lattice, name: str) -> Lattice:
        starts, ends = lattice.spans("the duration scorer")
        pauses = np.arange(len(lattice.times)) == len(lattice.times) - 1
        pauses[lattice.src[(lattice.labels == 0) & ((ends > starts) | pauses[lattice.dst])]] = True
        spellings = [comparable(word.plain) for word in lattice.symbols]
        lengths = [self._lengths(word) + np.array([self._tempos.get(word, 0), 0]) for word in spellings]
        table = np.full((len(lengths), max(map(len, lengths)) or 1, 2, 2), np.nan)
        for row, own in zip(table[1:], lengths[1:], strict=True):
            row[: len(own)] = own
        means, variances = table[lattice.labels, :, pauses[lattice.dst].astype(int)].T  # [variants, arcs]
        surplus = np.log(np.maximum(ends - starts, _SHORTEST)) - means
        spoken = surplus[0, lattice.best().arcs]
        surplus -= np.nansum(spoken) / (np.isfinite(spoken).sum() + _RATE_PRIOR)
        scores = -(_TAIL + 1) / 2 * np.log1p(surplus**2 / variances / _TAIL)
        return lattice.with_scores(name, np.nan_to_num(np.fmax.reduce(scores)))

    def _phone_moments(self, key: tuple[object, ...]) -> Floats:
        """The mean duration and the mean of its square."""
        seen = np.array(self._seen.get(key, []))
        sums = np.array([seen.sum(), seen @ seen])
        return (sums + _PRIOR * self._moments(key[:-1])) / (len(seen) + _PRIOR) if key else sums / len(seen)

    def _word_lengths(self, word: str) -> Floats:
        """For each pronunciation, without and with a pause after it, a log duration's mean and variance."""
        lengths = []
        for entry in (self._lexicon.entries[n] for n in self._lexicon.find(word)):
            labels = [phone.spelling for phone in entry.phones if phone != SILENCE]
            for final in (0, _LENGTHENED) if labels else ():
                keys = ((label, len(labels) - n <= final) for n, label in enumerate(labels))
                means, squares = np.array([self._moments(key) for key in keys]).T
                variance = np.log1p((squares - means**2).sum() / means.sum() ** 2) + _RATE_VARIANCE
                lengths.append((np.log(means.sum()) - variance / 2, variance))
        return np.reshape(lengths, (-1, 2, 2))


def _tiers(alignments: AnyPath | Iterable[Alignment | Failure]) -> Iterator[list[list[_Timed]]]:
    """Each utterance's words and phones."""
    if not isinstance(alignments, str | os.PathLike):
        for found in (x for x in alignments if isinstance(x, Alignment)):
            yield [[own[:3] for own in tier] for tier in (found.words, found.phones)]
        return
    path = Path(alignments, SUPERVISIONS_FILE) if Path(alignments).is_dir() else alignments
    for id, tiers in read_alignments(Path(path)).items():
        if not {"word", "phone"} <= tiers.keys():
            raise InputError.at(path, None, f"expected {id} to have `word` and `phone` alignments")
        yield [[own[:3] for own in tiers[name]] for name in ("word", "phone")]
