"""Compiling kernels: where their machine code is kept, when it is stale, and telling the user of the wait."""

import logging
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from lexicons.caching import cache_folder, digest

logger = logging.getLogger(__name__)

F = TypeVar("F", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parent
HOMES = set[str]()  # of kernels and intrinsics; each module joins as it makes its first kernel


def kernel(function: F) -> F:
    return cast(F, compiled(function))


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    kernel = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    if kernel is function:  # under NUMBA_DISABLE_JIT
        return kernel
    # Left alone, Numba compiles a kernel afresh for every literal value that another kernel passes it.
    template = kernel.get_call_template
    kernel.get_call_template = lambda args, kws: template([numba.types.unliteral(a) for a in args], kws)
    HOMES.add(function.__module__)
    chosen = numba.config.CACHE_DIR
    if not (chosen or os.access(_PACKAGE, os.W_OK)):
        numba.config.CACHE_DIR = str(cache_folder() / "kernels")
    try:
        with suppress(RuntimeError):  # there is nowhere at all to write, so each run compiles
            kernel.enable_caching()
            # Numba watches only the kernel's own file, though it takes in the code of those that it calls.
            kernel._cache._cache_file._source_stamp = _stamp(function.__module__)
    finally:
        numba.config.CACHE_DIR = chosen
    return kernel


@cache
def _stamp(name: str) -> str:
    """Of a module's source, and that of the kernels' modules that it imports from."""
    module = sys.modules[name]
    values = vars(module).values()
    owners = {x.__name__ if isinstance(x, ModuleType) else getattr(x, "__module__", "") for x in values}
    imported = (_stamp(other).encode() for other in sorted(owners & HOMES - {name}))
    return digest([Path(str(module.__file__)).read_bytes(), *imported])


@cache
def announce() -> None:
    logger.info("Compiling for this machine. That happens once, and takes up to half a minute")


class _Announcer(event.Listener):  # type: ignore[misc]
    """Numba tells it of each compilation, and not of code that comes from the cache."""

    def on_start(self, compilation: Any) -> None:
        if compilation.data["dispatcher"].py_func.__module__ in HOMES:
            announce()

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
