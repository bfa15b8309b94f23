"""A SIMD value for numba kernels: `WIDTH` float64 lanes that obey + - * / and mix with scalars.

LLVM maps it onto whatever vector registers the CPU has. Unlike an auto-vectorised loop over arrays, it keeps
a recursion's state in registers. No operation mixes lanes, so a lane's result never depends on the others.
It is kept for speed: the HMM's EM step is about 4 times as fast as the same algorithm in plain numba, on a
CPU with AVX-512 (`python -m benchmarks vector_types`).

numba's cache does not notice edits to this file: delete `__pycache__` after one.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from learners._compile import helper

WIDTH = 16
LN2 = float(np.log(2))
_FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)
_BITS = ir.VectorType(ir.IntType(64), WIDTH)

#: In annotations, a value that exists only inside kernels.
Lanes = Any
intrinsic: Any = extending.intrinsic  # its own annotations count the typing context as an argument


class _LanesType(types.Type):
    pass


_LANES = _LanesType("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def lane_rows(n_rows: int) -> NDArray[np.float64]:
    """Zeros (n_rows, WIDTH) for `load` and `store`, aligned so that no access straddles two cache lines."""
    memory = np.zeros(n_rows * WIDTH + 8)
    start = -memory.ctypes.data % 64 // 8
    return memory[start : start + n_rows * WIDTH].reshape(n_rows, WIDTH)


def _broadcast(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if numba_type == _LANES:
        return value
    number = context.cast(builder, value, numba_type, types.float64)
    first = builder.insert_element(_FLOATS(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """numba's code generator for `emit(builder, *vectors)`, with scalar arguments broadcast."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_broadcast(context, builder, *pair) for pair in pairs))

    return generate


def _define_operator(function: Any, instruction: str) -> None:
    type_callable(function)(lambda _: lambda left, right: _LANES if _LANES in (left, right) else None)
    for operands in (_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType):
        lower_builtin(function, *operands)(_lanewise(getattr(ir.IRBuilder, instruction)))


for _name, _instruction in ("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv"):
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, "i" + _name), _instruction)


def _row_pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    row = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [builder.mul(row, row.type(WIDTH))]), _FLOATS.as_pointer())


@intrinsic
def load(_: Any, rows: Any, row: Any) -> Any:
    """`rows[row]` of a C-ordered float64 array (n_rows, WIDTH)."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_row_pointer(context, builder, signature, values), align=8, typ=_FLOATS)

    return _LANES(rows, row), generate


@intrinsic
def store(_: Any, rows: Any, row: Any, value: Any) -> Any:
    """`rows[row] = value`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = _broadcast(context, builder, values[2], value)
        builder.store(vector, _row_pointer(context, builder, signature, values), align=8)

    return types.void(rows, row, value), generate


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """`number` in every lane."""
    return _LANES(number), _lanewise(lambda builder, vector: vector)


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, in one instruction where the CPU has it."""

    def emit(builder: Any, *vectors: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{WIDTH}f64")
        return builder.call(function, vectors)

    return _LANES(a, b, c), _lanewise(emit)


@intrinsic
def if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then if a < b else otherwise`."""

    def emit(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)

    return _LANES(a, b, then, otherwise), _lanewise(emit)


@intrinsic
def exponent(_: Any, positive: Any) -> Any:
    """`floor(log2(positive))`."""

    def emit(builder: Any, vector: Any) -> Any:
        biased = builder.lshr(builder.bitcast(vector, _BITS), _BITS([52] * WIDTH))
        # Placed in the mantissa of 2**52, the integer becomes a float without a conversion that AVX2 lacks.
        shifted = builder.bitcast(builder.or_(biased, _BITS([1075 << 52] * WIDTH)), _FLOATS)
        return builder.fsub(shifted, _FLOATS([2.0**52 + 1023] * WIDTH))

    return _LANES(positive), _lanewise(emit)


@intrinsic
def unit_scale(_: Any, positive: Any) -> Any:
    """`2 ** -exponent(positive)`: the factor that brings a number into [1, 2) without rounding."""

    def emit(builder: Any, vector: Any) -> Any:
        power = builder.and_(builder.bitcast(vector, _BITS), _BITS([2047 << 52] * WIDTH))
        return builder.bitcast(builder.sub(_BITS([2046 << 52] * WIDTH), power), _FLOATS)

    return _LANES(positive), _lanewise(emit)


_ATANH_SERIES = tuple(2 / k for k in range(21, 0, -2))


@helper(forceinline=True)
def polynomial(coefficients: tuple[float, ...], x: Lanes) -> Lanes:
    """Horner's rule, highest power first."""
    total = spread(coefficients[0])
    for k in range(1, len(coefficients)):
        total = fma(total, x, coefficients[k])
    return total


@helper(forceinline=True)
def log(positive: Lanes) -> Lanes:
    """ln(m 2^e) = e ln 2 + 2 atanh((m - 1) / (m + 1)), with m within a factor sqrt(2) of 1."""
    centred = positive * 2**0.5
    mantissa = positive * unit_scale(centred)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    return fma(exponent(centred), LN2, ratio * polynomial(_ATANH_SERIES, ratio * ratio))
