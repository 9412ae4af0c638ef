"""A sliding kernel system in square-root form: G + λI = LDLᵀ and z = L⁻¹y, with the oldest centre first.

Dropping the oldest centre adds a positive rank-one term to the rest, which only ever raises pivots.
That is why this stays accurate where a carried inverse drifts.
"""

from typing import NamedTuple

import numpy as np

from garbf.arrays import Floats, Integers, zeros
from garbf.compiled import inlined, routine
from garbf.compiled.vectors import lane, peek, store
from garbf.kinds.garbf.centres import WIDE, load_wide, row_length

# kᵀ(G + λI)⁻¹k ≤ 1 for true kernel values. They have no digits left when the width changes 1e13-fold.
_MOST_EXPLAINED = 1 + 1e-6


class Factor(NamedTuple):
    """Row `size`, just past the centres, is the staged one: it lacks only its target."""

    lower: Floats
    """L by columns, in panels of eight that each start at the row of their first column."""
    precision: Floats
    """1/D."""
    solved: Floats
    """z."""


class Workspace(NamedTuple):
    columns: Integers
    """Where row 0 of each column would lie in `lower`."""
    kernel: Floats
    """The query's kernel values k, which `slide_and_solve` turns into v = L⁻¹k."""
    dropped: Floats
    gains: Floats


def _columns(centres: int) -> Integers:
    rows = (centres + WIDE) & -WIDE
    first_rows = np.arange(rows + 1) & -WIDE
    lengths = rows - first_rows
    starts: Integers = np.cumsum(lengths) - lengths - first_rows
    return starts


def workspace(centres: int) -> Workspace:
    length = row_length(centres)
    return Workspace(_columns(centres), zeros(length), zeros(length), zeros(2 * WIDE))


def blank_factor(streams: int, centres: int) -> Factor:
    columns, length = _columns(centres), row_length(centres)
    lower = zeros(streams, int(columns[-1]) + len(columns) - 1 + WIDE)
    return Factor(lower, zeros(streams, length), zeros(streams, length))


def below_diagonal(centres: int) -> Integers:
    """The positions in `lower` that hold L."""
    rows, columns = np.tril_indices(centres + 1, -1)
    positions: Integers = _columns(centres)[columns] + rows
    return positions


@inlined
def slide_and_solve(
    factor: Factor, stream: int, work: Workspace, size: int, drop: bool, ridge: float
) -> tuple[float, int]:
    """Drop the oldest centre if asked, leaving `size`, and stage the query's row.

    Returns kᵀ(G + λI)⁻¹y and the number of centres, which is 0 if the factor had to start afresh.
    """
    lower, precision, solved = factor.lower[stream], factor.precision[stream], factor.solved[stream]
    _sweep(lower, precision, solved, work, size, int(drop))
    forecast = explained = 0.0
    for at in range(size):
        weight = peek(work.kernel, at) * peek(precision, at)
        forecast += weight * peek(solved, at)
        explained += weight * peek(work.kernel, at)
        store(work.dropped, at, weight)
    for at in range(size):
        store(lower, work.columns[at] + size, peek(work.dropped, at))
    if not explained < _MOST_EXPLAINED:
        size, forecast, explained = 0, 0.0, 0.0
    precision[size], solved[size] = 1 / (max(1 - explained, 0.0) + ridge), -forecast
    return forecast, size


@routine
def _sweep(lower: Floats, precision: Floats, solved: Floats, work: Workspace, size: int, shift: int) -> None:
    """One pass over L: move it up by `shift`, add the dropped column's rank-one term, and solve for k."""
    columns, kernel, dropped, gains = work
    for at in range(0, size, WIDE):
        store(dropped, at, load_wide(lower, at + 1) * shift)
    mass, carried = precision[0] if shift else 1.0, solved[0]
    for first in range(0, size, WIDE):
        w, k = load_wide(dropped, first), load_wide(kernel, first)
        for at in range(WIDE):
            column = first + at
            p, v, r = lane(w, at), lane(k, at), peek(precision, column + shift)
            grown = mass + p * p * r
            share = r / grown
            gain = p * share
            z = peek(solved, column + shift) + p * carried
            store(precision, column, mass * share)
            store(solved, column, z)
            mass, carried = grown, carried - gain * z
            store(gains, at, p)
            store(gains, WIDE + at, gain)
            store(kernel, column, v)
            entries = load_wide(lower, columns[column + shift] + first + shift)
            w -= p * entries
            entries += gain * w
            k -= v * entries
            store(lower, columns[column] + first, entries)
        start, pitch = columns[first], columns[first + 1] - columns[first]
        source, last = start + shift * (pitch + 1), columns[first + WIDE - 1 + shift] + shift
        for row in range(first + WIDE, size, WIDE):
            w, k = load_wide(dropped, row), load_wide(kernel, row)
            for at in range(WIDE):
                entries = load_wide(lower, (source + at * pitch if at < WIDE - 1 else last) + row)
                w -= peek(gains, at) * entries
                entries += peek(gains, WIDE + at) * w
                k -= peek(kernel, first + at) * entries
                store(lower, start + at * pitch + row, entries)
            store(dropped, row, w)
            store(kernel, row, k)
