"""Scoring a lattice's words by how well their pronunciations account for the landmarks (H17)."""

import logging
from functools import lru_cache
from itertools import pairwise

import numpy as np

from bridge.features.frames import FRAMES_PER_SECOND
from bridge.landmarks.bank import MAXENT_OFFSETS, Landmarks
from bridge.landmarks.pronunciations import MODELS
from bridge.landmarks.segments import WordModel, fit
from bridge.lattice.lattice import Lattice
from bridge.runtime.failures import UtteranceError
from lexicons import SILENCE, InputError
from lexicons.arrays import Floats, Ints
from lexicons.text import AnyPath, listed

logger = logging.getLogger(__name__)

_MOST_OVERSHOOT = 50  # frames by which a lattice may outlast its audio
_FRAMES_AT_ONCE = 6000  # in which arcs start, for an hour's columns would take gigabytes
_CONTEXT = max(MAXENT_OFFSETS)
_TOO_BRIEF = 3.0  # a word with too few frames for its phones loses this many times what others do


class LandmarkScorer:
    """`pronunciations` is `maxent`, `canonical` or `articulatory`. It hears only the classifiers whose
    accuracy is at least `least_accuracy`."""

    thread_safe = True

    def __init__(self, bank: Landmarks, pronunciations: str = "maxent", least_accuracy: float = 0.0) -> None:
        if pronunciations not in MODELS:
            raise InputError(f"{pronunciations!r} is not among the pronunciation models: {', '.join(MODELS)}")
        self.heard = bank.calibration.accuracies >= least_accuracy
        if not self.heard.any():
            raise InputError(f"no classifier has an accuracy of {least_accuracy}; accuracies go up to 1")
        self._bank, self._words = bank, lru_cache(1 << 14)(self._models)
        self._model = MODELS[pronunciations](bank, self.heard)
        self.missing: set[str] = set()  # the words met so far that it cannot pronounce

    @classmethod
    def load(
        cls, folder: AnyPath, pronunciations: str = "maxent", least_accuracy: float = 0.0, device: str = "cpu"
    ) -> "LandmarkScorer":
        return cls(Landmarks.load(folder, device), pronunciations, least_accuracy)

    def rescore(self, lattice: Lattice, name: str) -> Lattice:
        lattice.spans("the landmark scorer")
        if lattice.utterance is None:
            raise UtteranceError("the landmark scorer needs its audio: give a corpus that has this utterance")
        return lattice.with_scores(name, self.scores(lattice, self._bank.log_odds(lattice.utterance)))

    def scores(self, lattice: Lattice, log_odds: Floats) -> Floats:
        """Of each arc, given the bank's outputs: at most 0, which is what each frame's best column gives."""
        edges = np.rint(np.array(lattice.spans("the landmark scorer")) * FRAMES_PER_SECOND).astype(np.int64)
        if edges.max() > len(log_odds) + _MOST_OVERSHOOT:
            raise UtteranceError(f"its lattice lasts {lattice.times[-1]:g} s, which is longer than its audio")
        (starts, stops), scores = edges.clip(0, len(log_odds)), np.empty(len(lattice))
        words = ["", *(word.plain for word in lattice.symbols[1:])]
        windows = starts // _FRAMES_AT_ONCE
        order = np.lexsort((stops, starts, lattice.labels, windows))
        for arcs in np.split(order, np.flatnonzero(np.diff(windows[order])) + 1):
            scores[arcs] = self._fitted(log_odds, words, lattice.labels[arcs], starts[arcs], stops[arcs])
        unknown = [words[label] for label in np.unique(lattice.labels[np.isnan(scores)])]
        if unknown and not self.missing:
            logger.warning(
                "Words that the landmarks' lexicon lacks get an average score: %s", listed(unknown)
            )
        self.missing.update(unknown)

        lengths, fitted = stops - starts, np.isfinite(scores)
        rate = scores[fitted].sum() / max(lengths[fitted].sum(), 1)
        return np.where(fitted, scores, rate * lengths * np.where(np.isnan(scores), 1, _TOO_BRIEF))

    def _fitted(self, log_odds: Floats, words: list[str], labels: Ints, starts: Ints, stops: Ints) -> Floats:
        """Of arcs in order of label and time: NaN for an unknown word, and -inf for one too brief."""
        first = max(starts.min() - _CONTEXT, 0)
        frames = self._model.columns(log_odds[first : stops.max() + _CONTEXT]).astype(np.float32, copy=False)
        frames -= frames.max(axis=1, keepdims=True)
        starts, stops, scores = starts - first, stops - first, np.full(len(labels), -np.inf)
        for a, b in pairwise([0, *(np.flatnonzero(np.diff(labels)) + 1).tolist(), len(labels)]):
            if not (models := self._words(words[labels[a]])):
                scores[a:b] = np.nan
            for model in models:
                fit(frames, model, starts[a:b], stops[a:b], scores[a:b])
        return scores

    def _models(self, word: str) -> list[WordModel]:
        lexicon = self._bank.lexicon
        spellings = [lexicon.entries[n].phones for n in lexicon.find(word)] if word else [(SILENCE,)]
        return list(filter(None, map(self._model.word, spellings)))


def open_scorer(
    folder: str, pronunciations: str = "maxent", least_accuracy: float = 0.0, device: str = "cpu"
) -> LandmarkScorer:
    return LandmarkScorer.load(folder, pronunciations, least_accuracy, device)
