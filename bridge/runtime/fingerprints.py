"""A digest of any inputs, by which later runs tell that they are the same."""

import hashlib
import os
import pickle
import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from bridge.runtime.pickling import Pickler


def file_status(file: Path) -> object:
    """For audio that would take long to read. Unlike `st_mtime`, `st_ctime` cannot be set back."""
    status = file.stat()
    return os.fspath(file), os.fspath(file.absolute()), status.st_size, status.st_mtime_ns, status.st_ctime_ns


def file_content(file: Path) -> object:
    return _content(file, file_status(file))


@cache
def _content(file: Path, _: object) -> bytes:
    """Every step of a recipe asks for the same files."""
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").digest()


def named_files(spec: str) -> list[Path]:
    """All in a plug-in's name that could be a file or a folder, as in `ctc:FOLDER,tokens=FILE`."""
    first, *options = re.split(r",\w+=", spec)
    return [Path(name) for name in (first.partition(":")[2], *options) if name]


def fingerprint(inputs: object, describe: Callable[[Path], object]) -> bytes:
    """A `Path` among them stands for its file, or its folder's. What cannot be pickled matches nothing."""
    hashed = hashlib.sha256()
    try:
        _Describer(hashed, describe).dump(inputs)
    except (pickle.PicklingError, TypeError, ValueError, RecursionError):
        return secrets.token_bytes(hashed.digest_size)
    return hashed.digest()


class _Describer(Pickler):
    def __init__(self, hashed: Any, describe: Callable[[Path], object]) -> None:
        super().__init__(SimpleNamespace(write=hashed.update))
        self.fast = True  # so that it does not matter which equal objects are also identical
        # Many utterances may share one file or array.
        self._describe, self._arrays = cache(describe), dict[int, tuple[Any, bytes]]()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Path):
            with suppress(OSError):
                files = sorted(filter(Path.is_file, value.iterdir())) if value.is_dir() else [value]
                return tuple, (list(map(self._describe, files)),)
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            if id(value) not in self._arrays:  # which keeps the array, so that no other takes its id
                self._arrays[id(value)] = value, hashlib.sha256(value.tobytes()).digest()
            return tuple, ([value.dtype.str, value.shape, self._arrays[id(value)][1]],)
        return super().reducer_override(value)
