"""Pickles that never leave one user's run: tasks for its workers, and its checkpoints.

Models and results are never stored this way. Whoever reads one of these checks its digest or its seal first.
"""

import io
import threading
from functools import cache, lru_cache
from typing import Any
from weakref import WeakKeyDictionary

import cloudpickle

_LOCK, _MEMOISED = type(threading.Lock()), type(cache(id))


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Takes closures too. Locks and memos belong to one process, so they start afresh."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, _LOCK):
            return _new_lock, ()
        if isinstance(value, WeakKeyDictionary):
            return WeakKeyDictionary, ()
        if isinstance(value, _MEMOISED) and not _is_global(value):
            return _memoised, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def pickled(value: object) -> bytes:
    Pickler(file := io.BytesIO()).dump(value)
    return file.getvalue()


def _new_lock() -> Any:
    return threading.Lock()


def _memoised(function: Any, parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


def _is_global(memoised: Any) -> bool:
    namespace = getattr(memoised.__wrapped__, "__globals__", {})
    return namespace.get(getattr(memoised, "__qualname__", None)) is memoised
