"""What a long command has finished, kept so that the same command can go on from there.

Each record is sealed with a secret in the user's cache folder, and with a digest of the code and the inputs.
One that was made by anyone else, or for other inputs, or that is damaged, is never unpickled.
"""

import hashlib
import hmac
import logging
import os
import pickle
import secrets
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from bridge.runtime.cache import cache_folder, code_version
from bridge.runtime.cluster import ClusterError
from bridge.runtime.executors import Workers
from bridge.runtime.fingerprints import file_status, fingerprint
from bridge.runtime.pickling import pickled
from lexicons import InputError
from lexicons.storage import RESUMABLE, replacing

logger = logging.getLogger(__name__)

T = TypeVar("T")
R = TypeVar("R")

_SEAL_BYTES = 32


class Checkpoints:
    def __init__(self, folder: Path, inputs: object = None) -> None:
        """Without `inputs` nothing is kept. A `Path` among them stands for the present state of its file.

        The folder is for other working files too. What was there for other inputs is deleted.
        """
        self.folder, self._key = folder.absolute(), b""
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

    def load(self, name: str) -> Any:
        """None if there is no such record."""
        with suppress(FileNotFoundError):
            stored = memoryview((self.folder / name).read_bytes())
            seal, content = stored[:_SEAL_BYTES], stored[_SEAL_BYTES:]
            if self.active and hmac.compare_digest(seal, self._seal(name, content)):
                return pickle.loads(content)
        return None

    def save(self, name: str, value: object) -> None:
        if self.active:
            content = pickled(value)
            with replacing(self.folder / name) as partial, partial.open("wb") as file:
                file.writelines([self._seal(name, content), content])
            if not (self.folder / RESUMABLE).exists():
                self.save(RESUMABLE, True)

    def forget(self) -> None:
        """Before taking away files that the records count on."""
        (self.folder / RESUMABLE).unlink(missing_ok=True)

    def map(self, name: str, pool: Workers, function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        """As `pool.map`, computing only the results that are not on record. None of them may be None."""
        names = [f"{name}-{number}" for number in range(len(items))]
        known = [self.load(own) for own in names]
        computed = pool.map(function, [item for item, x in zip(items, known, strict=True) if x is None])
        for own, result in zip(names, known, strict=True):
            if result is None:
                self.save(own, result := next(computed))
            yield result
        next(computed, None)  # lets the pool tidy up

    def _seal(self, name: str, content: bytes | memoryview) -> bytes:
        return hmac.digest(self._key, name.encode() + hashlib.sha256(content).digest(), "sha256")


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
