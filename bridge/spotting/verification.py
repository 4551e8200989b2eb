"""A second opinion on a peak, from recognising the words about it.

The filler knows no words, so it cannot tell that `stand` is the end of `understand`. A language model can.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from bridge.graph.network import PAUSE
from bridge.neural.model import NeuralModel
from bridge.recognition.model import Model
from bridge.recognition.recognizer import Recognizer
from bridge.runtime import lanes
from bridge.search.engine import Query, open_engine
from bridge.search.space import Beams
from bridge.search.trellis import Trellis
from bridge.spotting.hearing import Table
from bridge.spotting.keywords import Keyword
from lexicons import InputError
from lexicons.arrays import Floats, Ints, Records
from lexicons.lm.grammar import LanguageModelLike
from lexicons.lookup import comparable

BEFORE, AFTER = 0.5, 0.4  # seconds about a peak
_BEAMS = Beams(beam=8.0, lattice_beam=0.0, max_active=300, min_active=50)
_FARTHEST = 0.15  # seconds from a word boundary that are told apart
_FREE_FRAMES = 9  # that fit any state, so that a path can finish its word
_MOST_GAIN = 30.0


class Evidence(NamedTuple):
    gain: float  # of the best path through the peak over the best of all, in the language model's units
    recognized: bool | None  # whether that one has the keyword; None if the language model lacks it
    distance: float  # in seconds, of the peak's two ends from that path's word boundaries


class Recent:
    """The last few seconds of an utterance's tables."""

    def __init__(self, frames: int) -> None:
        self._most, self._chunks, self._filler = frames, deque[Floats](), np.zeros(0, np.float32)
        self.first = self.stop = 0

    def add(self, table: Table, filler: Floats) -> None:
        while self.stop - self.first >= self._most + lanes.WIDTH:
            self._chunks.popleft()
            self.first, self._filler = self.first + lanes.WIDTH, self._filler[lanes.WIDTH :]
        self._chunks.extend(table.scores)
        self.stop, self._filler = self.stop + table.frames, np.append(self._filler, filler)

    def ratios(self, start: int, stop: int, columns: Ints) -> Floats:
        """Of shape [frames, columns], given the rows that each column adds up."""
        (chunk, skipped), own = (
            divmod(start - self.first, lanes.WIDTH),
            slice(start - self.first, stop - self.first),
        )
        chunks = (self._chunks[n] for n in range(chunk, -(-own.stop // lanes.WIDTH)))
        scores = np.concatenate([rows[columns.T].sum(axis=0).T for rows in chunks])
        return scores[skipped : skipped + stop - start] - self._filler[own, None]


class Verifier:
    def __init__(self, model: Model | NeuralModel, lm: LanguageModelLike, first_rows: Ints) -> None:
        recognizer = Recognizer(model, lm)
        if not recognizer.ngrams:
            raise InputError("hits are verified by an n-gram model, which can begin and end anywhere")
        self._space, self._engine = recognizer.space, open_engine()
        self._columns = self._space.graph.columns + first_rows
        self._words = [comparable(entry.word.plain) for entry in recognizer.lexicon]
        self._vocabulary = set(self._words)

    def __call__(self, keyword: Keyword, peak: Records, recent: Recent) -> Evidence | None:
        """None if some stretch has no path."""
        space, rate = self._space, self._space.frames_per_second
        first = max(int(peak["start"]) - round(BEFORE * rate), recent.first)
        ratios = recent.ratios(first, min(int(peak["end"]) + round(AFTER * rate), recent.stop), self._columns)
        start, end = int(peak["start"]) - first, int(peak["end"]) - first
        ratios = np.pad(ratios, ((0, _FREE_FRAMES), (0, 0)))
        if start < 0 or not (free := self._best(ratios)):
            return None
        sides = self._best(ratios[:start]), self._best(ratios[end:])
        through = peak["total"] / space.lm_weight - sum(side.costs().sum() for side in sides if side)
        gain = float(np.clip(through + free.costs().sum(), -_MOST_GAIN, _MOST_GAIN))
        marks, ends = free.marks("word")
        boundaries = np.append([0] * (first == 0), np.minimum(ends, recent.stop - first))
        distances = abs(boundaries[:, None] - [start, end]).min(axis=0, initial=len(ratios)) / rate
        said = f" {' '.join(self._words[mark - 1] for mark in marks.tolist() if mark != PAUSE)} "
        known = [
            words for own in keyword.readings if self._vocabulary.issuperset(words := [*map(comparable, own)])
        ]
        recognized = any(f" {' '.join(words)} " in said for words in known) if known else None
        return Evidence(gain, recognized, float(np.minimum(distances, _FARTHEST).sum()))

    def _best(self, ratios: Floats) -> Trellis | None:
        for beams in (_BEAMS, _BEAMS.widened(2)) if len(ratios) else ():
            if found := self._engine.search(self._space, None, [Query(ratios)], beams)[0]:
                return found.best_path()
        return None
