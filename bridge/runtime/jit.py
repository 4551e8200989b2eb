"""The small pieces that many kernels share, and the decorators that make one."""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from lexicons.arrays import Floats, Ints, Records
from lexicons.compiling import compiled
from lexicons.compiling import kernel as kernel

F = TypeVar("F", bound=Callable[..., Any])

_SLOT = np.dtype([("key", "i8"), ("number", "i4")])  # one more than the number, so that zero is empty


def hot_kernel(function: F) -> F:
    """A kernel that allocates nothing, and so is spared the atomic reference counts on its arrays.

    It may reorder sums, which lets loops vectorise; infinities keep their meaning.
    """
    return cast(F, compiled(function, _nrt=False, fastmath={"contract", "reassoc", "nsz"}))


# Numba tests a signed index for wrap-around on every use.
unsigned: Callable[[Any], Any] = numba.uint64
# NumPy's casts, typed as the Python numbers that they stand for inside kernels.
wide = cast(Callable[[Any], int], np.int64)
single = cast(Callable[[Any], float], np.float32)


@kernel
def grown(array: Records, needed: int) -> Records:
    """The vector itself if it has that length, otherwise a longer copy."""
    if needed <= len(array):
        return array
    longer = np.empty(max(needed, 2 * len(array)), array.dtype)
    for index in range(len(array)):
        longer[index] = array[index]
    return longer


@kernel
def add_costs(a: float, b: float) -> float:
    """The cost of either of two alternatives: addition in the log semiring."""
    low, high = min(a, b), max(a, b)
    return low if high == math.inf else low - math.log1p(math.exp(low - high))


@kernel
def mix(fingerprint: int, value: int) -> int:
    """Extend the 64-bit fingerprint of a sequence of integers.

    Fingerprints stand for their sequences as dictionary keys: among ten million, the odds that
    any two collide are three in a million.
    """
    bits = (unsigned(fingerprint) ^ unsigned(wide(value))) + unsigned(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> unsigned(30))) * unsigned(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> unsigned(27))) * unsigned(0x94D049BB133111EB)
    return wide(bits ^ (bits >> unsigned(31)))


@kernel
def new_index() -> Records:
    """A hash table from fingerprints to numbers, a third the size of Numba's. Its last slot counts them."""
    return np.zeros(2, _SLOT)


@kernel
def with_room(index: Records, more: int) -> Records:
    """The index itself if it can take that many more keys, otherwise a larger copy."""
    slots, needed = len(index) - 1, index[-1]["key"] + more
    if 4 * needed < 3 * slots:
        return index
    while 4 * needed >= 3 * slots:
        slots *= 2
    larger = np.zeros(slots + 1, _SLOT)
    for slot in index:
        if slot["number"]:
            intern(larger, slot["key"], wide(slot["number"] - 1))
    return larger


@hot_kernel
def intern(index: Records, key: int, fresh: int) -> int:
    """The number filed under a fingerprint; a new one gets `fresh`. The index must have room."""
    mask = len(index) - 2
    at = key & mask
    while index[at]["number"] and index[at]["key"] != key:
        at = at + 1 & mask
    if not index[at]["number"]:
        index[at]["key"], index[at]["number"] = key, fresh + 1
        index[-1]["key"] += 1
    return wide(index[at]["number"] - 1)


@kernel
def sort_order(keys: Ints) -> Ints:
    """A stable argsort of 64-bit keys. Kernels share this one, as each copy takes seconds to compile."""
    return np.argsort(keys, kind="mergesort")


@kernel
def sum_groups(values: Floats, rows: Ints, groups: Ints, count: int) -> Floats:
    """For each group, the sum of the given rows of `values` that belong to it."""
    sums = np.zeros((count, values.shape[1]))
    for index in range(len(rows)):
        value, total = values[rows[index]], sums[groups[index]]
        for column in range(len(total)):
            total[column] += value[column]
    return sums
