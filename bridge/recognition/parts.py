"""Working through a corpus in parts that do not depend on each other, here or on a cluster."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from bridge.corpus.utterance import Corpus, Utterance
from bridge.recognition import passes
from bridge.runtime.checkpoints import Checkpoints
from bridge.runtime.cluster import cluster
from bridge.runtime.executors import Executor, Workers
from bridge.runtime.failures import Failure
from bridge.runtime.progress import progress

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
        checkpoints: Checkpoints | None = None,
    ) -> Iterator[R | Failure]:
        """A part is whole groups of speakers, so no result depends on who made it, or when."""
        yield from corpus.failures
        parts = [list(chain.from_iterable(batch)) for batch in corpus.batches(passes.BATCH_SECONDS)]
        pool, task = cluster(self.executor, self.jobs) if self.executor else Workers(), partial(_whole, work)
        results: Iterator[Iterable[R | Failure]]
        if checkpoints:
            results = checkpoints.map("part", pool, task, parts)
        else:
            results = pool.map(task, parts) if self.executor else map(work, map(Corpus, parts))
        with progress("Whole corpus", len(corpus)) as advance:
            for own, part in zip(results, parts, strict=True):
                yield from own
                advance(len(part))


def _whole(work: Callable[[Corpus], Iterable[R]], part: list[Utterance]) -> list[R]:
    return list(work(Corpus(part)))
