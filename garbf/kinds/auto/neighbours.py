"""The past states that lie nearest to the present one."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from garbf.arrays import Floats, Integers, counters, zeros
from garbf.compiled import inlined, routine
from garbf.compiled.vectors import REGISTER, loader, peek, splatter, store

Flags = NDArray[np.bool_]

BLOCK = 32  # room for the states that are compared at once
_STRIDE = 4 * REGISTER
_load, _splat = loader(_STRIDE), splatter(_STRIDE)


class Search(NamedTuple):
    """Scratch. A search leaves its results at the front of `ages`."""

    distances: Floats
    keys: Floats
    piles: Integers
    ages: Integers


def blank_search(reach: int) -> Search:
    return Search(*zeros(2, reach + BLOCK & -BLOCK), *counters(2, reach))


@inlined
def measure(
    values: Floats, taps: Integers, weights: Floats, handicap: Floats, first: int, count: int, out: Floats
) -> None:
    """out[i] = handicap[i] · Σ (weight · (values[tap + first + i] − values[tap]))², for i < count."""
    for start in range(0, count, _STRIDE):
        squares = _splat(0.0)
        for at in range(len(taps)):
            weight = peek(weights, at)
            gap = _load(values, taps[at] + first + start) * weight - weight * peek(values, taps[at])
            squares += gap * gap
        store(out, start, squares * _load(handicap, start))


@routine
def nearest(search: Search, known: Flags, wanted: int) -> int:
    """Find the `wanted` least of the distances that are `known`, and return how many there are.

    Dealt into piles, they all lie in the `wanted` piles with the least minima, and below the last of those.
    """
    distances, keys, piles, ages = search
    count = len(known)
    width = min((int(math.sqrt(count * wanted / 2)) + wanted + 15) & -16, count)
    for pile in range(width):
        keys[pile], piles[pile] = math.inf, pile
    for start in range(0, count, width):
        dealt, usable = distances[start:], known[start:]
        for pile in range(min(width, count - start)):
            distance = dealt[pile] if usable[pile] else math.inf
            keys[pile] = distance if distance < keys[pile] else keys[pile]
    _select(keys, piles, width, wanted)
    limit = max(keys[:wanted]) if width > wanted else math.inf
    kept = np.uint64(0)
    for pile in piles[: min(wanted, width)]:
        for age in range(np.uint64(pile), np.uint64(count), np.uint64(width)):
            keys[kept], ages[kept] = distances[age], age
            kept += np.uint64(known[age] & (distances[age] <= limit))
    found = int(np.int64(kept))
    _select(keys, ages, found, wanted)
    return min(found, wanted)


@routine
def _select(keys: Floats, labels: Integers, count: int, wanted: int) -> None:
    """Bring the `wanted` least of the first `count` keys to the front, by quickselect."""
    low, high = 0, count
    while low < wanted < high:
        pivot = keys[(low + high) // 2]
        split = _partition(keys, labels, low, high, pivot, False)
        if split == low:  # the pivot is the least: step past all that tie with it
            split = _partition(keys, labels, low, high, pivot, True)
            if split >= wanted or split == low:
                return
        low, high = (split, high) if split <= wanted else (low, split)


@inlined
def _partition(keys: Floats, labels: Integers, low: int, high: int, pivot: float, ties: bool) -> int:
    """Free of branches, which would be mispredicted half of the time."""
    split = np.uint64(low)
    for at in range(np.uint64(low), np.uint64(high)):
        key, label = keys[at], labels[at]
        keys[at], labels[at] = keys[split], labels[split]
        keys[split], labels[split] = key, label
        split += np.uint64(key <= pivot if ties else key < pivot)
    return int(np.int64(split))
