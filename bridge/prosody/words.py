"""The prosody of an utterance, word by word."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bridge.corpus.labels import Interval
from bridge.prosody.measures import Measures
from bridge.recognition.alignment import Alignment
from lexicons.arrays import Floats
from lexicons.prosody import level_text

_LEAST_DEVIATION = 0.05  # of log F0, for speakers with few words


class ProsodicWord(NamedTuple):
    word: str
    start: float  # seconds from the start of the utterance
    end: float
    boundary: int  # after the word: 0 none, 1 weak, 2 strong
    prominence: int
    boundary_probabilities: tuple[float, ...]  # of each level
    prominence_probabilities: tuple[float, ...]
    f0: float | None  # the median in hertz; None if the word is unvoiced
    f0_z: float | None  # its log, in deviations from the mean of the speaker's words
    energy: float  # in decibels; full scale is zero
    lengthening: float  # its duration over the speaker's usual one for its phones
    pause: float  # seconds until the next word, or the end of the utterance
    creak: float  # the mean score of its frames


@dataclass(frozen=True)
class Prosody:
    alignment: Alignment
    words: list[ProsodicWord]  # without noises, or words that were not said

    def by_token(self) -> list[tuple[Interval, ProsodicWord | None]]:
        """For every token of the transcript."""
        described, pairs = iter(self.words), zip(self.alignment.words, self.alignment.is_spoken, strict=True)
        return [(token, next(described) if is_spoken else None) for token, is_spoken in pairs]

    def tiers(self) -> dict[str, list[Interval]]:
        """An interval for each token, with its level and the probability of that."""
        pairs = self.by_token()
        return {
            "break": [_interval(token, w and (w.boundary, w.boundary_probabilities)) for token, w in pairs],
            "prominence": [
                _interval(token, w and (w.prominence, w.prominence_probabilities)) for token, w in pairs
            ],
        }


def described(speaker: Sequence[Measures], probabilities: Sequence[Floats]) -> Iterator[Prosody]:
    """From all the utterances of one speaker, and a labeller's probabilities for each."""
    voiced = np.log([f0 for measures in speaker for f0 in measures.f0 if f0 > 0] or [1.0])
    mean, deviation = float(voiced.mean()), max(float(voiced.std()), _LEAST_DEVIATION)
    for (whole, alignment, cues, f0s, energies, creaks), own in zip(speaker, probabilities, strict=True):
        # The median level is the likelier answer both to "is it strong?" and to "is there any?".
        levels = (own.cumsum(axis=2) < 0.5).sum(axis=2).tolist()
        nexts = [*(word.start for word in alignment.words[1:]), alignment.utterance.duration]
        words = [
            ProsodicWord(
                word=label,
                start=start,
                end=end,
                boundary=levels[n][0],
                prominence=levels[n][1],
                boundary_probabilities=tuple(own[n, 0].tolist()),
                prominence_probabilities=tuple(own[n, 1].tolist()),
                f0=float(f0s[n]) if f0s[n] > 0 else None,
                f0_z=(math.log(f0s[n]) - mean) / deviation if f0s[n] > 0 else None,
                energy=float(energies[n]),
                lengthening=math.exp(cues["lengthening"][n]),
                pause=max(0.0, round(nexts[n] - end, 6)),
                creak=float(creaks[n]),
            )
            for n, (label, start, end, _) in enumerate(alignment.words)
        ]
        yield Prosody(whole, words)


def _interval(token: Interval, judged: tuple[int, tuple[float, ...]] | None) -> Interval:
    level, probability = (judged[0], round(judged[1][judged[0]], 3)) if judged else (None, None)
    return Interval(level_text(level), token.start, token.end, probability)
