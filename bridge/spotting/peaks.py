"""A word ends in many frames about one place. The best of those endings is its peak."""

import numpy as np

from bridge.runtime.jit import hot_kernel
from bridge.spotting.search import ENDING
from lexicons.arrays import Bools, Records


class Peaks:
    def __init__(self, words: int, patience: int) -> None:
        """A peak stands once `patience` frames have passed without a better one."""
        self._best, self._waiting = np.zeros(words, ENDING), np.zeros(words, bool)
        self._patience = patience

    def __call__(self, endings: Records, time: float) -> Records:
        """Those that stand by this time, in order of their ends."""
        peaks = np.empty(len(endings), ENDING)
        peaks = peaks[: _climb(endings, self._best, self._waiting, self._patience, peaks)]
        due = self._waiting & (self._best["end"] + self._patience <= time)
        self._waiting &= ~due
        peaks = np.append(peaks, self._best[due])
        return peaks[np.lexsort((peaks["word"], peaks["end"]))]


@hot_kernel
def _climb(endings: Records, best: Records, waiting: Bools, patience: int, peaks: Records) -> int:
    count = 0
    for ending in endings:
        word, old = ending["word"], best[ending["word"]]
        # A word that is said twice over may seem to overlap itself a little.
        shorter = min(ending["end"] - ending["start"], old["end"] - old["start"])
        if old["end"] == 0 or 3 * (old["end"] - ending["start"]) <= shorter:
            if waiting[word]:
                peaks[count], count = old, count + 1
        elif ending["score"] <= old["score"] or ending["end"] > old["end"] + patience:
            continue
        best[word], waiting[word] = ending, True
    return count
