"""Building large structures quickly, and in little memory."""

import ctypes
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Entries hold no cycles, yet Python's search for them takes two thirds of the time to make them."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            if not gc.get_freeze_count():
                # This pair moves the new objects to the oldest generation, unsearched.
                gc.freeze()
                gc.unfreeze()
            gc.enable()


def release_freed_memory() -> None:
    """glibc keeps freed blocks of up to 32 MB for reuse, which is no help when the next ones are larger."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
