"""Array types, and the nested named tuples of arrays in which state is kept."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Arrays = dict[str, NDArray[Any]]

_CACHE_LINE = 8  # floats


def zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line. As with `np.zeros`, pages cost nothing until they are written."""
    size = math.prod(shape)
    spare = np.zeros(size + _CACHE_LINE)
    start = -(spare.ctypes.data // spare.itemsize) % _CACHE_LINE
    return spare[start : start + size].reshape(shape)


def counters(*shape: int) -> Integers:
    return np.zeros(shape, np.int64)


def leaves(tree: Any, path: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    """Every array in nested (named) tuples, with its dotted name."""
    if isinstance(tree, np.ndarray):
        yield path, tree
        return
    for name, branch in zip(getattr(tree, "_fields", range(len(tree))), tree, strict=True):
        yield from leaves(branch, f"{path}.{name}" if path else str(name))
