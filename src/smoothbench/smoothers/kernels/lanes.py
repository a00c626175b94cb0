"""A SIMD number for kernels: `width` floats on which + - * / act at once.

A banded recursion is a chain of dependent steps, so it cannot be vectorised along x. It can be
across problems: each lane carries another value of lam through the same instructions. numba's
own vectoriser does not find this, hence an explicit type.
"""

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from smoothbench.smoothers.kernels.compiling import inline

Lanes = Any  # in annotations: a value that exists only inside a kernel
Scratch = Any  # likewise: a small array of Lanes on the stack

_SCRATCH_SIZE = 128


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Lanes({width})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        super().__init__(manager, lanes, ir.VectorType(ir.DoubleType(), lanes.width))


def _intrinsic(typer: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(prefer_literal=True)(typer))


def _broadcast(context: Any, builder: Any, value: Any, kind: Any, lanes: _LanesType) -> Any:
    if kind == lanes:
        return value
    vector = ir.Constant(context.get_value_type(lanes), None)
    scalar = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(vector, scalar, cgutils.int32_t(0))
    everywhere = ir.Constant(ir.VectorType(cgutils.int32_t, lanes.width), None)
    return builder.shuffle_vector(first, vector, everywhere)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any, lanes: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), context.get_value_type(lanes).as_pointer())


@_intrinsic
def zeros(_typing: Any, width: Any) -> Any:
    """`width` zeros; the width must be a constant. Other functions take this as `like`."""
    lanes = _LanesType(width.literal_value)
    return lanes(width), lambda context, *_: ir.Constant(context.get_value_type(lanes), None)


@_intrinsic
def spread(_typing: Any, value: Any, like: Any) -> Any:
    """`value` in every lane."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return _broadcast(context, builder, args[0], value, like)

    return like(value, like), emit


@_intrinsic
def scratch(_typing: Any, like: Any) -> Any:
    """An uninitialised stack array, which LLVM keeps in registers once loops are unrolled."""

    def emit(context: Any, builder: Any, _signature: Any, _args: Any) -> Any:
        vector = context.get_value_type(like)
        with builder.goto_entry_block():
            block = builder.alloca(ir.ArrayType(vector, _SCRATCH_SIZE))
        return builder.bitcast(block, vector.as_pointer())

    return types.CPointer(like)(like), emit


@_intrinsic
def load(_typing: Any, array: Any, _index: Any, like: Any) -> Any:
    """`width` floats from flat position `index` of a C-contiguous array. Bounds are not checked."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args[0], args[1], like), align=8)

    return like(array, types.intp, like), emit


@_intrinsic
def store(_typing: Any, array: Any, _index: Any, value: Any) -> Any:
    """The reverse of `load`."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, args[0], args[1], value), align=8)

    return types.void(array, types.intp, value), emit


@_intrinsic
def total(_typing: Any, value: Any) -> Any:
    """The sum over the lanes."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        parts = [builder.extract_element(args[0], cgutils.int32_t(i)) for i in range(value.width)]
        return reduce(lambda a, b: builder.fadd(a, b, flags=["reassoc", "nsz"]), parts)

    return types.float64(value), emit


@_intrinsic
def split(_typing: Any, value: Any) -> Any:
    """(m, e) with value = m * 2**e and 1 <= m < 2, for positive normal values."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        integers = ir.VectorType(ir.IntType(64), value.width)
        bits = builder.bitcast(args[0], integers)
        fraction = builder.and_(bits, ir.Constant(integers, [2**52 - 1] * value.width))
        mantissa = builder.or_(fraction, ir.Constant(integers, [1023 << 52] * value.width))
        biased = builder.lshr(bits, ir.Constant(integers, [52] * value.width))
        exponent = builder.sub(biased, ir.Constant(integers, [1023] * value.width))
        narrow = builder.trunc(exponent, ir.VectorType(cgutils.int32_t, value.width))
        parts = builder.bitcast(mantissa, args[0].type), builder.sitofp(narrow, args[0].type)
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(value, 2)(value), emit


def _call(builder: Any, name: str, *args: Any) -> Any:
    vector = args[0].type
    signature = ir.FunctionType(vector, [vector] * len(args))
    name = f"llvm.{name}.v{vector.count}f64"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


@_intrinsic
def sqrt(_typing: Any, value: Any) -> Any:
    return value(value), lambda _context, builder, _signature, args: _call(builder, "sqrt", *args)


@_intrinsic
def maximum(_typing: Any, value: Any, other: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        bound = _broadcast(context, builder, args[1], other, value)
        return builder.select(builder.fcmp_ordered(">", args[0], bound), args[0], bound)

    return value(value, other), emit


@_intrinsic
def _whole_power_of_two(_typing: Any, value: Any) -> Any:
    """(k, 2**k) for the whole number k nearest to `value`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        integers = ir.VectorType(ir.IntType(64), value.width)
        whole = _call(builder, "rint", args[0])
        # Adding 2**52 leaves the biased exponent in the lowest bits.
        biased = builder.fadd(whole, ir.Constant(whole.type, [2.0**52 + 1023] * value.width))
        bits = builder.shl(
            builder.bitcast(biased, integers), ir.Constant(integers, [52] * value.width)
        )
        parts = whole, builder.bitcast(bits, whole.type)
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(value, 2)(value), emit


@inline
def exp(value: Lanes) -> Lanes:
    """e**value to 11 digits, for value < 700. Never under 1e-100, so products stay normal."""
    value = maximum(value, -230.0)
    whole, scale = _whole_power_of_two(value * (1 / math.log(2)))
    rest = value - whole * math.log(2)
    series = rest * (1 / 9) + 1.0
    for down in range(8):
        series = series * (rest * (1 / (8 - down))) + 1.0
    return series * scale


def _define(instruction: str, *operators: Callable[..., Any]) -> None:
    def result_type(left, right):  # type: ignore[no-untyped-def]  # numba binds this signature
        return next((each for each in (left, right) if isinstance(each, _LanesType)), None)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs, lanes = zip(args, signature.args, strict=True), signature.return_type
        a, b = (_broadcast(context, builder, value, kind, lanes) for value, kind in pairs)
        return getattr(builder, instruction)(a, b, flags=["contract"])

    for each in operators:
        type_callable(each)(lambda _context: result_type)
        lower_builtin(each, _LanesType, _LanesType)(emit)
        lower_builtin(each, _LanesType, types.Number)(emit)
        lower_builtin(each, types.Number, _LanesType)(emit)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv)
