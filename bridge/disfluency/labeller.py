"""Labelling text, by rules or with trained weights."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np

from bridge.disfluency import features
from bridge.disfluency.copies import FILLER, LONGEST, MARKER, SIZES, Copies, Words
from bridge.disfluency.loglinear import Weights
from bridge.disfluency.repairs import EDT, REP, Labelled, Repair, is_word
from bridge.disfluency.rules import Rules
from bridge.disfluency.spans import best_spans, span_posteriors, word_posteriors
from lexicons import Language
from lexicons.archives import open_archive, save_archive
from lexicons.arrays import Floats, Ints, offsets_of
from lexicons.languages.language import LanguageLike
from lexicons.text import AnyPath

_KIND, _VERSION = "disfluency model", 1
_STEPS = ("kinds", "reparanda", "alterations")
_TIE_BREAK = 0.01
_BATCH = 1000  # utterances

Text = str | Sequence[str]  # an utterance, or its tokens


class DisfluencyLabeller:
    """Finds fillers, then reparanda among the other words, then each one's alteration. This one by rules."""

    def __init__(self, language: LanguageLike = "en") -> None:
        self.rules = Rules(Language.load(language))

    @staticmethod
    def load(path: AnyPath) -> "TrainedLabeller":
        with open_archive(Path(path), _KIND, _VERSION) as (content, arrays):
            weights = []
            for step in _STEPS:
                values = arrays.real(f"{step}_values", None)
                weights.append(Weights(arrays[f"{step}_keys"].astype(np.uint64).reshape(len(values)), values))
            threshold = msgspec.convert(content["threshold"], float)
            return TrainedLabeller(msgspec.convert(content["language"], Language), weights, threshold)

    def label(self, text: Text) -> Labelled:
        return next(self.label_all([text]))

    def label_all(self, texts: Iterable[Text]) -> Iterator[Labelled]:
        """Much faster than labelling each in turn."""
        utterances = (tuple(filter(is_word, _tokens(text))) for text in texts)
        while batch := list(islice(utterances, _BATCH)):
            yield from self._label(batch)

    def fluent(self, text: Text) -> str:
        return without_disfluencies(text, self.label(text))

    def kinds(self, text: Words) -> Ints:
        return self.rules.kinds(text)

    def reparanda(self, copies: Copies) -> Floats:
        return self.rules.reparanda(copies)

    def alterations(self, copies: Copies, ends: Ints, sizes: Ints) -> Ints:
        return self.rules.alterations(copies, ends, sizes)

    def _label(self, utterances: list[tuple[str, ...]]) -> Iterator[Labelled]:
        text, bounds = Words.of(utterances), offsets_of(list(map(len, utterances)))
        copies = Copies(text, kinds := self.kinds(text))
        ends, sizes = best_spans(np.where(copies.possible, self.reparanda(copies), -np.inf))
        repairs: list[list[Repair]] = [[] for _ in utterances]
        at = copies.positions
        for last, size, altered in zip(ends, sizes, self.alterations(copies, ends, sizes), strict=True):
            number = copies.utterances[last]
            resumption = at[last + 1] if copies.remaining[last] else bounds[number + 1]
            marks = at[last + 1 - size], at[last] + 1, resumption, max(at[last + altered] + 1, resumption)
            repairs[number].append(Repair(*(int(mark - bounds[number]) for mark in marks)))
        for words, found, own in zip(utterances, repairs, np.split(kinds, bounds[1:-1]), strict=True):
            fillers, markers = (frozenset(np.flatnonzero(own == kind).tolist()) for kind in (FILLER, MARKER))
            yield Labelled(words, tuple(found), fillers, markers)


class TrainedLabeller(DisfluencyLabeller):
    def __init__(self, language: Language, weights: Sequence[Weights], threshold: float) -> None:
        """A word is REP if its posterior is above `threshold`, which so trades recall for precision."""
        super().__init__(language)
        self._kinds, self._reparanda, self._alterations = weights
        self.threshold = threshold

    def save(self, path: AnyPath) -> None:
        steps = zip(_STEPS, (self._kinds, self._reparanda, self._alterations), strict=True)
        arrays = {f"{step}_{name}": array for step, own in steps for name, array in own._asdict().items()}
        content = {"language": self.rules.language, "threshold": self.threshold}
        save_archive(Path(path), _KIND, _VERSION, content, arrays)

    def kinds(self, text: Words) -> Ints:
        return self._kinds.scores(features.of_kinds(text, self.rules)).argmax(axis=1)

    def reparanda(self, copies: Copies) -> Floats:
        """The posteriors of words decide which are REP, and those of spans only where they are cut."""
        scores = self._reparanda.scores(features.of_reparanda(copies, self.rules))
        _, spans = span_posteriors(np.where(copies.possible, scores, -np.inf))
        gains = copies.around(word_posteriors(spans) - self.threshold, 1 - SIZES).cumsum(axis=1)
        return gains + _TIE_BREAK * np.log(spans + np.finfo(float).tiny)

    def alterations(self, copies: Copies, ends: Ints, sizes: Ints) -> Ints:
        scores = self._alterations.scores(features.of_alterations(copies, self.rules, ends, sizes))
        return np.where(np.arange(LONGEST + 1) <= copies.remaining[ends, None], scores, -np.inf).argmax(
            axis=1
        )


def without_disfluencies(text: Text, labelled: Labelled) -> str:
    """As written, less reparanda and edits. Free-standing punctuation and noises go with the word before."""
    labels, kept, dropping = iter(labelled.labels), [], False
    for token in _tokens(text):
        if is_word(token):
            dropping = next(labels) in (REP, EDT)
        if not dropping:
            kept.append(token)
    return " ".join(kept)


def _tokens(text: Text) -> Sequence[str]:
    return text.split() if isinstance(text, str) else text
