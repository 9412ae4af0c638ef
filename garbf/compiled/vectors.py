"""Several floats as one value, for loops that must keep their operands in registers.

LLVM maps these to whatever the CPU has, so nothing here assumes an instruction set.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import models, overload, register_model

from garbf.arrays import Floats
from garbf.compiled.jit import inlined, intrinsic

LANES = 4
"""Of `load` and `splat`. `loader` and `splatter` make other widths."""
REGISTER = 8 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 4
"""The lanes of one register. Stored state must not depend on it."""

Vector = Any  # exists in compiled code only; takes + - * / with a number or a vector of its width

_INDEX = ir.IntType(32)


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, lanes: int) -> None:
        super().__init__(f"Vector{lanes}")
        self.lanes = lanes


def _floats(lanes: int) -> Any:
    return ir.VectorType(ir.DoubleType(), lanes)


register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _floats(kind.lanes)))


def _spread(context: Any, builder: Any, lanes: int, kind: Any, value: Any) -> Any:
    if isinstance(kind, _Vector):
        return value
    number = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(_floats(lanes)(None), number, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, lanes)(None))


def _address(context: Any, builder: Any, signature: Any, args: Any, kind: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), context.get_value_type(kind).as_pointer())


def _reader(kind: Any) -> Callable[..., Any]:
    @intrinsic
    def read(typing: Any, array: Any, offset: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.load(_address(context, builder, signature, args, kind), align=8)

        return kind(array, types.intp), emit

    return read


def loader(lanes: int) -> Callable[..., Vector]:
    """(array, offset): the floats from `offset` on, counted from the first element. No bound is checked."""
    return _reader(_Vector(lanes))


def splatter(lanes: int) -> Callable[..., Vector]:
    """(number): a vector with `number` in every lane."""

    @intrinsic
    def splat(typing: Any, number: Any) -> Any:
        return _Vector(lanes)(number), lambda context, builder, _, args: _spread(
            context, builder, lanes, number, args[0]
        )

    return splat


load, splat = loader(LANES), splatter(LANES)
peek = _reader(types.float64)
"""One float, addressed as by `load`: indexing would first test for a negative offset."""


@intrinsic
def store(typing: Any, array: Any, offset: Any, value: Any) -> Any:
    """Write a vector or one float, addressed as by `load`."""
    kind = value if isinstance(value, _Vector) else types.float64

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, kind), align=8)

    return types.void(array, types.intp, kind), emit


@intrinsic
def prefetch(typing: Any, array: Any, offset: Any) -> Any:
    """Start bringing a float into the cache. The offset may lie outside the array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INDEX, _INDEX, _INDEX])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, every_level, as_data = _INDEX(0), _INDEX(3), _INDEX(1)
        address = _address(context, builder, signature, args, types.int8)
        builder.call(function, [address, for_reading, every_level, as_data])

    return types.void(array, types.intp), emit


@intrinsic
def lane(typing: Any, vector: Any, index: Any) -> Any:
    return types.float64(vector, types.intp), lambda _, builder, __, args: builder.extract_element(*args)


@intrinsic
def with_lane(typing: Any, vector: Any, index: Any, number: Any) -> Any:
    return vector(vector, types.intp, types.float64), lambda _, builder, __, args: builder.insert_element(
        args[0], args[2], args[1]
    )


def _bounding(comparison: str) -> Callable[..., Vector]:
    """(vector, bound): the lanes that compare so with `bound`, and `bound` in the others, NaN included."""

    @intrinsic
    def bounded(typing: Any, vector: Any, bound: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            other = _spread(context, builder, vector.lanes, bound, args[1])
            return builder.select(builder.fcmp_ordered(comparison, args[0], other), args[0], other)

        return vector(vector, bound), emit

    return bounded


maximum, minimum = _bounding(">"), _bounding("<")


def _pick(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INDEX, len(lanes))(lanes))


@intrinsic
def reverse(typing: Any, vector: Any) -> Any:
    backwards = list(reversed(range(vector.lanes)))
    return vector(vector), lambda _, builder, __, args: _pick(builder, args[0], args[0], backwards)


