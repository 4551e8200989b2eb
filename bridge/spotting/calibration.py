"""From a peak's score to the rate at which speech without the keyword would score as well.

How near the filler a word comes by chance depends on the model, the voice and the noise. So decoys are
searched for beside the keywords, and a score is taken relative to the level that they reach. The
coefficients were fitted with the built-in model, on 248 keywords in the development speakers of LibriSpeech.
"""

import math

import numpy as np

from bridge.spotting.hearing import MEMORY_SECONDS
from bridge.spotting.keywords import DECOY_PHONES
from bridge.spotting.verification import Evidence
from lexicons.arrays import Bools, Floats

_DECOY_RATE = 100 / 3600  # peaks of one decoy in a second of speech, above the level
_LEAST_SPEECH = 1.0  # seconds
_FORGOTTEN = 0.01
_NEAREST = -0.05  # the level is kept from zero, by which it would divide
_MOST_PHONES = 14  # longer keywords count as that long
_RARITY_OF_SUPPORT = (-20, -1.35, -0.8, -0.35, 2.1, 20), (-14, -0.7, -0.3, 0, 1, 8)
_LEAST_DEPTH, _LATTICE_DEPTH = 1.05, 2.0  # to which paths are followed: for the decoys' sake, and a grammar's


class Level:
    def __init__(self, decoys: int) -> None:
        self._rate, self._seconds = decoys * _DECOY_RATE, 0.0
        self._scores: Floats = np.zeros(0)
        self._weights: Floats = np.zeros(0)
        self.value, self._awaited = -math.inf, decoys

    @property
    def is_settled(self) -> bool:
        """The first few peaks are those of paths that were cut short, and would set it too low."""
        return self._awaited <= 0

    def observe(self, scores: Floats, seconds: float) -> None:
        """The decoys' peaks in that much more speech."""
        fading, self._awaited = math.exp(-seconds / MEMORY_SECONDS), self._awaited - len(scores)
        scores, weights = (
            np.append(self._scores, scores),
            np.append(fading * self._weights, np.ones(len(scores))),
        )
        order = np.argsort(-scores, kind="stable")
        order = order[weights[order] > _FORGOTTEN]
        self._seconds = fading * self._seconds + seconds
        wanted, above = self._rate * max(self._seconds, _LEAST_SPEECH), np.cumsum(weights[order])
        kept = order[: above.searchsorted(3 * wanted) + 1]
        self._scores, self._weights = scores[kept], weights[kept]
        if len(kept):
            found = self._scores[min(int(above.searchsorted(wanted)), len(kept) - 1)]
            self.value = min(float(found), _NEAREST)


def rarity(depths: Floats, phones: Floats) -> Floats:
    """Minus the common logarithm of false alarms per hour. A depth is a score divided by the level."""
    length = np.log(np.minimum(phones, _MOST_PHONES) / DECOY_PHONES)
    return 0.9 - 3.0 * depths + (2.1 - 0.7 * depths) * length


def deepest(threshold: float, phones: Floats, lattices: bool) -> float:
    """The depth past which a path can be dropped."""
    near, far = (rarity(np.full(len(phones), depth), phones) for depth in (0.0, 1.0))
    return max(float(((near - threshold) / (near - far)).max()), _LATTICE_DEPTH if lattices else _LEAST_DEPTH)


def worth_verifying(rarities: Floats, depths: Floats, threshold: float) -> Bools:
    """Those near the threshold; and close matches, since a short word has no other way to reach it."""
    return (rarities > threshold - 0.5) | (depths < 0.15)


def verified_rarity(rarity: float, evidence: Evidence) -> float:
    recognized = 0.5 if evidence.recognized is None else evidence.recognized
    support = rarity + 0.05 * evidence.gain + 1.8 * recognized - 3.7 * evidence.distance
    return float(np.interp(support, *_RARITY_OF_SUPPORT))
