"""What decoding and alignment share: features, then searches that adapt to each speaker."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Protocol, TypeVar

from bridge.acoustic.adaptation import SpeakerAdapter
from bridge.acoustic.densities import Densities
from bridge.acoustic.model import AcousticModel, side_by_side
from bridge.acoustic.posteriors import Occupancy
from bridge.corpus.utterance import Corpus, Utterance
from bridge.features.extraction import Speech, extract
from bridge.runtime.executors import Workers, workers
from bridge.runtime.failures import Failure
from bridge.runtime.progress import progress
from bridge.search.engine import Engine, Query, search_all
from bridge.search.space import Beams, SearchSpace
from bridge.search.trellis import Trellis
from lexicons import InputError
from lexicons.arrays import Floats

logger = logging.getLogger(__name__)

R = TypeVar("R")

Finish = Callable[[Utterance, Query, SearchSpace, Trellis | None], R | Failure]

BATCH_SECONDS = 1800.0


class Runner(Protocol):
    def run(
        self,
        corpus: Corpus,
        space_for: Callable[[list[Utterance]], SearchSpace],
        finish: Finish[R],
        label: str,
        jobs: int | None,
    ) -> Iterator[R | Failure]:
        """One result for each utterance. The graph has one start for them all, or one for each."""


class Passes:
    def __init__(
        self, model: AcousticModel, engine: Engine, adaptation: Sequence[Beams], final: Beams, partial: bool
    ) -> None:
        """Each of the `adaptation` searches re-estimates every speaker's transform."""
        self._model, self._engine, self._final, self._partial = model, engine, final, partial
        self._adaptation = adaptation if model.is_adaptive else []

    def run(
        self,
        corpus: Corpus,
        space_for: Callable[[list[Utterance]], SearchSpace],
        finish: Finish[R],
        label: str,
        jobs: int | None,
    ) -> Iterator[R | Failure]:
        model = self._model
        narrow = sum(u.recording.audio.sampling_rate < model.sampling_rate for u in corpus)
        if narrow:
            message = "%d utterances are sampled below the model's %d Hz, which costs accuracy"
            logger.warning(message, narrow, model.sampling_rate)
        yield from corpus.failures
        sources, projections = [s.source for s in model.streams], [s.projection for s in model.streams]
        with progress(label, len(corpus) * (len(self._adaptation) + 1)) as advance:
            for batch in corpus.batches(BATCH_SECONDS):
                # Not held across a yield: the caller's own BLAS calls would be limited to one thread.
                with workers(jobs) as pool:
                    speakers, failures = extract(batch, sources, model.sampling_rate, pool)
                    speakers = list(pool.map(lambda speech: speech.projected(projections), speakers))
                    results = self._recognize(speakers, space_for, finish, pool, advance) if speakers else []
                yield from (*failures, *results)

    def _recognize(
        self,
        speakers: list[Speech],
        space_for: Callable[[list[Utterance]], SearchSpace],
        finish: Callable[[Utterance, Query, SearchSpace, Trellis | None], R],
        pool: Workers,
        advance: Callable[[int], None],
    ) -> list[R]:
        utterances = [utterance for speech in speakers for utterance in speech.utterances]
        space, features = space_for(utterances), [speech.streams for speech in speakers]
        densities = self._model.unadapted_densities

        def queries() -> list[Query]:
            pairs = zip(speakers, features, strict=True)
            frames = (part for speech, streams in pairs for part in speech.split(side_by_side(streams)))
            return [Query(part, n % len(space.graph.starts)) for n, part in enumerate(frames)]

        def occupancy(_: int, trellis: Trellis | None) -> Occupancy | None:
            advance(1)
            if trellis is None:
                return None
            path = trellis.best_path()  # a lattice's posteriors adapt no better
            return path.occupancy(path.posteriors())

        for beams in self._adaptation:
            found = search_all(
                self._engine,
                space,
                densities,
                queries(),
                beams,
                occupancy,
                pool,
                partial=self._partial,
                rough=True,
            )
            features = self._adapted(speakers, features, densities, found, pool)
            densities = self._model.densities

        last = queries()

        def result(number: int, trellis: Trellis | None) -> R:
            advance(1)
            return finish(utterances[number], last[number], space, trellis)

        return search_all(
            self._engine, space, densities, last, self._final, result, pool, partial=self._partial
        )

    def _adapted(
        self,
        speakers: list[Speech],
        scored: list[list[Floats]],
        densities: Densities,
        occupancies: list[Occupancy | None],
        pool: Workers,
    ) -> list[list[Floats]]:
        adapter, remaining = self._adapter, iter(occupancies)
        by_speaker = [list(islice(remaining, len(speech.utterances))) for speech in speakers]

        def adapt(n: int) -> list[Floats]:
            occupancy = Occupancy.joined(by_speaker[n], speakers[n].bounds, len(scored[n]))
            return adapter.adapt(speakers[n].streams, scored[n], densities, occupancy)

        return list(pool.map(adapt, range(len(speakers)), ahead=len(speakers)))

    @cached_property
    def _adapter(self) -> SpeakerAdapter:
        return SpeakerAdapter(
            self._model, [n for n, stream in enumerate(self._model.streams) if stream.unadapted]
        )


def only_result(corpus: Corpus, results: Iterator[R | Failure]) -> R:
    """For the methods that take one utterance: its result, or its failure raised."""
    if (count := len(corpus) + len(corpus.failures)) != 1:
        raise InputError(f"expected one utterance, not {count}; the `_all` methods take a corpus")
    (result,) = results
    if isinstance(result, Failure):
        raise result.error()
    return result
