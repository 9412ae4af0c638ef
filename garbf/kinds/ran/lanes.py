"""The vectors of this kind. Their width is the same on any CPU, and so is the layout of the state."""

from garbf.compiled import inlined
from garbf.compiled.vectors import Vector, loader, maximum, splatter

LANES = 8
load, splat = loader(LANES), splatter(LANES)


def whole_vectors(count: int) -> int:
    return (count + LANES - 1) & -LANES


padded = inlined(whole_vectors)


@inlined
def minimum(vector: Vector, bound: Vector | float) -> Vector:
    return 0.0 - maximum(0.0 - vector, 0.0 - bound)
