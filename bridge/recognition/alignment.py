"""An utterance's timed words, syllables and phones, and where its transcript and its audio disagree."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Literal, NamedTuple

import numpy as np

from bridge.corpus.labels import Interval
from bridge.corpus.utterance import Utterance
from lexicons import Entry
from lexicons.arrays import Ints, offsets_of

FlagKind = Literal["guessed", "noise", "mismatch", "missing", "extra"]
ERRORS = "mismatch", "missing", "extra"


class Flag(NamedTuple):
    """`guessed`: so is the pronunciation. `noise`: the token has none, and takes what lies between its
    neighbours. `mismatch`: something else is said there. `missing`: it is not said, and has no length.
    `extra`: speech that the transcript lacks."""

    kind: FlagKind
    word: int | None  # its number in the transcript
    start: float
    end: float


@dataclass(frozen=True)
class Alignment:
    """Times are seconds from the start of the utterance, and silences are gaps."""

    utterance: Utterance
    words: list[Interval]  # every token, spelled as in the transcript
    syllables: list[Interval]  # labelled with their phones; none where the lexicon has no language or marks
    phones: list[Interval]
    log_likelihood: float  # per frame
    entries: list[Entry]  # the pronunciation that each word was given; silence if it was not heard
    leaves: Ints = field(compare=False)  # of each frame, in the first tree: the targets of a hybrid network
    flags: list[Flag] = field(default_factory=list)
    doubt: float = 0.0  # from 0 to 1: evidence against the transcript that was too weak for a flag
    # [frames, chains]: the states that each has left behind, if the model's chains may be out of step.
    places: Ints = field(default_factory=lambda: np.zeros((0, 0), np.int64), compare=False)

    @property
    def confidence(self) -> float:
        """The share of the words that were heard, times that of the speech which they are, less any doubt."""
        unheard = [flag for flag in self.flags if flag.kind in ERRORS]
        words = len(self.words) - sum(flag.kind == "noise" for flag in self.flags)
        heard = words - sum(flag.word is not None for flag in unheard)
        said, other = (sum(x.end - x.start for x in own) for own in (self.phones, unheard))
        return (
            (1 - self.doubt) * (heard / words if words else 1.0) * (said / (said + other) if other else 1.0)
        )

    @property
    def is_spoken(self) -> list[bool]:
        """For each word: whether it is speech that has a place in the audio."""
        absent = {flag.word for flag in self.flags if flag.kind in ("noise", "missing")}
        return [number not in absent for number in range(len(self.words))]

    def spoken(self) -> "Alignment":
        """As if the transcript had only those words."""
        if all(kept := self.is_spoken):
            return self
        words, prosody = list(compress(self.words, kept)), self.utterance.prosody
        text, prosody = " ".join(word.label for word in words), prosody and tuple(compress(prosody, kept))
        utterance = replace(self.utterance, text=text, prosody=prosody, word_times=None)
        return replace(
            self, utterance=utterance, words=words, entries=list(compress(self.entries, kept)), flags=[]
        )


def joined(utterance: Utterance, pieces: Sequence[Alignment]) -> Alignment:
    """From the alignments of pieces that cover it, in order."""
    words: list[Interval] = []
    syllables: list[Interval] = []
    phones: list[Interval] = []
    flags: list[Flag] = []
    for piece in pieces:
        offset = piece.utterance.start - utterance.start
        for kind, word, start, end in piece.flags:
            number = None if word is None else word + len(words)
            flags.append(Flag(kind, number, round(start + offset, 6), round(end + offset, 6)))
        for whole, own in ((words, piece.words), (syllables, piece.syllables), (phones, piece.phones)):
            whole += (interval.shifted(offset) for interval in own)
    leaves, entries = np.concatenate([x.leaves for x in pieces]), [e for x in pieces for e in x.entries]
    figures, frames = [(x.log_likelihood, x.doubt) for x in pieces], [len(x.leaves) for x in pieces]
    likelihood, doubt = np.average(figures, axis=0, weights=frames).tolist()
    passed = offsets_of([x.places.max(initial=-1) + 1 for x in pieces])
    places = np.concatenate([x.places + before for x, before in zip(pieces, passed, strict=False)])
    return Alignment(utterance, words, syllables, phones, likelihood, entries, leaves, flags, doubt, places)
