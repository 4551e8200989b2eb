"""What a long command has finished, kept so that the same command can go on from there.

Each record is sealed with a secret in the user's cache folder, and with a digest of the code and the inputs.
One that was made by anyone else, or for other inputs, or that is damaged, is never unpickled.
"""

import copy
import hashlib
import hmac
import logging
import os
import pickle
import secrets
import shutil
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from bridge.runtime.cache import code_version
from bridge.runtime.cluster import ClusterError
from bridge.runtime.executors import Workers
from bridge.runtime.fingerprints import file_status, fingerprint
from bridge.runtime.pickling import pickled
from lexicons import InputError
from lexicons.caching import cache_folder
from lexicons.storage import PARTIAL, RESUMABLE, replacing

logger = logging.getLogger(__name__)

T = TypeVar("T")
R = TypeVar("R")

LEAST_SECONDS, MOST_SHARE = 5.0, 0.02  # between two records of a running state; of the time, spent on them
_SMALL_ITEMS = 128
_SEAL_BYTES = 32


class Checkpoints:
    _key, _prefix = b"", ""

    def __init__(self, folder: Path, inputs: object = None) -> None:
        """Without `inputs` nothing is kept. A `Path` among them stands for the present state of its file.

        The folder is for other working files too. What was there for other inputs is deleted.
        """
        self.folder, self._due = folder.absolute(), time.monotonic() + LEAST_SECONDS
        if inputs is not None:
            run = code_version(), sys.version, np.__version__, os.fspath(self.folder), inputs
            self._key = hmac.digest(_secret(), fingerprint(run, file_status), "sha256")
        if self.load(RESUMABLE):
            logger.info("Resuming the work of an interrupted run")
        else:
            if (folder / RESUMABLE).exists():
                logger.info("An interrupted run had other inputs or settings, so this one starts afresh")
            self.forget()
            shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(exist_ok=True)

    def __enter__(self) -> "Checkpoints":
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        """Work on inputs that turn out to be bad would only fail again."""
        if isinstance(error, InputError) and not isinstance(error, ClusterError):
            self.forget()

    @property
    def active(self) -> bool:
        return bool(self._key)

    def within(self, name: str) -> "Checkpoints":
        """For one of several steps that give their records the same names."""
        inner = copy.copy(self)
        inner._prefix = f"{self._prefix}{name}."
        return inner

    def load(self, name: str) -> Any:
        """None if there is no such record."""
        content = self._read(self._prefix + name)
        return content and pickle.loads(content)

    def save(self, name: str, value: object) -> None:
        if self.active:
            self._write(self._prefix + name, value)
            if not (self.folder / RESUMABLE).exists():
                self._write(RESUMABLE, True)

    def save_running(self, name: str, state: object, *, last: bool) -> bool:
        """A state that changes at every step is saved only now and then. Returns whether it was."""
        if not (self.active and (last or time.monotonic() >= self._due)):
            return False
        start = time.monotonic()
        self.save(name, state)
        self._due = time.monotonic() + max(LEAST_SECONDS, (time.monotonic() - start) / MOST_SHARE)
        return True

    def forget(self) -> None:
        """Before taking away files that the records count on."""
        (self.folder / RESUMABLE).unlink(missing_ok=True)

    @contextmanager
    def growing(self, result: Path) -> Iterator[Path]:
        """A folder of files that the records count on. It becomes `result` when the block succeeds."""
        (folder := self.folder / result.name).mkdir(exist_ok=True)
        yield folder
        for abandoned in folder.glob(f"{PARTIAL}*"):  # by a process that was killed
            abandoned.unlink()
        self.forget()
        folder.rename(result)

    def map(
        self, name: str, pool: Workers, function: Callable[[T], R], items: Iterable[T], first: int = 0
    ) -> Iterator[R]:
        """As `pool.map`, computing only the results that are not on record. Items count from `first`."""
        waiting = deque[tuple[str, bool]]()  # the records' names, and whether each is there already

        def unknown() -> Iterator[T]:
            for number, item in enumerate(items, first):
                known = self._read(f"{self._prefix}{name}-{number}") is not None
                waiting.append((f"{name}-{number}", known))
                if not known:
                    yield item

        for result in pool.map(function, unknown()):
            while waiting[0][1]:
                yield self.load(waiting.popleft()[0])
            self.save(waiting.popleft()[0], result)
            yield result
        yield from (self.load(own) for own, _ in waiting)

    def map_small(
        self, name: str, pool: Workers, function: Callable[[T], R], items: Sequence[T]
    ) -> Iterator[R]:
        """The same for items too quick to deserve a record each."""
        batches = (items[first : first + _SMALL_ITEMS] for first in range(0, len(items), _SMALL_ITEMS))
        return chain.from_iterable(self.map(name, Workers(), lambda x: list(pool.map(function, x)), batches))

    def fold(self, name: str, step: Callable[[R, T], object], items: Sequence[T], start: R) -> R:
        """The state once `step` has changed it for each item, going on from the last that is on record."""
        done, state = self.load(name) or (0, start)
        for number, item in enumerate(items[done:], done + 1):
            step(state, item)
            self.save_running(name, (number, state), last=number == len(items))
        return state

    def _read(self, name: str) -> memoryview | None:
        if self.active:
            with suppress(FileNotFoundError):
                stored = memoryview((self.folder / name).read_bytes())
                seal, content = stored[:_SEAL_BYTES], stored[_SEAL_BYTES:]
                return content if hmac.compare_digest(seal, self._seal(name, content)) else None
        return None

    def _write(self, name: str, value: object) -> None:
        content = pickled(value)
        with replacing(self.folder / name) as partial, partial.open("wb") as file:
            file.writelines([self._seal(name, content), content])

    def _seal(self, name: str, content: bytes | memoryview) -> bytes:
        return hmac.digest(self._key, name.encode() + hashlib.sha256(content).digest(), "sha256")


NO_CHECKPOINTS = Checkpoints.__new__(Checkpoints)  # for a call that has no folder, and so keeps nothing


def _secret() -> bytes:
    """Where the cache cannot keep one, each run has its own, and so starts afresh."""
    user = os.getuid() if hasattr(os, "getuid") else 0  # which is what Windows gives as any file's owner
    file, fresh = cache_folder() / f"secret-{user}", secrets.token_bytes(_SEAL_BYTES)
    with suppress(OSError):
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            with replacing(file) as partial:
                partial.touch(mode=0o600)
                partial.write_bytes(fresh)
        if file.stat().st_uid == user:
            return file.read_bytes()
    return fresh
