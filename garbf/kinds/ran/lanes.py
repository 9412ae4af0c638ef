"""The vectors of this kind. Their width is the same on any CPU, and so is the layout of the state."""

from garbf.compiled import inlined
from garbf.compiled.vectors import loader, splatter

LANES = 8
load, splat = loader(LANES), splatter(LANES)


def whole_vectors(count: int) -> int:
    return (count + LANES - 1) & -LANES


padded = inlined(whole_vectors)
