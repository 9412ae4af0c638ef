"""Four floats as one value, for loops that must keep their operands in registers.

LLVM maps these to whatever the CPU has, so nothing here assumes an instruction set.
"""

import math
import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from garbf.compiled.jit import inlined

LANES = 4
Vector = Any  # exists in compiled code only; takes + - * / with another vector or a number

_FLOATS = ir.VectorType(ir.DoubleType(), LANES)
_BITS = ir.VectorType(ir.IntType(64), LANES)
_LANE = ir.IntType(32)


class _VectorType(types.Type):  # type: ignore[misc]
    pass


_vector = _VectorType("Vector")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _spread(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == _vector:
        return value
    first = builder.insert_element(_FLOATS(None), context.cast(builder, value, kind, types.float64), _LANE(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_LANE, LANES)(None))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), _FLOATS.as_pointer())


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    """The four floats from `offset` on, counted from the array's first element. No bound is checked."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=8)

    return _vector(array, types.intp), emit


@intrinsic
def store(typing: Any, array: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=8)

    return types.void(array, types.intp, _vector), emit


@intrinsic
def peek(typing: Any, array: Any, offset: Any) -> Any:
    """One float, addressed as by `load`: indexing would first test for a negative offset."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(
            builder.bitcast(_address(context, builder, signature, args), _FLOATS.element.as_pointer())
        )

    return types.float64(array, types.intp), emit


@intrinsic
def splat(typing: Any, number: Any) -> Any:
    """`number` in every lane."""
    return _vector(number), lambda context, builder, _, args: _spread(context, builder, number, args[0])


@intrinsic
def lane(typing: Any, vector: Any, index: Any) -> Any:
    return types.float64(_vector, types.intp), lambda _, builder, __, args: builder.extract_element(*args)


@intrinsic
def maximum(typing: Any, vector: Any, bound: Any) -> Any:
    """The larger in each lane; `bound` where `vector` is NaN."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        other = _spread(context, builder, bound, args[1])
        return builder.select(builder.fcmp_ordered(">", args[0], other), args[0], other)

    return _vector(_vector, bound), emit


def _define(instruction: str, *operators: Any) -> None:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            operands = (_spread(context, builder, *pair) for pair in zip(signature.args, args, strict=True))
            result = getattr(builder, instruction)(*operands, flags=["contract"])
            return result

        return _vector(left, right), emit

    def choose(left: Any, right: Any) -> Any:
        return (lambda left, right: apply(left, right)) if _vector in (left, right) else None

    for python_operator in operators:
        overload(python_operator, jit_options={"forceinline": True}, strict=False)(choose)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv, operator.itruediv)


@inlined
def padded(count: int) -> int:
    """`count` rounded up to whole vectors."""
    return (count + LANES - 1) & -LANES


@inlined
def total(vector: Vector) -> float:
    result: float = (lane(vector, 0) + lane(vector, 2)) + (lane(vector, 1) + lane(vector, 3))
    return result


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

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def constant(number: float) -> Any:
            return _FLOATS([number] * LANES)

        fused = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(_FLOATS, [_FLOATS] * 3), f"llvm.fmuladd.v{LANES}f64"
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
        whole = builder.shl(builder.bitcast(shifted, _BITS), _BITS([52] * LANES))
        return builder.fmul(result, builder.bitcast(whole, _FLOATS), flags=["contract"])

    return _vector(_vector), emit


LOG2_E = math.log2(math.e)


@inlined
def exp(power: Vector) -> Vector:
    return exp2(power * LOG2_E)
