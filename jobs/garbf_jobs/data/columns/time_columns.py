"""Finds the columns that give a row's time."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from garbf_jobs.data.cells import Kind, words
from garbf_jobs.data.columns.times import DATE_WORDS, PARTS, calendar_columns, is_named, number_meaning
from garbf_jobs.data.numbers import Numbers
from garbf_jobs.data.table import Table, flat, is_text

_TIME_WORDS = {"time", "t", "ts", "epoch", "step", "timestep", "period", "week", "seconds", "zeit", "tick"}
_TIME_WORDS |= {"millis", "elapsed"}


def find_time_columns(table: Table, taken: Sequence[str], numbers: Numbers) -> list[str]:
    kinds = {name: kind for name, kind in table.kinds.items() if name not in taken}
    dates = [name for name, kind in kinds.items() if kind is Kind.DATE]
    clocks = [name for name in kinds if _is_clock(table, name)]
    # A date that never changes may only say when the table was made.
    telling = [name for name in dates if clocks or _varies(table, name) or is_named(name, DATE_WORDS)]
    if not telling and (found := _numbered_time(table, kinds, numbers)):
        return found
    if not dates:
        return []
    main = max(
        telling or dates,
        key=lambda name: (name not in clocks, is_named(name, DATE_WORDS), _varies(table, name)),
    )
    return [main, *_within_day(table, main, kinds)]


def _within_day(table: Table, date: str, kinds: dict[str, Kind]) -> list[str]:
    """The columns that give the time of day, if the date does not."""
    if any(":" in cell and "00:00:00" not in cell for cell in table.cells(date)):
        return []
    others = [name for name in kinds if name != date]
    parts = calendar_columns(others)
    clocks = [name for name in others if _is_clock(table, name)]
    counted = [parts[part] for part in ("hour", "minute") if part in parts]
    # Such as 1830. Beside dates that do not repeat, a number called time is a reading.
    days = table.sample[date].to_pylist()
    digits = [name for name in others if words(name) == ["time"] and kinds[name] is Kind.NUMBER]
    digits = [name for name in digits if 2 * len(set(days)) <= len(days) and _like_clock(table.cells(name))]
    return clocks[:1] or counted or digits[:1]


def _like_clock(cells: list[str]) -> bool:
    return all(re.fullmatch(r"\d\d?|[012]?\d([0-5]\d){1,2}|0\.\d+", cell) for cell in cells)


def _varies(table: Table, name: str) -> bool:
    return len(flat(table.sample[name]).unique()) > 1


def _numbered_time(table: Table, kinds: dict[str, Kind], numbers: Numbers) -> list[str]:
    parts = calendar_columns(list(kinds))
    if "year" in parts and len(parts) > 1:
        coarse = [part for part in ("month", "week", "quarter") if part in parts]
        return [parts[part] for part in PARTS if part in parts and part not in coarse[1:]]
    for name, kind in kinds.items():
        surely = is_named(name, DATE_WORDS)
        if kind is Kind.NUMBER and (surely or name in parts.values() or is_named(name, _TIME_WORDS)):
            values = numbers.column(table.sample[name])
            if _advances(values, loosely=name != "T") and (name not in parts.values() or not _cycles(values)):
                dated = number_meaning(name, values)[0] in ("YYYYMMDD", "spreadsheet dates")
                return [name, *(_within_day(table, name, kinds) if dated else ())]
            if surely:
                return [name]
        elif surely and kind is not Kind.CLOCK and words(name)[-1] in DATE_WORDS:
            if kind is Kind.TEXT:
                return [name]
            table.notes.append(f"The column {name!r} is empty, so rows are taken in order.")
    return [
        name for name in _unnamed_calendar(table, numbers) or _unnamed_clock(table, numbers) if name in kinds
    ]


def _is_clock(table: Table, name: str) -> bool:
    """18.00.00 looks like a date as well."""
    if table.kinds[name] is Kind.DATE and is_text(table.sample[name].type):
        return all(cell.count(".") == 2 and len(cell) <= 8 for cell in table.cells(name)) and (
            not is_named(name, DATE_WORDS)
        )
    return table.kinds[name] is Kind.CLOCK


def _advances(values: NDArray[np.float64], loosely: bool) -> bool:
    """Whether numbers run one way, or are a shuffled count, as times do and measurements do not."""
    steps = np.diff(values)
    against, along = sorted([np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)])
    if against <= (0.15 * along if loosely else 0) and (loosely or along == len(steps)):
        return True
    levels, counts = np.unique(values, return_counts=True)
    return bool(loosely and len(np.unique(np.diff(levels))) <= 2 and np.ptp(counts) <= 1)


def _cycles(values: NDArray[np.float64]) -> bool:
    """Whether a lone month or hour comes round again, and so cannot order the rows."""
    return bool(np.nanmax(values) <= 60 and (np.diff(values) < 0).any() and (np.diff(values) > 0).any())


def _unnamed_calendar(table: Table, numbers: Numbers) -> list[str]:
    """Leading columns with no names that count years, months and perhaps days and hours."""
    found: list[str] = []
    seen = np.zeros(len(table.sample))
    for name, (low, high) in zip(table.names, [(1000, 2200), (1, 12), (1, 31), (0, 24)], strict=False):
        if name not in table.unnamed or table.kinds[name] is not Kind.NUMBER:
            break
        values = numbers.column(table.sample[name])
        seen = 100 * seen + values
        if (
            not np.all((low <= values) & (values <= high) & (np.floor(values) == values))
            or (np.diff(seen) < 0).any()
        ):
            break
        found.append(name)
        if (np.diff(seen) > 0).all():
            yearly = (np.diff(seen) == 1).all() and len(seen) > 2
            return found if len(found) < len(table.names) and (len(found) > 1 or yearly) else []
    return []


def _unnamed_clock(table: Table, numbers: Numbers) -> list[str]:
    """The first of several columns, if it has no name and rises in equal fractions or counts from 1970."""
    name = table.names[0]
    if name not in table.unnamed or table.kinds[name] is not Kind.NUMBER or min(table.sample.shape) < 2:
        return []
    values = numbers.column(table.sample[name])
    steps = np.diff(values)
    even = len(steps) > 3 and steps[0] % 1 and np.allclose(steps, steps[0], rtol=1e-3, atol=0)
    return (
        [name]
        if (steps > 0).all() and (even or number_meaning(name, values)[0][-4:] in ("1970", "MMDD"))
        else []
    )
