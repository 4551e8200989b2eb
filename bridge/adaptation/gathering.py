"""Evidence from real transcripts: the aligner does its work, and what it is sure of is passed on."""

from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from bridge.acoustic.model import AcousticModel
from bridge.acoustic.posteriors import Occupancy
from bridge.corpus.utterance import Corpus, Utterance
from bridge.features.frames import FRAMES_PER_SECOND
from bridge.recognition.aligner import Aligner
from bridge.recognition.alignment import Alignment
from bridge.recognition.model import Model
from bridge.recognition.parts import parts_of
from bridge.recognition.review import DOUBTFUL
from bridge.runtime.checkpoints import NO_CHECKPOINTS, Checkpoints
from bridge.runtime.failures import Failure, Outcome
from bridge.runtime.progress import progress
from bridge.search.trellis import Trellis
from lexicons.arrays import Bools, Floats

_MARGIN = 0.05  # seconds on each side of a flag, where the neighbours may have been stretched to fit


class Heard(NamedTuple):
    """An aligned utterance, or a piece of a long one."""

    utterance: Utterance
    model: AcousticModel  # that scored it; multi-path units add Gaussians and transitions after its own
    frames: Floats  # as the last search scored them: after any warp and fMLLR
    path: Trellis
    trusted: Bools  # of each frame
    whole: str  # the id of the utterance in the corpus

    def occupancy(self) -> Occupancy:
        """Of the trusted frames."""
        every = self.path.occupancy()
        return every.where(self.trusted[every.frames])

    def speech(self) -> int:
        """How many of the trusted frames are not silence."""
        return int(self.model.speech_leaves(0)[self.occupancy().leaves[:, 0]].sum())


class Evidence(Protocol):
    def add(self, heard: Heard) -> None:
        """Called on the gathering thread, in an order that `jobs` does not change."""


E = TypeVar("E", bound=Evidence)


def gather(
    model: Model, corpus: Corpus, evidence: E, checkpoints: Checkpoints = NO_CHECKPOINTS, **options: Any
) -> tuple[E, Outcome]:
    """The evidence, with the corpus added to it. The options are `Aligner`'s."""
    aligner = Aligner(model, refine=False, **options)
    assert isinstance(aligner.scored, Model)
    trace, scored = aligner.tracer(corpus), aligner.scored.acoustic

    def hear(state: tuple[E, set[str], list[Failure]], part: list[Utterance]) -> None:
        evidence, used, failures = state
        for result in trace(Corpus(part)):
            if isinstance(result, Failure):
                failures.append(result)
            elif result.alignment.confidence >= DOUBTFUL:
                alignment, whole, frames, path = result
                trusted = _trusted(alignment, len(frames))
                evidence.add(Heard(alignment.utterance, scored, frames, path, trusted, whole))
                used.add(whole)
        advance(len(part))

    start = evidence, set[str](), list(corpus.failures)
    with progress("Whole corpus", len(corpus)) as advance:
        evidence, used, failures = checkpoints.fold("evidence", hear, parts_of(corpus), start)
    accounted = used | {failure.utterance for failure in failures}
    failures += [
        Failure(u.id, "its audio hardly matches its transcript") for u in corpus if u.id not in accounted
    ]
    return evidence, corpus.outcome(failures)


def _trusted(alignment: Alignment, frames: int) -> Bools:
    """All but those where text and audio disagree. A guessed pronunciation that was heard counts."""
    trusted = np.ones(frames, bool)
    for kind, _, start, end in alignment.flags:
        if kind != "guessed":
            first, stop = (round(time * FRAMES_PER_SECOND) for time in (start - _MARGIN, end + _MARGIN))
            trusted[max(first, 0) : stop] = False
    return trusted
