"""What decoding and alignment share: features, then searches that adapt to each speaker."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import islice
from typing import Any, NamedTuple, Protocol, TypeVar

from bridge.acoustic.adaptation import SpeakerAdapter
from bridge.acoustic.densities import Densities
from bridge.acoustic.model import AcousticModel, side_by_side
from bridge.acoustic.posteriors import Occupancy
from bridge.corpus.utterance import Corpus, Utterance
from bridge.corpus.video import parted_by_video
from bridge.features.extraction import Speech, extract
from bridge.recognition.modes import Placer, search_places
from bridge.recognition.warping import best_warp, warp_scores, warped
from bridge.runtime.executors import Workers, workers
from bridge.runtime.failures import Failure
from bridge.runtime.progress import progress
from bridge.search.engine import Engine, Query, search_all
from bridge.search.space import Beams, SearchSpace
from bridge.search.trellis import Trellis
from lexicons import InputError
from lexicons.arrays import Floats
from lexicons.modes import Modes

logger = logging.getLogger(__name__)

R = TypeVar("R")
T = TypeVar("T")

Finish = Callable[[Utterance, Query, SearchSpace, Trellis | None], R | Failure]

BATCH_SECONDS = 800.0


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
        self,
        model: AcousticModel,
        engine: Engine,
        adaptation: Sequence[Beams],
        final: Beams,
        partial: bool,
        modes: Modes | None = None,
    ) -> None:
        """Each `adaptation` search re-estimates every speaker's transform, and the first also any warp."""
        self._model, self._engine, self._final, self._partial = model, engine, final, partial
        self._adaptation = adaptation if model.is_adaptive else adaptation[: model.vtln]
        self._placer = Placer(modes)

    def run(
        self,
        corpus: Corpus,
        space_for: Callable[[list[Utterance]], SearchSpace],
        finish: Finish[R],
        label: str,
        jobs: int | None,
    ) -> Iterator[R | Failure]:
        model = self._model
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
        places, features = self._placer(utterances, space_for), [speech.streams for speech in speakers]
        densities = self._model.unadapted_densities

        def search(beams: Beams, then: Callable[..., T], rough: bool) -> list[T]:
            pairs = zip(speakers, features, strict=True)
            frames = [part for speech, streams in pairs for part in speech.split(side_by_side(streams))]
            options: dict[str, Any] = {
                "densities": densities,
                "beams": beams,
                "partial": self._partial,
                "rough": rough,
            }
            return search_places(
                places, frames, partial(search_all, self._engine, pool=pool, **options), then
            )

        def occupancy(_: int, __: Query, ___: SearchSpace, trellis: Trellis | None) -> Occupancy | None:
            advance(1)
            return (
                trellis.best_path().occupancy() if trellis else None
            )  # a lattice's posteriors adapt no better

        for number, beams in enumerate(self._adaptation):
            found = iter(search(beams, occupancy, rough=True))
            occupancies = [
                Occupancy.joined(list(islice(found, len(s.utterances))), s.bounds, len(s.streams))
                for s in speakers
            ]
            if self._model.vtln and not number:
                speakers = list(pool.map(lambda x: self._warped(*x), zip(speakers, occupancies, strict=True)))
                features = [speech.streams for speech in speakers]
            features = self._adapted(speakers, features, densities, occupancies, pool)
            densities = self._model.densities

        def result(number: int, query: Query, space: SearchSpace, trellis: Trellis | None) -> R:
            advance(1)
            return finish(utterances[number], query, space, trellis)

        return search(self._final, result, rough=False)

    def _warped(self, speech: Speech, occupancy: Occupancy) -> Speech:
        model = self._model
        warp = best_warp(warp_scores(model, speech.utterances, speech.bounds, occupancy))
        logger.debug("Speaker %s has the warp %.2f", speech.utterances[0].speaker, warp)
        if warp == 1:
            return speech
        sources = warped([stream.source for stream in model.streams], warp)
        again, failures = extract([speech.utterances], sources, model.sampling_rate, Workers())
        return speech if failures else again[0].projected([stream.projection for stream in model.streams])

    def _adapted(
        self,
        speakers: list[Speech],
        scored: list[list[Floats]],
        densities: Densities,
        occupancies: list[Occupancy],
        pool: Workers,
    ) -> list[list[Floats]]:
        adapter = self._adapter

        def adapt(n: int) -> list[Floats]:
            return adapter.adapt(speakers[n].streams, scored[n], densities, occupancies[n])

        return list(pool.map(adapt, range(len(speakers)), ahead=len(speakers)))

    @cached_property
    def _adapter(self) -> SpeakerAdapter:
        return SpeakerAdapter(
            self._model, [n for n, stream in enumerate(self._model.streams) if stream.unadapted]
        )


class VideoOrAudio(NamedTuple):
    """An audiovisual model's passes, and those for the utterances that have no video."""

    watching: Runner
    listening: Runner

    def run(
        self,
        corpus: Corpus,
        space_for: Callable[[list[Utterance]], SearchSpace],
        finish: Finish[R],
        label: str,
        jobs: int | None,
    ) -> Iterator[R | Failure]:
        yield from corpus.failures
        for runner, part in zip(self, parted_by_video(corpus), strict=True):
            if part:
                yield from runner.run(part, space_for, finish, label, jobs)


def only_result(corpus: Corpus, results: Iterator[R | Failure]) -> R:
    """For the methods that take one utterance: its result, or its failure raised."""
    if (count := len(corpus) + len(corpus.failures)) != 1:
        raise InputError(f"expected one utterance, not {count}; the `_all` methods take a corpus")
    (result,) = results
    if isinstance(result, Failure):
        raise result.error()
    return result