@intrinsic
def first_lanes(typing: Any, vector: Any, count: Any) -> Any:
    """`vector` with zeros from lane `count` on."""
    floats = _floats(vector.lanes)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bound = _spread(context, builder, vector.lanes, types.intp, args[1])
        kept = builder.fcmp_ordered("<", floats([float(index) for index in range(vector.lanes)]), bound)
        return builder.select(kept, args[0], floats(None))

    return vector(vector, types.intp), emit


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rest = args[0]
        while half := rest.type.count // 2:
            halves = (_pick(builder, rest, rest, list(range(start, start + half))) for start in (0, half))
            rest = builder.fadd(*halves, flags=["contract"])
        return builder.extract_element(rest, _INDEX(0))

    return types.float64(vector), emit


@intrinsic
def running_sums(typing: Any, start: Any, vector: Any) -> Any:
    """Lane i is `start` plus the lanes before i."""
    lanes = vector.lanes

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def moved(sums: Any, by: int) -> Any:
            return _pick(builder, _floats(lanes)(None), sums, list(range(lanes - by, 2 * lanes - by)))

        sums, reach = moved(args[1], 1), 1
        while reach < lanes:
            sums, reach = builder.fadd(sums, moved(sums, reach), flags=["contract"]), 2 * reach
        return builder.fadd(sums, _spread(context, builder, lanes, start, args[0]), flags=["contract"])

    return vector(start, vector), emit


def _define(instruction: str, *operators: Any) -> None:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        result = left if isinstance(left, _Vector) else right

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            pairs = zip(signature.args, args, strict=True)
            operands = (_spread(context, builder, result.lanes, *pair) for pair in pairs)
            return getattr(builder, instruction)(*operands, flags=["contract"])

        return result(left, right), emit

    def choose(left: Any, right: Any) -> Any:
        applies = isinstance(left, _Vector) or isinstance(right, _Vector)
        return (lambda left, right: apply(left, right)) if applies else None

    for python_operator in operators:
        overload(python_operator, jit_options={"forceinline": True}, strict=False)(choose)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv, operator.itruediv)


@inlined
def dot(left: Floats, right: Floats) -> float:
    result = 0.0
    for at in range(len(left)):
        result += left[at] * right[at]
    return result


@inlined
def padded(count: int) -> int:
    """`count` rounded up to whole vectors."""
    return (count + LANES - 1) & -LANES


# The polynomial that meets 2^f at the Chebyshev points of [−½, ½]; its relative error is under 4e-16.
_POWER_OF_TWO = (
    1.0,
    0.69314718055995,
    0.24022650695910097,
    0.05550410866444772,
    0.009618129107606888,
    0.0013333558230164974,
    0.0001540353044173605,
    1.5252657260200837e-05,
    1.321544258792169e-06,
    1.0208690299958306e-07,
    7.072585949269223e-09,
)


@intrinsic
def exp2(typing: Any, power: Any) -> Any:
    """2^power for power ≤ 1023. Anything below 2^-1022 comes out as zero."""
    lanes = power.lanes
    floats, bits = _floats(lanes), ir.VectorType(ir.IntType(64), lanes)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def constant(number: float) -> Any:
            return floats([number] * lanes)

        fused = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(floats, [floats] * 3), f"llvm.fmuladd.v{lanes}f64"
        )
        lowest = constant(-1023.0)
        power = builder.select(builder.fcmp_ordered("<", args[0], lowest), lowest, args[0])
        # Adding 1.5·2^52 rounds to a whole number, and leaves it in the low bits with the exponent's bias.
        shift = constant(1.5 * 2.0**52 + 1023)
        shifted = builder.fadd(power, shift, flags=["contract"])
        fraction = builder.fsub(power, builder.fsub(shifted, shift, flags=["contract"]), flags=["contract"])
        result = constant(_POWER_OF_TWO[-1])
        for coefficient in _POWER_OF_TWO[-2::-1]:
            result = builder.call(fused, [result, fraction, constant(coefficient)])
        whole = builder.shl(builder.bitcast(shifted, bits), bits([52] * lanes))
        return builder.fmul(result, builder.bitcast(whole, floats), flags=["contract"])

    return power(power), emit


LOG2_E = math.log2(math.e)


@inlined
def exp(power: Vector) -> Vector:
    return exp2(power * LOG2_E)
