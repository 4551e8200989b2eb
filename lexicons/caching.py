"""Where caches are kept, and how their entries are named."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return Path(os.environ.get("PBRIDGE_CACHE") or platformdirs.user_cache_dir("prosody-bridge"))


def digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()
