"""Decaying weights and far Gaussians end as denormal numbers, which x86 CPUs compute very slowly."""

import platform
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from garbf.compiled.jit import intrinsic

_X86 = platform.machine().lower() in {"x86_64", "amd64"}
_FLUSH_TO_ZERO = 0x8040  # in the MXCSR register: for results, and for operands


def _control(builder: Any, instruction: str, slot: Any) -> None:
    if _X86:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.sse.{instruction}")
        builder.call(function, [builder.bitcast(slot, cgutils.voidptr_t)])


@intrinsic
def flush_denormals(typing: Any) -> Any:
    """Treat denormals as zero in this thread. Returns the mode that `restore_mode` must put back."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        slot = cgutils.alloca_once_value(builder, cgutils.int32_t(0))
        _control(builder, "stmxcsr", slot)
        mode = builder.load(slot)
        builder.store(builder.or_(mode, mode.type(_FLUSH_TO_ZERO)), slot)
        _control(builder, "ldmxcsr", slot)
        return mode

    return types.int32(), emit


@intrinsic
def restore_mode(typing: Any, mode: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        _control(builder, "ldmxcsr", cgutils.alloca_once_value(builder, args[0]))

    return types.void(types.int32), emit
