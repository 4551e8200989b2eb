"""Building many small objects quickly."""

import gc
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
