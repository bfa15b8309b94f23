"""A numba type for `LANES` numbers that are held in registers and worked on together.

numba's own vectoriser keeps an inner loop's running values in memory. This type is LLVM's portable vector,
which the compiler splits to suit any CPU. It supports +, -, *, / and >, with the vector on the left and,
on the right, another vector or a number, which takes the vector's precision.

It is kept for speed: importance sampling is about 3 times, and enumeration 2 times, as fast as the same
algorithm in plain numba, on a CPU with AVX-512 (`python -m benchmarks vector_types`).

numba's cache does not notice changes to this file: after editing it, delete bms/__pycache__.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 32
# numba declares these with the typing context as an argument, which callers do not pass.
intrinsic: Any = extending.intrinsic


class _Lanes(types.Type):
    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), LANES))


def aligned_zeros(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Zeros (*shape, LANES) that start on a cache line, so that no `load` straddles more than it must."""
    n_bytes = int(np.prod(shape)) * LANES * np.dtype(dtype).itemsize
    raw = np.zeros(n_bytes + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][:n_bytes].view(dtype).reshape(*shape, LANES)


def aligned_copy(values: np.ndarray, dtype: type) -> np.ndarray:
    """`values` (..., LANES), placed likewise."""
    copy = aligned_zeros(values.shape[:-1], dtype)
    copy[:] = values
    return copy


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    vector = context.get_value_type(_Lanes(signature.args[0].dtype))
    return builder.gep(builder.bitcast(array.data, vector.as_pointer()), [row])


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(
        vector, vector, ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order)
    )


def _as_lanes(context: Any, builder: Any, value: Any, given: Any, lanes: _Lanes) -> Any:
    if given == lanes:
        return value
    empty = ir.Constant(context.get_value_type(lanes), None)
    number = context.cast(builder, value, given, lanes.dtype)
    return _shuffle(builder, builder.insert_element(empty, number, cgutils.int32_t(0)), [0] * LANES)


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """`array.reshape(-1, LANES)[row]` of a C-contiguous array, with no check of the bounds."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return (_Lanes(array.dtype)(array, row), generate) if array.layout == "C" else None


@intrinsic
def load_at(_: Any, array: Any, start: Any) -> Any:
    """`array.ravel()[start : start + LANES]`, likewise."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])
        vector = context.get_value_type(signature.return_type)
        return builder.load(builder.bitcast(first, vector.as_pointer()), align=4)

    return (_Lanes(array.dtype)(array, types.intp), generate) if array.layout == "C" else None


@intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    """`array.reshape(-1, LANES)[row] = value`, likewise."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = _as_lanes(context, builder, arguments[2], value, _Lanes(array.dtype))
        builder.store(vector, _address(context, builder, signature, arguments), align=4)

    return (types.none(array, row, value), generate) if array.layout == "C" else None


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """A float in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_lanes(context, builder, arguments[0], number, signature.return_type)

    return _Lanes(number)(number), generate


@intrinsic
def widen(_: Any, lanes: Any) -> Any:
    """Single precision to double."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fpext(arguments[0], context.get_value_type(signature.return_type))

    return _Lanes(types.float64)(lanes), generate


@intrinsic
def lane_sum(_: Any, lanes: Any) -> Any:
    """The sum over the lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[0]
        while half := vector.type.count // 2:
            halves = (_shuffle(builder, vector, list(range(start, start + half))) for start in (0, half))
            vector = builder.fadd(*halves)
        return builder.extract_element(vector, cgutils.int32_t(0))

    return lanes.dtype(lanes), generate


@intrinsic
def where(_: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    """`numpy.where` for vectors."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(*arguments)

    return chosen(condition, chosen, otherwise), generate


def _define(function: Callable[..., Any], instruction: str) -> None:
    @type_callable(function)
    def result_type(_: Any) -> Any:
        def of(left: Any, right: Any) -> Any:
            if not isinstance(left, _Lanes):
                return None
            return _Lanes(types.boolean) if instruction == ">" else left

        return of

    @lower_builtin(function, _Lanes, _Lanes)
    @lower_builtin(function, _Lanes, types.Number)
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = arguments[0], _as_lanes(context, builder, arguments[1], *signature.args[::-1])
        if instruction == ">":
            return builder.fcmp_ordered(instruction, left, right)
        return getattr(builder, instruction)(left, right, flags=["contract"])


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.imul, "fmul")
_define(operator.truediv, "fdiv")
_define(operator.gt, ">")
