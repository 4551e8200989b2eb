"""Evidence from real transcripts: the aligner does its work, and what it is sure of is passed on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, TypeVar

import numpy as np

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
from lexicons.prosody import Span

R = TypeVar("R")

Doubts = dict[str, list[Span]]  # by utterance: times in its recording where its words may be wrong
_Listener = Callable[[Alignment, Floats, Trellis], None]

_MARGIN = 0.05  # seconds on each side of a flag, where the neighbours may have been stretched to fit


class Heard(NamedTuple):
    """An aligned utterance, or a piece of a long one."""

    utterance: Utterance
    frames: Floats  # as the last search scored them: after any warp and fMLLR
    path: Trellis
    trusted: Bools  # of each frame

    def occupancy(self) -> Occupancy:
        """Of the trusted frames."""
        every = self.path.occupancy(self.path.posteriors())
        return every.where(self.trusted[every.frames])


def gather(
    model: Model, corpus: Corpus, doubts: Doubts, add: Callable[[Heard], None], **options: Any
) -> Outcome:
    """`add` is called on this thread, in an order that `jobs` does not change. Options are `Aligner`'s."""
    ids, used, failures = {utterance.id for utterance in corpus}, set[str](), []

    def listener(alignment: Alignment, frames: Floats, path: Trellis) -> None:
        piece = alignment.utterance
        used.add(whole := piece.id if piece.id in ids else piece.id.rpartition(" ")[0])
        # A guessed pronunciation that was heard is as good as any.
        spans = [(flag.start, flag.end) for flag in alignment.flags if flag.kind != "guessed"]
        spans += [(start - piece.start, end - piece.start) for start, end in doubts.get(whole, ())]
        add(Heard(piece, frames, path, _outside(spans, len(frames))))

    overheard = _Overheard(**{f.name: getattr(model, f.name) for f in fields(Model)}, listener=listener)
    for result in Aligner(overheard, refine=False, **options).align_all(corpus):
        if isinstance(result, Failure):
            failures.append(result)
        elif result.utterance.id not in used:
            failures.append(Failure(result.utterance.id, "its audio hardly matches its transcript"))
    return Outcome(len(corpus) + len(corpus.failures) - len(failures), sorted(failures))


def _outside(spans: list[Span], frames: int) -> Bools:
    outside = np.ones(frames, bool)
    for start, end in spans:
        first, stop = (max(round(time * FRAMES_PER_SECOND), 0) for time in (start - _MARGIN, end + _MARGIN))
        outside[first:stop] = False
    return outside


@dataclass(frozen=True, eq=False, kw_only=True)
class _Overheard(Model):
    """A model whose searches report each alignment that they lead to."""

    listener: _Listener

    def passes(
        self, engine: str, device: str, adaptation: Sequence[Beams], final: Beams, partial: bool
    ) -> Runner:
        return _Reporting(super().passes(engine, device, adaptation, final, partial), self.listener)


@dataclass(frozen=True)
class _Reporting:
    runner: Runner
    listener: _Listener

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
                self.listener(result, frames, path)
            yield result
