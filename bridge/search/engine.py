"""The interface of a search engine, and the retries that every engine gets."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol, TypeVar

from bridge.acoustic.densities import Densities
from bridge.runtime.executors import Workers
from bridge.search.space import Beams, SearchSpace
from bridge.search.timing import LEAST_BEAM, with_durations
from bridge.search.trellis import Trellis
from lexicons.arrays import Floats
from lexicons.plugins import load_plugin

R = TypeVar("R")

_WIDENINGS = (2, 4, 16)


class Query(NamedTuple):
    frames: Floats  # features; or, with no densities, the log likelihood of each of the graph's columns
    start: int = 0  # which of the graph's starts


class Engine(Protocol):
    batch_frames: int  # how many frames it likes to be given at once
    threaded: bool  # whether calling it from several threads helps

    def search(
        self, space: SearchSpace, densities: Densities | None, queries: Sequence[Query], beams: Beams
    ) -> list[Trellis | None]:
        """For each query the surviving paths, or None if none reached the end of the graph."""


def open_engine(name: str = "native", device: str = "cpu") -> Engine:
    engine: Engine = load_plugin("engines", name)(device)
    return engine


def search_all(
    engine: Engine,
    space: SearchSpace,
    densities: Densities | None,
    queries: Sequence[Query],
    beams: Beams,
    finish: Callable[[int, Trellis | None], R],
    pool: Workers,
    *,
    partial: bool = False,
    rough: bool = False,
) -> list[R]:
    """`finish` applied to each query's number and trellis, on the thread that searched for it.

    An empty search is retried with wider beams and then, with `partial`, allowed to stop anywhere. A `rough`
    one does without explicit durations.
    """
    timed, wanted = bool(space.timing) and not rough, beams.lattice_beam
    if timed:
        beams = replace(beams, lattice_beam=max(wanted, LEAST_BEAM))
    attempts = [(False, beams), *((False, beams.widened(factor)) for factor in _WIDENINGS)]
    if partial:
        attempts[3:] = [(True, beams)]

    def settled(query: Query, trellis: Trellis) -> Trellis:
        def search_from(start: int) -> Trellis | None:
            return engine.search(space, densities, [query._replace(start=start)], beams.widened(2))[0]

        if space.second_opinion:
            trellis = space.second_opinion(query.start, trellis, search_from)
        return with_durations(trellis, wanted) if timed else trellis

    def run(batch: list[int]) -> list[R]:
        found: dict[int, Trellis | None] = dict.fromkeys(batch)
        for open_ended, width in attempts:
            if empty := [number for number in batch if found[number] is None]:
                where = space.open_ended if open_ended else space
                results = engine.search(where, densities, [queries[number] for number in empty], width)
                found.update(zip(empty, results, strict=True))
        return [finish(n, x and settled(queries[n], x)) for n, x in found.items()]

    # Longest first: batches then need little padding, and threads finish together.
    order = sorted(range(len(queries)), key=lambda number: -len(queries[number].frames))
    batches: list[list[int]] = []
    for number in order:
        if not batches or (len(batches[-1]) + 1) * len(queries[batches[-1][0]].frames) > engine.batch_frames:
            batches.append([])
        batches[-1].append(number)
    done = (pool if engine.threaded else Workers()).map(run, batches, ahead=len(batches))
    results = dict(zip(order, (result for batch in done for result in batch), strict=True))
    return [results[number] for number in range(len(queries))]
