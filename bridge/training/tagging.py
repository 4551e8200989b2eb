"""Tagging training transcripts from their prosodic labels (B3, B4), and guessing the labels that they lack.

A tag that neither a label nor a guess gives is left to the search.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np

from bridge.corpus.utterance import Corpus, Utterance
from bridge.features.creak import THRESHOLD, creak_scores
from bridge.features.frames import FRAMES_PER_SECOND
from bridge.runtime.executors import Workers
from lexicons import Lexicon
from lexicons.arrays import Ints
from lexicons.entries import EDGES, YES
from lexicons.lookup import HIDDEN, comparable, phrase_ends
from lexicons.modes import Modes
from lexicons.prosody import STRONG, WEAK
from lexicons.schemes.rhythm import PROMINENT
from lexicons.schemes.voice import MODE

logger = logging.getLogger(__name__)

CREAK = "creak"
LABELLED_TAGS = frozenset({*EDGES, PROMINENT, CREAK})
_PAUSE_FRAMES = FRAMES_PER_SECOND * 15 // 100  # that mark a boundary
_CREAKY_FRAMES = 5

Values = list[str | None]  # of one tag for each word: None where the word lacks it, or HIDDEN


class Tagger:
    def __init__(self, corpus: Corpus, lexicon: Lexicon, sampling_rate: int) -> None:
        """For the tags that the lexicon has and the transcripts do not write out."""
        self._corpus, self._lexicon, self._rate = corpus, lexicon, sampling_rate
        written = lexicon.index.stated(lexicon.counts)
        self._modes = Modes.of(lexicon)
        self.tags = (LABELLED_TAGS | ({MODE} if self._modes else set())) & lexicon.index.tags - written
        self.stated = written | self.tags  # by the transcripts that it gives
        labels = [label for utterance in corpus for label in utterance.prosody or ()]
        self._has_boundaries = any(label.boundary is not None for label in labels)
        self._has_accents = any(label.prominence is not None for label in labels)
        if self.tags & set(EDGES) and not self._has_boundaries:
            logger.info("The corpus labels no boundaries, so they are taken from pauses and punctuation")
        if PROMINENT in self.tags and not self._has_accents:
            logger.info(
                "The corpus labels no accents, so each phrase's last content word is taken to have one"
            )
        language = lexicon.language
        self._function_words = set(language.function_words.split()) if language else set()
        self.counts = defaultdict[str, Counter[tuple[str, str | None]]](Counter)  # as form priors take them

    def transcripts(self, spans: Mapping[str, Ints], pool: Workers) -> dict[str, list[str]]:
        """`spans` has the first frame and the end of each word, for the utterances that were aligned."""
        tagged = {}
        found = pool.map(lambda utterance: self._values(utterance, spans.get(utterance.id)), self._corpus)
        for utterance, (values, evidence) in zip(self._corpus, found, strict=True):
            words = utterance.words(self._lexicon)
            tagged[utterance.id] = [
                self._token(word, {name: own[n] for name, own in values.items()})
                for n, word in enumerate(words)
            ]
            for n, word in enumerate(words):
                self._count(self._token(word, {name: own[n] for name, own in evidence.items()}))
        return tagged

    def _values(
        self, utterance: Utterance, spans: Ints | None
    ) -> tuple[dict[str, Values], dict[str, Values]]:
        """For the transcript, and for the priors: guesses beside real labels are too one-sided for those."""
        words = utterance.words(self._lexicon)
        labels = [word.prosody for word in utterance.labelled_words()]
        paused = np.zeros(len(words), bool)
        if spans is not None:
            paused[:-1] = spans[1:, 0] - spans[:-1, 1] >= _PAUSE_FRAMES
        paused[-1:] = True
        breaks = paused | np.array(phrase_ends(utterance.text or ""), bool)
        known = _flags([label.boundary for label in labels], STRONG)
        guessed: Values = [YES if mark else HIDDEN if self._has_boundaries else None for mark in breaks]
        final = [guess if value == HIDDEN else value for value, guess in zip(known, guessed, strict=True)]
        accents = _flags([label.prominence for label in labels], WEAK)
        values = {"final": final, PROMINENT: accents if self._has_accents else self._accents(words, final)}
        if CREAK in self.tags:
            values[CREAK] = [HIDDEN] * len(words) if spans is None else self._creak(utterance, spans)
        if modes := self._modes:
            number = modes.number(utterance.labels.get(modes.label))
            values[MODE] = [modes.names[number] if number else None] * len(words)
        evidence = values | {"final": known if self._has_boundaries else final}
        for own in (values, evidence):
            own["initial"] = [YES, *own["final"][:-1]]
        return values, evidence

    def _accents(self, words: list[str], final: Values) -> Values:
        """A phrase's nuclear accent falls on its last content word, and function words have none."""
        values, waiting = list[str | None](), False
        for word, ends in zip(words[::-1], final[::-1], strict=True):
            waiting, weak = waiting or ends == YES, comparable(word) in self._function_words
            values.append(None if weak else YES if waiting else HIDDEN)
            waiting &= weak
        return values[::-1]

    def _creak(self, utterance: Utterance, spans: Ints) -> Values:
        creaky = creak_scores(utterance.load(self._rate), self._rate) > THRESHOLD
        values: Values = []
        for word, (start, stop) in zip(utterance.words(self._lexicon), spans.tolist(), strict=True):
            early, late = (int(half.sum()) for half in np.array_split(creaky[start:stop], 2))
            place = "initial" if early > 3 * late else "final" if late > 3 * early else "whole"
            forms = {entry.word.tag(CREAK) for entry in self._lexicon[word]}
            values.append(None if early + late < _CREAKY_FRAMES else place if place in forms else "whole")
        return values

    def _token(self, word: str, values: Mapping[str, str | None]) -> str:
        """A word without such a form, as one with no vowel has none, keeps its tags hidden."""
        token = word + "".join(f"[{name}={values[name]}]" for name in sorted(self.tags) if values[name])
        return (
            token if token in self._lexicon else word + "".join(f"[{n}={HIDDEN}]" for n in sorted(self.tags))
        )

    def _count(self, token: str) -> None:
        forms = [self._lexicon.entries[n].word for n in self._lexicon.find(token, self.stated)]
        for name in self.stated:
            if len(values := {word.tag(name) for word in forms}) == 1:
                self.counts[name][forms[0].plain, values.pop()] += 1


def _flags(levels: list[int | None], least: int) -> Values:
    return [HIDDEN if level is None else YES if level >= least else None for level in levels]
