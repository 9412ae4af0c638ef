"""The covariance of the weights, laid out so that a Kalman step makes one pass over half of it.

Entries below the diagonal lie in square tiles, row after row, so a small network uses only the first few.
A step's update −g·gᵀ stays owed to them until the next step reads them anyway. Unused places hold zeros.
"""

from typing import NamedTuple

from garbf.arrays import Floats, zeros
from garbf.compiled import inlined, routine
from garbf.compiled.vectors import first_lanes, maximum, minimum, peek, store, total
from garbf.kinds.ran.lanes import LANES, load, splat

_PRIOR = 0.3  # a new weight's variance, in squared spans
_TILE = LANES * LANES


class Covariance(NamedTuple):
    variances: Floats
    tiles: Floats
    owed: Floats


def blank_covariance(streams: int, size: int) -> Covariance:
    tiles = size // LANES * (size // LANES + 1) // 2
    return Covariance(zeros(streams, size), zeros(streams, tiles * _TILE), zeros(streams, size))


@inlined
def _place(row: int, column: int) -> int:
    high, low = max(row, column), min(row, column)
    band = high // LANES
    return (band * (band + 1) // 2 + low // LANES) * _TILE + high % LANES * LANES + low % LANES


@routine
def multiply(covariance: Covariance, size: int, features: Floats, product: Floats, sums: Floats) -> float:
    """Put covariance · features in `product`, and return features · product. `sums` is scratch."""
    variances, tiles, owed = covariance
    for at in range(0, size, LANES):
        store(product, at, load(variances, at) * load(features, at))
        store(sums, at, splat(0.0))
    for row in range(0, size, 4):
        at, diagonal = _place(row, 0), row & -LANES
        a0, a1, a2, a3 = peek(owed, row), peek(owed, row + 1), peek(owed, row + 2), peek(owed, row + 3)
        f0, f1 = peek(features, row), peek(features, row + 1)
        f2, f3 = peek(features, row + 2), peek(features, row + 3)
        s0 = s1 = s2 = s3 = splat(0.0)
        for column in range(0, diagonal + 1, LANES):
            b0 = b1 = b2 = b3 = load(owed, column)
            if column == diagonal:
                left = row - diagonal
                b0, b1 = first_lanes(b0, left), first_lanes(b1, left + 1)
                b2, b3 = first_lanes(b2, left + 2), first_lanes(b3, left + 3)
            p0, p1 = load(tiles, at) - a0 * b0, load(tiles, at + LANES) - a1 * b1
            p2, p3 = load(tiles, at + 2 * LANES) - a2 * b2, load(tiles, at + 3 * LANES) - a3 * b3
            store(tiles, at, p0)
            store(tiles, at + LANES, p1)
            store(tiles, at + 2 * LANES, p2)
            store(tiles, at + 3 * LANES, p3)
            # Each entry serves twice: in its own row, and mirrored in its column.
            along = load(features, column)
            s0, s1, s2, s3 = s0 + p0 * along, s1 + p1 * along, s2 + p2 * along, s3 + p3 * along
            store(product, column, load(product, column) + f0 * p0 + f1 * p1 + f2 * p2 + f3 * p3)
            at += _TILE
        store(sums, row, total(s0))
        store(sums, row + 1, total(s1))
        store(sums, row + 2, total(s2))
        store(sums, row + 3, total(s3))
    variance = splat(0.0)
    for at in range(0, size, LANES):
        whole = load(product, at) + load(sums, at)
        store(product, at, whole)
        variance += whole * load(features, at)
    return float(max(total(variance), 0.0))


@inlined
def downdate(covariance: Covariance, size: int, gain: Floats, drift: float) -> None:
    """Subtract gain·gainᵀ after a `multiply`. Each variance then rises by `drift`, up to the prior."""
    for at in range(0, size, LANES):
        owed = load(gain, at)
        variance = maximum(load(covariance.variances, at) - owed * owed, 0.0)
        store(covariance.owed, at, owed)
        store(covariance.variances, at, first_lanes(minimum(variance + drift, _PRIOR), size - at))


@routine
def forget(covariance: Covariance, size: int, weight: int, variance: float = _PRIOR) -> None:
    """Make one of `size` weights uncertain, and independent of the others."""
    for other in range(size):
        covariance.tiles[_place(weight, other)] = 0.0
    covariance.variances[weight], covariance.owed[weight] = variance, 0.0


@routine
def remove(covariance: Covariance, size: int, weight: int) -> None:
    """Drop one of `size` weights, and move the last into its place."""
    variances, tiles, owed = covariance
    last = size - 1
    for other in range(last):
        if other != weight:
            tiles[_place(weight, other)] = tiles[_place(last, other)]
    variances[weight], owed[weight] = variances[last], owed[last]
    forget(covariance, size, last, 0.0)
