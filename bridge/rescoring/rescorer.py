"""Applying scorers to many lattices, so that a fault costs only its own utterance."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import groupby, islice
from typing import TYPE_CHECKING, Any

import numpy as np

from bridge.lattice.files import LatticesLike, read_lattices
from bridge.lattice.hypothesis import Hypothesis
from bridge.lattice.lattice import Lattice, ScorerLike
from bridge.lattice.ngram import NgramScorer
from bridge.rescoring.naming import open_scorer
from bridge.runtime.executors import workers
from bridge.runtime.failures import Failure, UtteranceError
from bridge.runtime.progress import progress
from lexicons import InputError, NgramModel
from lexicons.text import AnyPath

if TYPE_CHECKING:
    from bridge.recognition.model import ModelLike
    from bridge.rescoring.k2_batch import K2Batch

Scorers = Mapping[str, ScorerLike | str] | Iterable[str]
Result = Lattice | Failure

BATCH = 128  # lattices


class Rescorer:
    """Scorers by column, or as the command names them. N-gram models go first, and the rest in order.

    `beam` prunes each lattice beforehand. `old_lm` is the model that made Kaldi's or icefall's graph: what
    it does not account for in `lm` moves to `pronunciation`. `model` recovers missing word times.
    """

    def __init__(
        self,
        scorers: Scorers = (),
        *,
        beam: float | None = None,
        old_lm: NgramModel | AnyPath | None = None,
        model: "ModelLike | None" = None,
        engine: str = "native",
        device: str = "cpu",
        jobs: int | None = None,
    ) -> None:
        if engine == "k2":
            from bridge.search.k2_engine import k2_device

            k2_device(device)
        elif (engine, device) != ("native", "cpu"):
            raise InputError("rescoring runs on the native engine on the CPU, or on k2 on any device")
        if isinstance(scorers, Mapping):
            named = [(name, open_scorer(x)[1] if isinstance(x, str) else x) for name, x in scorers.items()]
        else:
            named = list(map(open_scorer, [scorers] if isinstance(scorers, str) else scorers))
        if len(dict(named)) < len(named):
            raise InputError("two scorers would fill the same column; name one, as in COLUMN=KIND:ARGUMENT")
        self._ngrams = {name: scorer for name, scorer in named if isinstance(scorer, NgramScorer)}
        self._others = {name: scorer for name, scorer in named if name not in self._ngrams}
        self._beam, self._jobs, self._device = beam, jobs, device if engine == "k2" else None
        self._old_lm, self._retimer = None if old_lm is None else NgramScorer(old_lm), None
        if model is not None:
            from bridge.recognition.retiming import Retimer

            self._retimer = Retimer(model, jobs=jobs)

    def rescore_all(self, lattices: LatticesLike, **reading: Any) -> Iterator[Result]:
        """A lattice or a failure for each. The options are those of `read_lattices`."""
        with progress("Rescoring", None) as advance:
            for batch in batches_of(read_lattices(lattices, **reading)):
                yield from self.rescore_batch(batch)
                advance(len(batch))

    def rescore_batch(self, batch: list[Result]) -> list[Result]:
        batch = _each(self._prepared, batch, self._jobs)
        if self._device and self._ngrams:
            rescored = (own.rescore(**self._ngrams).lattices() for own in self._on_k2(batch))
            batch = _in_place_of(batch, [lattice for own in rescored for lattice in own])
        if self._retimer:
            batch = self._retimer.retime_all(batch)
        if not self._others:
            return batch
        # A scorer says so if several threads may call it.
        safe = all(getattr(scorer, "thread_safe", False) for scorer in self._others.values())
        return _each(lambda x: x.rescore(**self._others), batch, self._jobs if safe else 1)

    def best_paths(self, lattices: list[Lattice]) -> list[Hypothesis]:
        if self._device:
            return [path for batch in self._on_k2(lattices) for path in batch.best()]
        return [lattice.best() for lattice in lattices]

    def _prepared(self, lattice: Lattice) -> Lattice:
        if self._beam is not None:
            lattice = lattice.prune(self._beam)
        if self._old_lm:
            graph = lattice.scores["lm"] + lattice.scores.get("pronunciation", np.zeros(len(lattice)))
            weight = lattice.weights["lm"]
            lattice = lattice.with_scores("pronunciation", graph).rescore(lm=self._old_lm)
            rest = lattice.scores["pronunciation"] - lattice.scores["lm"]
            lattice = lattice.with_scores("pronunciation", rest).weighted(pronunciation=weight)
        if not self._device:
            return lattice.rescore(**self._ngrams)
        for scorer in self._ngrams.values():
            scorer.labels(lattice)  # so that a lattice that it refuses fails alone
        return lattice

    def _on_k2(self, results: Iterable[Result]) -> Iterator["K2Batch"]:
        from bridge.rescoring.k2_batch import K2Batch

        for _, alike in groupby((x for x in results if isinstance(x, Lattice)), key=lambda x: x.weights):
            yield K2Batch.of(list(alike), self._device or "cpu")


def batches_of(results: Iterator[Result]) -> Iterator[list[Result]]:
    while batch := list(islice(results, BATCH)):
        yield batch


def _each(change: Callable[[Lattice], Lattice], batch: list[Result], jobs: int | None) -> list[Result]:
    def attempt(result: Result) -> Result:
        if isinstance(result, Failure):
            return result
        try:
            return change(result)
        except UtteranceError as error:
            return Failure(result.id, str(error))

    with workers(jobs) as pool:
        return list(pool.map(attempt, batch, ahead=len(batch)))


def _in_place_of(batch: list[Result], lattices: list[Lattice]) -> list[Result]:
    remaining = iter(lattices)
    return [result if isinstance(result, Failure) else next(remaining) for result in batch]
