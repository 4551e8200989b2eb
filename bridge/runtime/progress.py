"""Progress bars, shown only on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress


@cache
def _bars() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    return Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)


@contextmanager
def progress(label: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Yields a function to call with each amount of work done. A bar within another is drawn below it."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    bars = _bars()
    task = bars.add_task(label, total=total)
    bars.start()
    try:
        yield lambda amount: bars.advance(task, amount)
    finally:
        if len(bars.task_ids) == 1:
            bars.stop()
            _bars.cache_clear()
        bars.remove_task(task)
