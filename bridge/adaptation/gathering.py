"""Evidence from real transcripts: the aligner does its work, and what it is sure of is passed on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, TypeVar

import numpy as np

from bridge.acoustic.model import AcousticModel
from bridge.acoustic.posteriors import Occupancy
from bridge.corpus.utterance import Corpus, Utterance
from bridge.features.frames import FRAMES_PER_SECOND
from bridge.recognition.aligner import Aligner
from bridge.recognition.alignment import Alignment
from bridge.recognition.model import Model
from bridge.recognition.passes import Finish, Runner
from bridge.recognition.review import DOUBTFUL
from bridge.runtime.failures import Failure, Outcome
from bridge.search.engine import Query
from bridge.search.space import Beams, SearchSpace
from bridge.search.trellis import Trellis
from lexicons.arrays import Bools, Floats

R = TypeVar("R")

_MARGIN = 0.05  # seconds on each side of a flag, where the neighbours may have been stretched to fit


class Heard(NamedTuple):
    """An aligned utterance, or a piece of a long one."""

    utterance: Utterance
    model: AcousticModel  # that scored it; multi-path units add Gaussians and transitions after its own
    frames: Floats  # as the last search scored them: after any warp and fMLLR
    path: Trellis
    trusted: Bools  # of each frame
    whole: str = ""  # the id of the utterance in the corpus

    def occupancy(self) -> Occupancy:
        """Of the trusted frames."""
        every = self.path.occupancy(self.path.posteriors())
        return every.where(self.trusted[every.frames])

    def speech(self) -> int:
        """How many of the trusted frames are not silence."""
        return int(self.model.speech_leaves(0)[self.occupancy().leaves[:, 0]].sum())


def gather(model: Model, corpus: Corpus, add: Callable[[Heard], None], **options: Any) -> Outcome:
    """`add` is called on this thread, in an order that `jobs` does not change. Options are `Aligner`'s."""
    ids, used, failures = {utterance.id for utterance in corpus}, set[str](), []

    def listener(heard: Heard) -> None:
        own = heard.utterance.id
        used.add(whole := own if own in ids else own.rpartition(" ")[0])
        add(heard._replace(whole=whole))

    overheard = _Overheard(**{f.name: getattr(model, f.name) for f in fields(Model)}, listener=listener)
    for result in Aligner(overheard, refine=False, **options).align_all(corpus):
        if isinstance(result, Failure):
            failures.append(result)
        elif result.utterance.id not in used:
            failures.append(Failure(result.utterance.id, "its audio hardly matches its transcript"))
    return corpus.outcome(failures)


def _trusted(alignment: Alignment, frames: int) -> Bools:
    """All but those where text and audio disagree. A guessed pronunciation that was heard counts."""
    trusted = np.ones(frames, bool)
    for kind, _, start, end in alignment.flags:
        if kind != "guessed":
            first, stop = (round(time * FRAMES_PER_SECOND) for time in (start - _MARGIN, end + _MARGIN))
            trusted[max(first, 0) : stop] = False
    return trusted


@dataclass(frozen=True, eq=False, kw_only=True)
class _Overheard(Model):
    """A model whose searches report each alignment that they lead to."""

    listener: Callable[[Heard], None]

    def passes(
        self, engine: str, device: str, adaptation: Sequence[Beams], final: Beams, partial: bool
    ) -> Runner:
        runner = super().passes(engine, device, adaptation, final, partial)
        return _Reporting(runner, self.acoustic, self.listener)


@dataclass(frozen=True)
class _Reporting:
    runner: Runner
    model: AcousticModel
    listener: Callable[[Heard], None]

    def run(
        self,
        corpus: Corpus,
        space_for: Callable[[list[Utterance]], SearchSpace],
        finish: Finish[R],
        label: str,
        jobs: int | None,
    ) -> Iterator[R | Failure]:
        def keep(
            utterance: Utterance, query: Query, space: SearchSpace, found: Trellis | None
        ) -> tuple[R | Failure, Floats, Trellis | None]:
            return finish(utterance, query, space, found), query.frames, found and found.best_path()

        for kept in self.runner.run(corpus, space_for, keep, label, jobs):
            if isinstance(kept, Failure):
                yield kept
                continue
            result, frames, path = kept
            if path and isinstance(result, Alignment) and result.confidence >= DOUBTFUL:
                self.listener(
                    Heard(result.utterance, self.model, frames, path, _trusted(result, len(frames)))
                )
            yield result
