"""Points out numbers that are likely to be codes for a missing value."""

import numpy as np
from numpy.typing import NDArray

from garbf.errors import InputError
from garbf_jobs.data.cells import listing
from garbf_jobs.data.dataset import Dataset
from garbf_jobs.data.spill import chunks

_NINES = [
    sign * (10.0**digits - 1) / scale for sign in (1, -1) for digits in range(2, 9) for scale in (1, 10, 100)
]
_CODES = np.array([*_NINES, -1, -9, -100, -200, -1000, -10_000, -32_768, 32_767, 65_535, 1e20, 1e30, -1e30])


def suspect_codes(dataset: Dataset, settled: bool) -> list[str]:
    """A note for each round number that is a series' extreme, and lies well apart from its other values.

    One such as -999 that comes back again and again would ruin every result, so it must be `settled`.
    """
    found: dict[float, list[str]] = {}
    for index in _with_round_extremes(dataset):
        for code in _outlying_codes(dataset[index]):
            found.setdefault(code, []).append(dataset.names[index])
            if not settled and code <= -99 and _spells(dataset[index], code) > 2:
                raise InputError(
                    f"{code:.10g} looks like a code for a missing value in {listing(found[code][-1:])}. "
                    f"Set missing = [{code:.10g}] if it is, or missing = [] if it is a real value"
                )
    return [
        f"{code:.10g} looks like a code for a missing value in {listing(names, 3)}. "
        f"If it is, set missing = [{code:.10g}]."
        for code, names in found.items()
    ]


def _with_round_extremes(dataset: Dataset) -> NDArray[np.intp]:
    low, high = np.full((2, len(dataset)), np.nan)
    for series, starts, values in dataset.pieces():
        low[series] = np.fmin(low[series], np.fmin.reduceat(values, starts))
        high[series] = np.fmax(high[series], np.fmax.reduceat(values, starts))
    return np.flatnonzero(np.isin(low, _CODES) | np.isin(high, _CODES))[:1000]


def _spells(series: NDArray[np.float64], code: float) -> int:
    """About how many separate runs of `code` there are."""
    marked = (series[rows] == code for rows in chunks(len(series), series))
    return sum(int(marks[0]) + int(np.count_nonzero(marks[1:] > marks[:-1])) for marks in marked)


def _outlying_codes(series: NDArray[np.float64]) -> list[float]:
    for rows in chunks(len(series), series):
        levels, counts = np.unique(series[rows][np.isfinite(series[rows])], return_counts=True)
        if len(levels) < 4:
            continue
        codes = []
        for end, beside, far in (0, 1, -1), (-1, -2, 0):
            apart = abs(levels[end] - levels[beside]) > abs(levels[beside] - levels[far])
            alone_below_zero = levels[end] < 0 <= levels[beside] and counts[end] > 2 * counts[beside]
            if levels[end] in _CODES and (apart or alone_below_zero):
                codes.append(float(levels[end]))
        if codes:
            return codes
    return []
