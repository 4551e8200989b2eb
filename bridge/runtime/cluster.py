"""Running work in other processes, which see the same files as this one.

A function, with the model or graph that it holds, is written once to the cache folder, and each process reads
it once. Only items and results pass through the executor. A task may be run twice, if its worker dies.
"""

import hashlib
import pickle
import platform
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, chdir, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from bridge.runtime.cache import code_version
from bridge.runtime.executors import Executor, Workers, workers
from bridge.runtime.pickling import pickled
from lexicons import InputError
from lexicons.caching import cache_folder
from lexicons.extras import extra_hint

T = TypeVar("T")
R = TypeVar("R")

DASK_HINT = extra_hint("--scheduler", "cluster")
CLUSTER_JOBS = 100  # assumed, since a queue may not have started any workers yet
_ABANDONED_SECONDS = 30 * 24 * 3600


class ClusterError(InputError):
    """The fault lies with the workers, and not with the work."""


@contextmanager
def dask_client(address: str) -> Iterator[Executor]:
    """Of the scheduler at that address, or in that scheduler file."""
    if not find_spec("distributed"):
        raise InputError(DASK_HINT)
    from distributed import CancelledError, Client, KilledWorker

    where = {"scheduler_file" if Path(address).is_file() else "address": address}
    try:
        client = Client(**where, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        try:
            yield client
        except KilledWorker:
            raise ClusterError("one task has killed several workers: have they enough memory?") from None
        except CancelledError as error:
            raise ClusterError(f"the Dask scheduler at {address} gave up the work: {error}") from None


def exchange_folder() -> Path:
    """Where workers find their functions. What a killed command left there goes after a month."""
    folder = cache_folder().absolute() / "exchange"
    folder.mkdir(parents=True, exist_ok=True)
    for file in folder.glob("*.task"):
        with suppress(OSError):
            if file.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                file.unlink()
    return folder


@dataclass(frozen=True)
class Cluster(Workers):
    """Functions and items are copied to the workers, so only results and files come back."""

    def map(self, function: Callable[[T], R], items: Iterable[T], ahead: int = 2) -> Iterator[R]:
        file = exchange_folder() / f"{uuid.uuid4().hex}.task"
        try:
            parcel = _packed(function, file)
            # As plain bytes, or Dask would search them for tasks of its own.
            tasks = (pickle.dumps((parcel, pickled(item))) for item in items)
            yield from super().map(_perform, tasks, ahead)
        finally:
            file.unlink(missing_ok=True)


def cluster(executor: Executor, jobs: int | None) -> Cluster:
    """`jobs` is how many of its threads to keep busy."""
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be at least 1, not {jobs}")
    return Cluster(executor, jobs or CLUSTER_JOBS)


class _Parcel(NamedTuple):
    file: Path
    digest: bytes
    version: str
    directory: Path  # that relative paths and a corpus's commands start from


def _packed(function: object, file: Path) -> _Parcel:
    file.write_bytes(content := pickled(function))
    return _Parcel(file, hashlib.sha256(content).digest(), code_version(), Path.cwd())


class _Surroundings:
    """The working directory and BLAS's thread count belong to a whole process, and its tasks share them."""

    def __init__(self) -> None:
        self._changed, self._tasks, self._undo = threading.Condition(), list[Path](), ExitStack()

    @contextmanager
    def within(self, directory: Path) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: self._tasks[:1] in ([], [directory]))
            if not self._tasks:
                self._undo.enter_context(chdir(directory))
                self._undo.enter_context(workers(1))
            self._tasks.append(directory)
        try:
            yield
        finally:
            with self._changed:
                self._tasks.pop()
                if not self._tasks:
                    self._undo.close()
                    self._changed.notify_all()


_SURROUNDINGS, _READING = _Surroundings(), threading.Lock()


def _perform(task: bytes) -> Any:
    parcel, item = pickle.loads(task)
    if parcel.version != code_version():
        raise ClusterError(f"the worker on {platform.node()} has another version of prosody-bridge")
    for path in (parcel.file, parcel.directory):
        if not path.exists():
            advice = "the working directory and PBRIDGE_CACHE must be on a file system that workers share"
            raise ClusterError(f"the worker on {platform.node()} cannot see {path}; {advice}")
    with _READING:
        function = _unpacked(parcel)
    with _SURROUNDINGS.within(parcel.directory):
        return function(pickle.loads(item))


@lru_cache(maxsize=1)
def _unpacked(parcel: _Parcel) -> Any:
    if hashlib.sha256(content := parcel.file.read_bytes()).digest() != parcel.digest:
        raise ClusterError.at(parcel.file, None, "the file has changed since it was written for the workers")
    return pickle.loads(content)
