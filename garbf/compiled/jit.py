"""Decorators for compiled functions."""

from collections.abc import Callable
from functools import partial
from typing import Any, Generic, ParamSpec, TypeVar, cast

import numba
import numpy as np
from numba._dispatcher import compute_fingerprint

from garbf.compiled import cache

P = ParamSpec("P")
R = TypeVar("R")

# Sums may be regrouped and fused, but NaN and infinity keep their meaning: they mark gaps.
_jit = partial(
    numba.njit, _nrt=False, error_model="numpy", fastmath={"contract", "reassoc"}, no_cfunc_wrapper=True
)


def routine(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function that only compiled code calls."""
    return cast(Callable[P, R], _jit(no_cpython_wrapper=True)(function))


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """A `routine` that is merged into its callers: for small ones, and those that take a whole state."""
    return cast(Callable[P, R], _jit(no_cpython_wrapper=True, forceinline=True)(function))


def unrolled(count: int) -> Callable[[Callable[..., R]], Callable[..., R]]:
    """Turn body(index, carry, *rest) into (carry, *rest), which runs it for each index below `count`.

    Each index is then a constant, so lanes picked by it stay in registers. LLVM unrolls only short loops.
    """

    def decorate(body: Callable[..., R]) -> Callable[..., R]:
        once = inlined(body)

        def up_to(index: int) -> Callable[..., R]:
            if index == 0:
                return inlined(lambda carry, *rest: once(np.intp(0), carry, *rest))
            earlier, known = up_to(index - 1), np.intp(index)
            return inlined(lambda carry, *rest: once(known, earlier(carry, *rest), *rest))

        return up_to(count - 1)

    return decorate


def intrinsic(define: Callable[..., Any]) -> Callable[..., Any]:
    """An operation given as LLVM instructions: `define` maps argument types to a signature and an emitter."""
    return cast(Callable[..., Any], numba.extending.intrinsic(define))


class Kernel(Generic[P, R]):
    """A compiled function that Python calls. It releases the GIL, and is kept on disk once compiled."""

    def __init__(self, function: Callable[P, R], owner: Any = None) -> None:
        """`owner` is the class that names the kernel in notices and in the cache, if not `function`."""
        self._function = function
        self._label = (owner or function).__name__
        self._entries: dict[bytes, Callable[P, R]] = {}

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.entry(*args)(*args, **kwargs)

    def entry(self, *args: Any) -> Callable[P, R]:
        """The machine code for arguments of these types. It checks nothing, so a call costs little."""
        fingerprint = compute_fingerprint(args)
        if fingerprint not in self._entries:
            signature = tuple(_writable(numba.typeof(arg)) for arg in args)
            dispatcher = _jit(nogil=True)(self._function)
            self._entries[fingerprint] = cache.compiled(dispatcher, signature, self._label)
        return self._entries[fingerprint]


def _writable(kind: Any) -> Any:
    """Arrays from Ray and Arrow are read-only, which is no reason to compile again."""
    return kind.copy(readonly=False) if isinstance(kind, numba.types.Array) else kind
