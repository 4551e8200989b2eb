"""A disk cache of arrays, keyed on content, for results that take long to compute."""

import hashlib
import logging
import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import platformdirs

from bridge.runtime.mapped import map_arrays, save_arrays
from lexicons.arrays import Records

logger = logging.getLogger(__name__)

MOST_ENTRIES = 12
_ENTRY = re.compile(r"[0-9a-f]{64}(\.[0-9a-f]{32})?")  # a key, or a key being written


def cache_folder() -> Path:
    return Path(os.environ.get("PBRIDGE_CACHE") or platformdirs.user_cache_dir("prosody-bridge"))


def digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()


def sources(*packages: Path) -> Iterator[bytes]:
    """Their code, as part of a key, so that no other version's result is ever taken for this one's."""
    return (file.read_bytes() for package in packages for file in sorted(package.rglob("*.py")))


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
        logger.warning("Cannot write to the cache (%s); set PBRIDGE_CACHE to another folder", error)
    return arrays
