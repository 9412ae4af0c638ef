"""A sliding kernel system in square-root form: G + λI = LDLᵀ and z = L⁻¹y, with the oldest centre first.

Dropping the oldest centre adds a positive rank-one term to the rest, which only ever raises pivots.
That is why this stays accurate where a carried inverse drifts.
"""

from typing import NamedTuple

import numpy as np

from garbf.arrays import Floats, Integers, zeros
from garbf.compiled import inlined, routine, unrolled
from garbf.compiled.vectors import (
    Vector,
    first_lanes,
    lane,
    peek,
    prefetch,
    running_sums,
    store,
    total,
    with_lane,
)
from garbf.kinds.garbf.centres import WIDE, load_wide, row_length, splat_wide

# kᵀ(G + λI)⁻¹k ≤ 1 for true kernel values. They have no digits left when the width changes 1e13-fold.
_MOST_EXPLAINED = 1 + 1e-6
_AHEAD = 1024  # floats. In a bank of many streams, each factor comes from main memory.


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
    """The query's kernel values k. A vector may be written before their start."""
    dropped: Floats


class _Panel(NamedTuple):
    """Where eight columns lie before they move. The last one may come from the next panel."""

    start: int
    pitch: int
    last: int


def _columns(centres: int) -> Integers:
    rows = (centres + WIDE) & -WIDE
    first_rows = np.arange(rows + 1) & -WIDE
    lengths = rows - first_rows
    starts: Integers = np.cumsum(lengths) - lengths - first_rows
    return starts


def workspace(centres: int) -> Workspace:
    length = row_length(centres)
    return Workspace(_columns(centres), zeros(WIDE + length)[WIDE:], zeros(length))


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
    forecast, explained = _sweep(lower, precision, solved, work, size, int(drop))
    if not explained < _MOST_EXPLAINED:
        size, forecast, explained = 0, 0.0, 0.0
    precision[size], solved[size] = 1 / (max(1 - explained, 0.0) + ridge), -forecast
    return forecast, size


@routine
def _sweep(
    lower: Floats, precision: Floats, solved: Floats, work: Workspace, size: int, shift: int
) -> tuple[float, float]:
    """One pass over L moves it up by `shift`, adds the dropped column's rank-one term, and solves for k.

    With p = L⁻¹w for the dropped column w, the new factor is L·(I + tril(p·gainᵀ)). The inverse of that
    second matrix takes only running sums, so the new z and v = L⁻¹k follow from the old ones, z and u.
    Returns Σvz/D and Σv²/D.
    """
    columns, kernel, dropped = work
    for at in range(0, size, WIDE):
        store(dropped, at, load_wide(lower, at + 1) * shift)
    mass = precision[0] if shift else 1.0
    z_sum, u_sum = mass * solved[0], 0.0
    forecast = explained = splat_wide(0.0)
    for first in range(0, size, WIDE):
        start, pitch = columns[first], columns[first + 1] - columns[first]
        panel = _Panel(start + shift * (pitch + 1), pitch, columns[first + WIDE - 1 + shift] + shift)
        p, u = _substitute((splat_wide(0.0), splat_wide(0.0)), lower, panel, first, work)

        r, z = load_wide(precision, first + shift), load_wide(solved, first + shift)
        before, mass = _sums_before(mass, p * r * p)
        z_sums, z_sum = _sums_before(z_sum, p * r * (0.0 - z))
        u_sums, u_sum = _sums_before(u_sum, p * r * (0.0 - u))
        share, pull = r / (before + p * r * p), p / before
        gain = p * share

        for row in range(first, size, WIDE):
            w, k = load_wide(dropped, row), load_wide(kernel, row)
            for at in range(WIDE):
                prefetch(lower, start + at * pitch + row + _AHEAD)
                entries = load_wide(lower, _column(panel, at) + row)
                w -= lane(p, at) * entries
                k -= lane(u, at) * entries
                store(lower, start + at * pitch + row, entries + lane(gain, at) * w)
            store(dropped, row, w)
            store(kernel, row, k)

        r, z, v = before * share, z + pull * z_sums, u + pull * u_sums
        store(precision, first, r)
        store(solved, first, z)
        store(kernel, first, v * r)
        for at in range(WIDE):
            store(lower, start + at * pitch + size, peek(kernel, first + at))
        forecast += first_lanes(v * r * z, size - first)
        explained += first_lanes(v * r * v, size - first)
    return total(forecast), total(explained)


@inlined
def _column(panel: _Panel, at: int) -> int:
    return panel.start + at * panel.pitch if at < WIDE - 1 else panel.last


@unrolled(WIDE)
def _substitute(
    at: int, solved: tuple[Vector, Vector], lower: Floats, panel: _Panel, first: int, work: Workspace
) -> tuple[Vector, Vector]:
    """A row of the forward substitution for p and u within the panel. Scalars wait less than shuffles."""
    (p, u), w, k = solved, peek(work.dropped, first + at), peek(work.kernel, first + at)
    for earlier in range(at):
        entry = peek(lower, _column(panel, earlier) + first + at)
        w -= lane(p, earlier) * entry
        k -= lane(u, earlier) * entry
    return with_lane(p, at, w), with_lane(u, at, k)


@inlined
def _sums_before(start: float, terms: Vector) -> tuple[Vector, float]:
    """`start` plus the terms before each lane, and plus all of them."""
    sums = running_sums(start, terms)
    return sums, lane(sums + terms, WIDE - 1)
