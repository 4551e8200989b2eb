"""Statistics from real transcripts: the aligner does its work, and what it is sure of is counted."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

import numpy as np

from bridge.adaptation.statistics import Statistics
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


def gather(model: Model, corpus: Corpus, **options: Any) -> tuple[Statistics, Outcome]:
    """The options are `Aligner`'s."""
    statistics = Statistics.empty(model.acoustic)
    counted = _CountedModel(**{f.name: getattr(model, f.name) for f in fields(Model)}, statistics=statistics)
    used, failures = 0, []
    for result in Aligner(counted, refine=False, **options).align_all(corpus):
        if isinstance(result, Failure):
            failures.append(result)
        elif result.confidence < DOUBTFUL and _whole_id(result.utterance) not in counted.heard:
            failures.append(Failure(result.utterance.id, "its audio hardly matches its transcript"))
        else:
            used += 1
    return statistics, Outcome(used, sorted(failures))


def _whole_id(utterance: Utterance) -> str:
    """The id of the utterance that this one is, or is a piece of."""
    return utterance.id.partition(" ")[0]


def trusted_frames(alignment: Alignment, frames: int) -> Bools:
    """All but those where text and audio disagree. A guessed pronunciation that was heard counts."""
    trusted = np.ones(frames, bool)
    for kind, _, start, end in alignment.flags:
        if kind != "guessed":
            first, stop = (round(time * FRAMES_PER_SECOND) for time in (start - _MARGIN, end + _MARGIN))
            trusted[max(first, 0) : stop] = False
    return trusted


@dataclass(frozen=True, eq=False, kw_only=True)
class _CountedModel(Model):
    """Its searches add each alignment, or each piece of a long one, to the statistics."""

    statistics: Statistics
    heard: set[str] = field(default_factory=set)

    def passes(
        self, engine: str, device: str, adaptation: Sequence[Beams], final: Beams, partial: bool
    ) -> Runner:
        return _CountingRunner(self, super().passes(engine, device, adaptation, final, partial))


@dataclass(frozen=True)
class _CountingRunner:
    model: _CountedModel
    runner: Runner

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

        # Added here and not on the threads, so that the sums do not depend on how many there are.
        for kept in self.runner.run(corpus, space_for, keep, label, jobs):
            result, frames, path = (kept, None, None) if isinstance(kept, Failure) else kept
            if isinstance(result, Alignment) and result.confidence >= DOUBTFUL:
                assert frames is not None and path
                trusted = trusted_frames(result, len(frames))
                self.model.statistics.add(self.model.acoustic, frames, path, trusted)
                self.model.heard.add(_whole_id(result.utterance))
            yield result
