"""The spotter's word lattice (M7): its best endings in each frame, and filler arcs to join them."""

from collections.abc import Sequence

import numpy as np

from bridge.corpus.utterance import Utterance, identifier
from bridge.lattice.lattice import SILENCE_WORD, Lattice
from bridge.spotting.keywords import Keyword
from bridge.spotting.search import ENDING
from lexicons import Word
from lexicons.arrays import Floats, Records

_ENDINGS = 8  # in a frame
# For a grammar that accounts for all the speech. A word costs as much as so many frames at the level.
_FILLER_WEIGHT, _WORD_FRAMES = 2.0, 4.0


class LatticeBuilder:
    def __init__(self) -> None:
        self._endings, self._gaps = [np.zeros(0, ENDING)], [np.zeros(1, np.float32)]
        self._level = 0.0

    def add(self, endings: Records, silence: Floats, level: float) -> None:
        """A frame that is left to no keyword scores as `silence`, or at least the decoys' `level`."""
        endings = endings[np.lexsort((-endings["score"], endings["word"], endings["end"]))]
        endings = endings[
            (np.diff(endings["word"], prepend=-1) != 0) | (np.diff(endings["end"], prepend=-1) != 0)
        ]
        endings = endings[np.lexsort((-endings["score"], endings["end"]))]
        ranks = np.arange(len(endings)) - endings["end"].searchsorted(endings["end"])
        self._endings.append(endings[ranks < _ENDINGS])
        self._gaps.append(np.maximum(silence, level))
        self._level = level if level > -np.inf else 0.0

    def build(self, utterance: Utterance, keywords: Sequence[Keyword], frames_per_second: float) -> Lattice:
        endings, passed = (
            np.concatenate(self._endings),
            np.cumsum(np.concatenate([*self._gaps, [0]]), dtype=float),
        )
        frames = np.unique(np.concatenate([[0, max(len(passed) - 2, 1)], endings["start"], endings["end"]]))
        gaps, (used, labels) = np.arange(len(frames) - 1), np.unique(endings["word"], return_inverse=True)
        src = np.append(gaps, frames.searchsorted(endings["start"]))
        dst = np.append(gaps + 1, frames.searchsorted(endings["end"]))
        order, labels = np.argsort(src, kind="stable"), np.append(0 * gaps, labels + 1)
        scores = {
            "acoustic": np.append(0 * gaps, endings["total"]),
            "filler": np.append(np.diff(passed[frames]), np.zeros(len(endings))),
            "words": labels > 0,
        }
        return Lattice(
            utterance.id,
            (SILENCE_WORD, *(Word(identifier(keywords[word].text)) for word in used.tolist())),
            frames / frames_per_second,
            src[order].astype(np.int32),
            dst[order].astype(np.int32),
            labels[order].astype(np.int32),
            {name: column[order].astype(np.float32) for name, column in scores.items()},
            {"acoustic": 1.0, "filler": _FILLER_WEIGHT, "words": round(_WORD_FRAMES * self._level, 1)},
            origin=utterance.origin,
            utterance=utterance,
        )
