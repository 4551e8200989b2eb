"""A vector of `WIDTH` floats for kernels, which LLVM maps onto whatever SIMD the processor has.

Numba's own vectoriser cannot keep a row of sums in registers across an inner loop, and has no
vector `exp` or `log`. Scoring Gaussians needs both.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from bridge.runtime.jit import hot_kernel
from lexicons.compiling import HOMES

HOMES.add(__name__)

WIDTH = 32
Lanes = Any  # exists only inside kernels

_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTS = ir.VectorType(ir.IntType(32), WIDTH)
_MANTISSA_BITS, _EXPONENT_BIAS = 23, 127


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Lanes")


class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


register_model(_LanesType)(_LanesModel)
_LANES = _LanesType()


def _vectors(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """The arguments as vectors, each scalar repeated in every lane."""
    vectors = []
    for value, kind in zip(arguments, signature.args, strict=True):
        if kind != _LANES:
            scalar = context.cast(builder, value, kind, types.float32)
            first = builder.insert_element(_FLOATS(None), scalar, ir.IntType(32)(0))
            value = builder.shuffle_vector(first, first, _INTS(None))
        vectors.append(value)
    return vectors


def _binary(emit: Callable[..., Any]) -> Any:
    def typed(_: Any, a: Any, b: Any) -> Any:
        return _LANES(a, b), lambda *call: emit(call[1], *_vectors(*call))

    return intrinsic(typed)


def _unary(emit: Callable[..., Any]) -> Any:
    def typed(_: Any, a: Any) -> Any:
        return _LANES(a), lambda *call: emit(call[1], *_vectors(*call))

    return intrinsic(typed)


def _define_operator(python_operator: Any, instruction: str) -> None:
    apply = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",)))
    overload(python_operator)(lambda a, b: (lambda a, b: apply(a, b)) if _LANES in (a, b) else None)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _row(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """A pointer to a row of a contiguous float32 array of shape [rows, WIDTH]."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [builder.mul(row, cgutils.intp_t(WIDTH))]), _FLOATS.as_pointer())


def _load(_: Any, array: Any, row: Any) -> Any:
    return _LANES(array, row), lambda *call: call[1].load(_row(*call), align=4, typ=_FLOATS)


def _store(_: Any, array: Any, row: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row(context, builder, signature, arguments), align=4)

    return types.void(array, row, value), emit


def _emit_power_of_two(builder: Any, exponent: Any) -> Any:
    biased = builder.add(builder.fptosi(exponent, _INTS), _INTS([_EXPONENT_BIAS] * WIDTH))
    return builder.bitcast(builder.shl(biased, _INTS([_MANTISSA_BITS] * WIDTH)), _FLOATS)


def _emit_exponent(builder: Any, value: Any) -> Any:
    biased = builder.lshr(builder.bitcast(value, _INTS), _INTS([_MANTISSA_BITS] * WIDTH))
    return builder.sitofp(builder.sub(biased, _INTS([_EXPONENT_BIAS] * WIDTH)), _FLOATS)


load, store = intrinsic(_load), intrinsic(_store)
repeat = _unary(lambda _, value: value)
maximum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_truncate = _unary(lambda builder, value: builder.sitofp(builder.fptosi(value, _INTS), _FLOATS))
_power_of_two = _unary(_emit_power_of_two)
_exponent = _unary(_emit_exponent)


def aligned_rows(count: int) -> np.ndarray[Any, np.dtype[np.float32]]:
    """Zeroed rows for `load` and `store`, starting on a cache line: a split load costs double."""
    spare = np.zeros(count * WIDTH + 16, np.float32)
    skip = -spare.__array_interface__["data"][0] % 64 // 4
    return spare[skip : skip + count * WIDTH].reshape(count, WIDTH)


@hot_kernel
def exp(x: Lanes) -> Lanes:
    """For x <= 0, to a relative error of 4e-6; never below exp(-60)."""
    x = maximum(x, -60.0)
    whole = _truncate(x * 1.4426950408889634 - 0.5)
    r = x - whole * 0.6931471805599453
    return _power_of_two(whole) * (1.0 + r * (1.0 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120))))))


@hot_kernel
def log(x: Lanes) -> Lanes:
    """For positive x, by the series of artanh about the nearest power of two."""
    whole = _exponent(x * 1.4142135623730951)
    power = _power_of_two(whole)
    r = (x - power) / (x + power)
    square = r * r
    return whole * 0.6931471805599453 + r * (2.0 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7))))
