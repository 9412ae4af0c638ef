"""The past states that lie nearest to the present one."""

import math
from typing import NamedTuple

import numpy as np

from garbf.arrays import Floats, Integers, counters, zeros
from garbf.compiled import inlined, routine
from garbf.compiled.vectors import LANES, Vector, lane, load, maximum, peek, splat, store

BLOCK = 4 * LANES  # states that are compared at once


class Found(NamedTuple):
    """Scratch for a search. Its results are the first entries of `ages`."""

    ages: Integers
    distances: Floats
    nearest: Floats


def blank_found(reach: int, count: int) -> Found:
    return Found(counters(reach + BLOCK), zeros(reach + BLOCK), zeros(count + BLOCK))


@inlined
def _minimum(left: Vector, right: Vector) -> Vector:
    return 0.0 - maximum(0.0 - left, 0.0 - right)


@routine
def measure(
    values: Floats, taps: Integers, weights: Floats, handicap: Floats, first: int, count: int, out: Floats
) -> None:
    """out[i] = handicap[i] · Σ (weight · (values[tap + first + i] − values[tap]))², for i < count."""
    for start in range(0, count, BLOCK):
        a = b = c = d = splat(0.0)
        for at in range(len(taps)):
            weight, place = weights[at], taps[at] + first + start
            now = weight * peek(values, taps[at])
            gap = load(values, place) * weight - now
            a += gap * gap
            gap = load(values, place + LANES) * weight - now
            b += gap * gap
            gap = load(values, place + 2 * LANES) * weight - now
            c += gap * gap
            gap = load(values, place + 3 * LANES) * weight - now
            d += gap * gap
        store(out, start, a * load(handicap, start))
        store(out, start + LANES, b * load(handicap, start + LANES))
        store(out, start + 2 * LANES, c * load(handicap, start + 2 * LANES))
        store(out, start + 3 * LANES, d * load(handicap, start + 3 * LANES))


@routine
def shortlist(found: Found, count: int, wanted: int) -> int:
    """Move the entries that may be among the `wanted` nearest to the front, and return their number.

    Dealt into `wanted` piles, each has its nearest entry, and none beyond the worst of those is needed.
    """
    distances, piles = found.distances, (wanted + BLOCK - 1) & -BLOCK
    limit = math.inf
    if count >= 2 * piles:
        worst = splat(0.0)
        for pile in range(0, piles, LANES):
            best = load(distances, pile)
            for start in range(piles, count - piles + 1, piles):
                best = _minimum(best, load(distances, start + pile))
            worst = maximum(worst, best)
        limit = max(max(lane(worst, 0), lane(worst, 1)), max(lane(worst, 2), lane(worst, 3)))
    kept = np.uint64(0)
    for at in range(count):
        distance = peek(distances, at)
        distances[kept], found.ages[kept] = distance, at
        kept += np.uint64(distance <= limit)
    return int(np.int64(kept))


@routine
def select(found: Found, count: int, wanted: int) -> None:
    """Bring the `wanted` nearest of the first `count` entries to the front, by quickselect."""
    distances, ages = found.distances, found.ages
    low, high = 0, count
    while low < wanted < high:
        pivot = distances[(low + high) // 2]
        split = _partition(distances, ages, low, high, pivot)
        if split == low:  # the pivot is the least: step past all that tie with it
            split = _partition(distances, ages, low, high, np.nextafter(max(pivot, 1e-300), math.inf))
            if split >= wanted or split == low:
                return
        low, high = (split, high) if split <= wanted else (low, split)


@inlined
def _partition(distances: Floats, ages: Integers, low: int, high: int, pivot: float) -> int:
    """Free of branches, which would be mispredicted half of the time."""
    split = np.uint64(low)
    for at in range(np.uint64(low), np.uint64(high)):
        distance, age = distances[at], ages[at]
        distances[at], ages[at] = distances[split], ages[split]
        distances[split], ages[split] = distance, age
        split += np.uint64(distance < pivot)
    return int(np.int64(split))
