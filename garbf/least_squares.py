"""Least squares with exponential forgetting, one row at a time.

The moments are kept as UᵀDU and updated by Givens rotations without square roots. No inverse is
carried, so directions that the data stops exciting fade away instead of blowing up.
"""

from typing import NamedTuple

from garbf.arrays import Floats, zeros
from garbf.compiled import inlined, routine
from garbf.compiled.vectors import LANES, load, padded, store

_FLOOR = 1e-13  # of a column's energy: below this, a pivot is rounding noise


class Fit(NamedTuple):
    upper: Floats
    """[stream, row, column]: U above its unit diagonal, then the rotated targets."""
    pivots: Floats
    energies: Floats


def blank_fit(streams: int, size: int) -> Fit:
    return Fit(zeros(streams, size, len(blank_row(size))), zeros(streams, size), zeros(streams, size))


def blank_row(size: int) -> Floats:
    """Scratch for `size` regressors, which `learn` and `predict` use up."""
    return zeros(padded.py_func(size + 1))  # type: ignore[attr-defined]


@inlined
def learn(fit: Fit, stream: int, row: Floats, target: float, forgetting: float) -> None:
    row[fit.pivots.shape[1]] = target
    _rotate_in(fit.upper[stream], fit.pivots[stream], fit.energies[stream], row, forgetting)


@inlined
def predict(fit: Fit, stream: int, row: Floats) -> tuple[float, float]:
    """The fitted value for `row`, and its leverage, which is far above 1 where the fit extrapolates."""
    row[fit.pivots.shape[1]] = 0.0
    return _eliminate(fit.upper[stream], fit.pivots[stream], row)


@routine
def _rotate_in(upper: Floats, pivots: Floats, energies: Floats, row: Floats, forgetting: float) -> None:
    for at in range(len(pivots)):
        energies[at] = forgetting * energies[at] + row[at] * row[at]
    weight = 1.0
    for at in range(len(pivots)):
        head, before = row[at], max(forgetting * pivots[at], _FLOOR * energies[at])
        pivots[at] = after = before + weight * head * head
        if after > 0:
            gain = weight * head / after
            weight *= before / after
            # The vector that holds the diagonal also spoils the spent entries before it, harmlessly.
            for column in range((at + 1) & -LANES, len(row), LANES):
                old = load(upper[at], column)
                rest = load(row, column) - head * old
                store(row, column, rest)
                store(upper[at], column, old + gain * rest)
            upper[at, (at + 1) & -LANES : at + 1] = 0.0


@routine
def _eliminate(upper: Floats, pivots: Floats, row: Floats) -> tuple[float, float]:
    leverage = 0.0
    for at in range(len(pivots)):
        head = row[at]
        if head != 0:
            leverage += head * head / pivots[at]
            for column in range((at + 1) & -LANES, len(row), LANES):
                store(row, column, load(row, column) - head * load(upper[at], column))
    return -row[len(pivots)], leverage
