"""Working through a corpus in parts that do not depend on each other, here or on a cluster."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from bridge.corpus.state import corpus_state
from bridge.corpus.utterance import Corpus, Utterance
from bridge.recognition import passes
from bridge.runtime.builtin import model_folder
from bridge.runtime.checkpoints import NO_CHECKPOINTS, Checkpoints
from bridge.runtime.cluster import cluster
from bridge.runtime.executors import Executor, Workers
from bridge.runtime.failures import Failure
from bridge.runtime.fingerprints import named_files
from bridge.runtime.progress import progress
from lexicons.storage import work_folder

R = TypeVar("R")


@dataclass(frozen=True)
class Labour:
    """Who does the work: `jobs` threads here, or that many of an executor's."""

    jobs: int | None = None
    executor: Executor | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """On a worker, a part has one thread."""
        return Labour, (1,)

    @property
    def threads(self) -> int | None:
        return 1 if self.executor else self.jobs

    def in_parts(
        self,
        corpus: Corpus,
        work: Callable[[Corpus], Iterable[R | Failure]],
        checkpoints: Checkpoints = NO_CHECKPOINTS,
        *,
        whole_speakers: bool = False,
    ) -> Iterator[R | Failure]:
        """The corpus's own failures, and then the results of each part."""
        yield from corpus.failures
        parts = parts_of(corpus, whole_speakers=whole_speakers)
        pool, task = cluster(self.executor, self.jobs) if self.executor else Workers(), partial(_whole, work)
        results: Iterator[Iterable[R | Failure]]
        if checkpoints.active:
            results = checkpoints.map("part", pool, task, parts)
        else:
            results = pool.map(task, parts) if self.executor else map(work, map(Corpus, parts))
        with progress("Whole corpus", len(corpus)) as advance:
            for own, part in zip(results, parts, strict=True):
                yield from own
                advance(len(part))


def parts_of(corpus: Corpus, *, whole_speakers: bool = False) -> list[list[Utterance]]:
    """A part is whole groups of speakers, so no result depends on who made it, or when."""
    parts: list[list[Utterance]] = []
    for batch in corpus.batches(passes.BATCH_SECONDS):
        if not (whole_speakers and parts and parts[-1][-1].speaker == batch[0][0].speaker):
            parts.append([])
        parts[-1] += chain.from_iterable(batch)
    return parts


def checkpoints_for(
    staging: Path, task: str, model: object, corpus: Corpus, options: Mapping[str, Any]
) -> Checkpoints:
    """Those of a command that works through a corpus into that `output_folder`."""
    if corpus.duration < passes.BATCH_SECONDS:  # one part, so there is nothing to resume
        return Checkpoints(work_folder(staging))
    settings = {name: value for name, value in sorted(options.items()) if name not in ("jobs", "executor")}
    files = [Path(value) for value in settings.values() if isinstance(value, str)]  # any may name one
    if isinstance(model, str | os.PathLike):
        files += [model_folder(model), *named_files(model := os.fspath(model))]
    return Checkpoints(work_folder(staging), (task, model, settings, files, corpus_state(corpus)))


def _whole(work: Callable[[Corpus], Iterable[R]], part: list[Utterance]) -> list[R]:
    return list(work(Corpus(part)))
