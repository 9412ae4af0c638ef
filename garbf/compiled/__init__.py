"""How this package uses Numba.

Compiled code runs without Numba's runtime: it cannot allocate, and pays for no reference counts.
"""

from garbf.compiled.jit import Kernel, inlined, routine, unrolled

__all__ = ["Kernel", "inlined", "routine", "unrolled"]
