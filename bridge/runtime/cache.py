"""Disk caches, keyed on content, for results that take long to compute."""

import logging
import os
import re
import shutil
import threading
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import lexicons
from bridge.runtime.mapped import map_arrays, save_arrays
from lexicons.arrays import Records
from lexicons.caching import cache_folder, digest
from lexicons.storage import replacing

logger = logging.getLogger(__name__)

MOST_ENTRIES = 12
_ENTRY = re.compile(r"[0-9a-f]{64}(\.[0-9a-f]{32})?")  # a key, or a key being written
_UNWRITABLE = "Cannot write to the cache (%s); set PBRIDGE_CACHE to another folder"


def sources(*packages: Path) -> Iterator[bytes]:
    """Their code, as part of a key, so that no other version's result is ever taken for this one's."""
    return (file.read_bytes() for package in packages for file in sorted(package.rglob("*.py")))


@cache
def code_version() -> str:
    """For what only this very code may read back."""
    return digest(sources(Path(__file__).parents[1], Path(lexicons.__file__).parent))


def cached(key: str, compute: Callable[[], dict[str, Records]]) -> dict[str, Records]:
    """The arrays filed under a `digest`, computed if they are absent or damaged."""
    entry = cache_folder() / key
    with suppress(OSError, ValueError, EOFError):
        arrays = map_arrays(entry)
        if sorted(arrays) == (entry / "contents").read_text().split():
            os.utime(entry)
            return arrays
    arrays = compute()
    partial = entry.with_suffix(f".{uuid.uuid4().hex}")
    try:
        save_arrays(partial, arrays)
        (partial / "contents").write_text("\n".join(sorted(arrays)))
        shutil.rmtree(entry, ignore_errors=True)
        partial.rename(entry)
        entries = [path for path in entry.parent.iterdir() if _ENTRY.fullmatch(path.name)]
        for stale in sorted(entries, key=os.path.getmtime)[:-MOST_ENTRIES]:
            shutil.rmtree(stale)
    except OSError as error:
        shutil.rmtree(partial, ignore_errors=True)
        logger.warning(_UNWRITABLE, error)
    return arrays


class ByteCache:
    """For many small results: a file each, in a subfolder from which the least recently used go first."""

    def __init__(self, name: str, most_bytes: int) -> None:
        self._name, self._most_bytes = name, most_bytes
        self._lock, self._room, self._warned = threading.Lock(), 0, False

    def get(self, key: str, compute: Callable[[], bytes]) -> bytes:
        """The bytes filed under a `digest`, computed if they are absent or damaged."""
        entry = cache_folder() / self._name / key
        with suppress(OSError):
            stored = entry.read_bytes()
            if stored[:4] == _checksum(content := stored[4:]) and content:
                with suppress(OSError):  # a cache that is read-only still serves
                    os.utime(entry)
                return content
        content = compute()
        with self._lock:
            try:
                entry.parent.mkdir(parents=True, exist_ok=True)
                with replacing(entry) as partial:
                    partial.write_bytes(stored := _checksum(content) + content)
                self._room -= len(stored)
                if self._room < 0:
                    self._evict(entry.parent)
            except OSError as error:
                if not self._warned:
                    logger.warning(_UNWRITABLE, error)
                self._warned = True
        return content

    def _evict(self, folder: Path) -> None:
        """Leaves a twentieth free, so that the folder is not listed at every write."""
        self._room, total, files = self._most_bytes // 20, 0, []
        for path in folder.iterdir():
            with suppress(FileNotFoundError):  # another process took it
                files.append((path.stat(), path))
        for status, path in sorted(files, key=lambda file: -file[0].st_mtime_ns):
            if (total := total + status.st_size) > self._most_bytes - self._room:
                path.unlink(missing_ok=True)


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)
