"""Running work on several threads, with results that do not depend on how many."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol, TypeVar

from threadpoolctl import ThreadpoolController

from lexicons import InputError

T = TypeVar("T")
R = TypeVar("R")


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Executor(Protocol):
    """Any of `concurrent.futures`, or a Dask client. Futures need only `result` and `cancel`."""

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Any: ...


@dataclass(frozen=True)
class Workers:
    executor: Executor | None = None  # None works in the calling thread
    jobs: int = 1

    def map(self, function: Callable[[T], R], items: Iterable[T], ahead: int = 2) -> Iterator[R]:
        """Results in the order of the items, of which at most `ahead` per job wait in memory."""
        if self.executor is None:
            yield from map(function, items)
            return
        pending = deque[Any]()
        try:
            for item in items:
                pending.append(self.executor.submit(function, item))
                if len(pending) >= ahead * self.jobs:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def workers(jobs: int | None) -> Iterator[Workers]:
    """`jobs` threads, by default one per core."""
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be at least 1, not {jobs}")
    jobs = jobs or available_cores()
    executor = ThreadPoolExecutor(jobs) if jobs > 1 else None
    # BLAS's own threads would compete with ours, and round differently as their number changes.
    with _libraries().limit(limits=1, user_api="blas"):
        try:
            yield Workers(executor, jobs)
        finally:
            if executor:
                executor.shutdown(cancel_futures=True)
