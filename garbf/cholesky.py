"""kᵀ(G + λI)⁻¹y for a positive semi-definite G, by a Cholesky factorisation in register tiles.

A system is the upper triangle of G, with k and y as two more columns. It is stored in strips of
eight columns, so that every loop reads memory in order. `entry` gives the position of an element.
"""

import math

from garbf.arrays import Floats, zeros
from garbf.compiled import inlined, routine
from garbf.compiled.vectors import REGISTER, Vector, loader, peek, store

STRIP = 8
_BAND = 32768  # floats in the strips that are worked on together: they stay in the second-level cache
_TILE_FITS = REGISTER == STRIP  # in registers; otherwise half a tile is worked on at a time
_load = loader(STRIP)

Rows = tuple[Vector, ...]  # of a strip; eight make a tile


@inlined
def entry(row: int, column: int) -> int:
    """Where an element lies. A strip also has room below the diagonal, down to its last column's row."""
    first = column & -STRIP
    return first * (first + STRIP) // 2 + row * STRIP + column - first


def blank_system(size: int) -> Floats:
    """Scratch for systems of up to `size` unknowns."""
    return zeros(entry.py_func(0, size + 1 + STRIP) + 2 * STRIP)  # type: ignore[attr-defined]


@routine
def bilinear(system: Floats, size: int, ridge: float) -> float:
    """Factorise G + λI = UᵀU in place. Columns `size` and `size + 1` become U⁻ᵀk and U⁻ᵀy on the way."""
    columns = size + 2
    band = max(_BAND // columns & -STRIP, STRIP)
    for left in range(0, columns, band):
        right = min(left + band, columns)
        for top in range(0, min(right, size), STRIP):
            if top >= left:
                _put(system, entry(top, top), _reduced(system, top, top))
                _factorise_corner(system, entry(top, top), ridge)
            for column in range(max(left, top + STRIP), right, STRIP):
                _substitute(system, entry(top, top), entry(top, column), _reduced(system, top, column))
    k, y, result = entry(0, size), entry(0, size + 1), 0.0
    for at in range(0, size * STRIP, STRIP):
        result += peek(system, k + at) * peek(system, y + at)
    return result


@inlined
def _reduced(system: Floats, top: int, column: int) -> Rows:
    """The tile at (top, column), less what the finished rows above it account for."""
    pivots, own = entry(0, top), entry(0, column)
    upper, lower = _four_rows(system, entry(top, column)), _four_rows(system, entry(top + 4, column))
    for above in range(0, top * STRIP, STRIP):
        upper = _less(upper, system, pivots + above, _load(system, own + above))
        if _TILE_FITS:
            lower = _less(lower, system, pivots + above + 4, _load(system, own + above))
    if not _TILE_FITS:
        for above in range(0, top * STRIP, STRIP):
            lower = _less(lower, system, pivots + above + 4, _load(system, own + above))
    return upper + lower


@inlined
def _four_rows(system: Floats, at: int) -> Rows:
    return (
        _load(system, at),
        _load(system, at + STRIP),
        _load(system, at + 2 * STRIP),
        _load(system, at + 3 * STRIP),
    )


@inlined
def _less(rows: Rows, system: Floats, at: int, row: Vector) -> Rows:
    """Four rows, less the outer product of system[at : at + 4] and `row`."""
    return (
        rows[0] - peek(system, at) * row,
        rows[1] - peek(system, at + 1) * row,
        rows[2] - peek(system, at + 2) * row,
        rows[3] - peek(system, at + 3) * row,
    )


@inlined
def _put(system: Floats, at: int, tile: Rows) -> None:
    for row in range(STRIP):
        store(system, at + row * STRIP, tile[row])


@inlined
def _factorise_corner(system: Floats, corner: int, ridge: float) -> None:
    """Factorise a tile on the diagonal, and leave the reciprocals of U's diagonal in its place."""
    for row in range(STRIP):
        at = corner + row * STRIP
        # No exact pivot is below the ridge, so rounding cannot make the factorisation fail.
        inverse = 1 / (max(peek(system, at + row), 0.0) + ridge)
        root = math.sqrt(inverse)
        for later in range(row + 1, STRIP):
            share = peek(system, at + later) * inverse
            for column in range(later, STRIP):
                below = corner + later * STRIP + column
                store(system, below, peek(system, below) - share * peek(system, at + column))
        for column in range(row + 1, STRIP):
            store(system, at + column, peek(system, at + column) * root)
        store(system, at + row, root)


@inlined
def _substitute(system: Floats, corner: int, at: int, tile: Rows) -> None:
    """Finish a tile's rows one by one. Each leaves at the front; what enters at the back is never used."""
    for row in range(STRIP):
        diagonal = corner + row * (STRIP + 1)
        finished = tile[0] * peek(system, diagonal)
        store(system, at + row * STRIP, finished)
        rest = (*tile[1:], finished)
        tile = _less(rest[:4], system, diagonal + 1, finished) + _less(
            rest[4:], system, diagonal + 5, finished
        )
