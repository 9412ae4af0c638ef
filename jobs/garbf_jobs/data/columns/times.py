"""Turns the columns that give a row's time into ticks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from garbf.errors import InputError
from garbf_jobs.data.cells import MONTHS, CellError, Kind, listing, month_named, words
from garbf_jobs.data.columns.dates import choose_dates, clock_ticks, each_distinct
from garbf_jobs.data.dataset import DAY, TICKS
from garbf_jobs.data.numbers import Numbers
from garbf_jobs.data.spec import DataSpec
from garbf_jobs.data.table import Table, flat, is_text

Ticks = NDArray[np.int64]

PARTS = {
    "year": ("year", "yr", "yyyy", "yy", "jahr"),
    "month": ("month", "mo", "mon", "mm", "monat"),
    "quarter": ("quarter", "qtr"),
    "week": ("week", "wk", "kw"),
    "day": ("day", "dy", "dd", "tag", "doy"),
    "hour": ("hour", "hr", "hh"),
    "minute": ("minute", "mn"),
    "second": ("second", "ss"),
}
_PART_NAMED = {name: part for part, names in PARTS.items() for name in names}
_PART_TICKS = {"day": DAY, "hour": 3600 * TICKS, "minute": 60 * TICKS, "second": TICKS}
DATE_WORDS = {"ds", "date", "datetime", "timestamp", "datum", "fecha", "yyyymmdd", "yyyymm"}
_EPOCH_UNITS = {"seconds": 1, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
_SPREADSHEET_EPOCH = 25_569  # the serial number of 1 January 1970


@dataclass(frozen=True)
class Timing:
    """How to get the ticks of a table's rows."""

    columns: list[str]
    read: Callable[[pa.RecordBatch], Ticks]
    dated: bool = True
    zone: str = ""  # set if the ticks are instants
    per_unit: int = TICKS  # ticks in one unit of a time that is no date


def calendar_part(name: str) -> str | None:
    return _PART_NAMED.get(" ".join(words(name)))


def choose_timing(table: Table, columns: list[str], numbers: Numbers, spec: DataSpec) -> Timing:
    main, rest = columns[0], columns[1:]
    stored = flat(table.sample[main]).type
    dated, zone, per_unit = True, "", TICKS
    read: Callable[[pa.RecordBatch], Ticks]
    if pa.types.is_timestamp(stored) or pa.types.is_date(stored):
        zone, read = getattr(stored, "tz", None) or "", lambda batch: _stored_ticks(batch[main])
    elif table.kinds[main] is Kind.NUMBER and not spec.date_format:
        values = numbers.column(table.sample[main])
        if rest and np.nanmax(values) < 10_000:
            read, rest = partial(_calendar_ticks, _name_parts(columns, list(PARTS)), numbers), []
        else:
            meaning, convert = number_meaning(main, values)
            dated, zone = bool(meaning), "UTC" if "1970" in meaning else ""
            if dated:
                table.notes.append(f"The numbers in {main!r} are read as {meaning}.")
            else:
                per_unit = _fine_enough(values)
                convert = partial(_scaled, factor=per_unit)
            read = lambda batch: convert(_finite(numbers, batch[main]))  # noqa: E731
    else:
        whole_cell = spec.date_format and (" " in spec.date_format or table.kinds[main] is Kind.NUMBER)
        joined, rest = (columns, []) if whole_cell else ([main], rest)

        def text(batch: pa.RecordBatch) -> pa.Array:
            cells = [flat(batch[name]).cast(pa.string()) for name in joined]
            return pc.binary_join_element_wise(*cells, " ") if cells[1:] else cells[0]

        if not len(sample := text(table.sample).drop_null()):
            raise InputError(f"the time column {main!r} is empty")
        whole = partial(table.scan, joined, lambda batch: text(batch).drop_null())
        dates = choose_dates(sample, whole, spec.date_format, bool(rest), table.notes)
        zone, read = "UTC" if dates.zoned else "", lambda batch: dates.read(text(batch))
    added = {
        name: _time_of_day(table, name, part, numbers)
        for part, name in _name_parts(rest, ["hour", "minute", "second"]).items()
    }

    def ticks(batch: pa.RecordBatch) -> Ticks:
        for name in columns:
            if batch[name].null_count:
                raise _no_time(pc.index(batch[name].is_null(), True).as_py())
        return sum((convert(batch[name]) for name, convert in added.items()), read(batch))

    return Timing(columns, ticks, dated, zone, per_unit)


def month_ticks(years: NDArray[np.float64], months: NDArray[np.float64] | NDArray[np.int64] | int) -> Ticks:
    return ((years - 1970) * 12 + months - 1).astype(np.int64).astype("M8[M]").astype("M8[us]").view(np.int64)


def calendar_columns(names: list[str]) -> dict[str, str]:
    """The first column for each part of the time. An mm after the month is the minute."""
    parts: dict[str, str] = {}
    for name in names:
        if part := "minute" if name == "mm" and "month" in parts else calendar_part(name):
            parts.setdefault(part, name)
    return parts


def is_named(name: str, vocabulary: set[str]) -> bool:
    return bool(vocabulary.intersection(words(name)))


def _name_parts(columns: list[str], order: list[str]) -> dict[str, str]:
    """Which part of the time each column is: by its name, or else by its place."""
    order = [part for part in order if part not in ("quarter", "week")]
    if len(columns) > len(order):
        raise InputError(f"the columns {listing(columns)} do not make up a time. Name fewer in `time`")
    named = {name: part for part, name in calendar_columns(columns).items()}
    return {named.get(name, part): name for name, part in zip(columns, order, strict=False)}


def _calendar_ticks(parts: dict[str, str], numbers: Numbers, batch: pa.RecordBatch) -> Ticks:
    def month_number(text: str) -> int:
        month = month_named(text)
        return MONTHS.index(month) + 1 if month else int(text.strip().lstrip("QqMm").removesuffix(".0"))

    def part(name: str, low: int, high: int) -> NDArray[np.float64]:
        cells = flat(batch[parts[name]])
        worded = name in ("month", "quarter") and is_text(cells.type)
        values = each_distinct(cells, month_number).astype(float) if worded else _finite(numbers, cells)
        if (outside := (values < low) | (values > high)).any():
            raise CellError(f"{values[outside][0]:g} is no {name}. Check `time`", int(outside.argmax()))
        return values

    if "year" not in parts:
        raise InputError("a time in several columns needs a year or a date. Check `time`")
    months = part("month", 1, 12) if "month" in parts else 1
    ticks = month_ticks(
        part("year", 1, 9999), 3 * part("quarter", 1, 4) - 2 if "quarter" in parts else months
    )
    if "week" in parts:
        ticks = _week_ticks(part("year", 1, 9999), part("week", 0, 53))
    if "day" in parts:
        ticks += (part("day", 1, 31 if "month" in parts else 366).astype(np.int64) - 1) * DAY
    for name in parts.keys() & {"hour", "minute", "second"}:
        ticks += np.rint(part(name, 0, 60) * _PART_TICKS[name]).astype(np.int64)
    return ticks


def _week_ticks(years: NDArray[np.float64], weeks: NDArray[np.float64]) -> Ticks:
    """The Mondays of ISO 8601's weeks, the first of which holds 4 January."""
    new_year = month_ticks(years, 1)
    return new_year + (3 - (new_year // DAY + 6) % 7 + 7 * (weeks.astype(np.int64) - 1)) * DAY


def _time_of_day(table: Table, name: str, part: str, numbers: Numbers) -> Callable[[pa.Array], Ticks]:
    """Reads what adds to a date: 18:30, 1830, 183000, a count of the `part`, or a share of the day."""
    if table.kinds[name] is not Kind.NUMBER:
        return lambda cells: each_distinct(flat(cells).cast(pa.string()), clock_ticks)
    sample = _finite(numbers, table.sample[name])
    clocked = part == "hour" and not (sample % 1).any() and sample.max() > 24
    unit = 86_400 if not calendar_part(name) and sample.max() < 1 else _PART_TICKS[part] // TICKS

    def ticks(cells: pa.Array) -> Ticks:
        values = _finite(numbers, cells)
        hours, rest = np.divmod(values if sample.max() > 2400 else 100 * values, 10_000)
        seconds = 3600 * hours + 60 * (rest // 100) + rest % 100 if clocked else unit * values
        return _scaled(seconds, 1) * TICKS

    return ticks


def _fine_enough(sample: NDArray[np.float64]) -> int:
    """Ticks to the unit, so that a step of nanoseconds or of 1/44,100 keeps six digits."""
    steps = np.diff(np.unique(sample[np.isfinite(sample)]))
    digits = np.ceil(-np.log10(np.median(steps))) if len(steps) else 0
    room = 9 - np.log10(np.nanmax(np.abs(sample)) + 1)
    return int(TICKS * 10 ** int(max(0, min(digits, room))))


def number_meaning(name: str, sample: NDArray[np.float64]) -> tuple[str, Callable[..., Ticks]]:
    """What kind of date the numbers of a time column are, if any, and how they become ticks."""
    sample = sample[np.isfinite(sample)]
    low, high, whole = sample.min(), sample.max(), not (sample % 1).any()

    def digits(values: NDArray[np.float64], places: int) -> Ticks:
        """Numbers such as 202401, 20240131 and 202401311830, which have `places` digits."""
        text = pa.array(values.astype(np.int64)).cast(pa.string())
        layout = "%Y%m%d%H%M%S"[: places - 2]
        moments = pc.strptime(text, layout, "us", error_is_null=True)
        if moments.null_count:
            index = pc.index(moments.is_null(), True).as_py()
            raise CellError(f"{text[index]} is not a date like the others", index)
        return _stored_ticks(moments)

    places = len(str(int(high)))
    if whole and places == 6 and "week" in name.lower() and 1900 <= low // 100 <= high // 100 <= 2100:
        return "years and weeks", lambda values: _week_ticks(*np.divmod(values, 100))
    if whole and places in (6, 8, 10, 12, 14) and 1800 <= low // 10 ** (places - 4) <= 2100:
        try:
            digits(sample, places)
            return "YYYYMMDDhhmmss"[:places], partial(digits, places=places)
        except CellError:
            pass
    yearly = calendar_part(name) == "year" or name.startswith("column ") or is_named(name, {"date", "ds"})
    if whole and yearly and low >= 1000 and high <= 2200:
        return "years", lambda values: month_ticks(values, 1)
    calendar = is_named(name, DATE_WORDS | {"day", "week", "month", "quarter"})
    if calendar and low >= (20_000 if whole else 10_000) and high <= 80_000:
        return "spreadsheet dates", lambda days: _scaled((days - _SPREADSHEET_EPOCH) * 86_400, 1) * TICKS
    for unit, per_second in _EPOCH_UNITS.items():
        if 1e8 <= low / per_second < 1e10:
            return f"{unit} since 1970", partial(_scaled, factor=TICKS / per_second)
    return "", partial(_scaled, factor=TICKS)


def _scaled(values: NDArray[np.float64], factor: float) -> Ticks:
    if (huge := np.abs(values) > 4e18 / factor).any():
        raise CellError(f"the time {values[huge][0]:g} is too large. Set time = []", int(huge.argmax()))
    return np.rint(values * factor).astype(np.int64)


def _stored_ticks(cells: pa.Array) -> Ticks:
    moments = flat(cells).cast(pa.timestamp("us", getattr(cells.type, "tz", None)), safe=False)
    return np.asarray(moments.view(pa.int64()))


def _finite(numbers: Numbers, cells: pa.Array) -> NDArray[np.float64]:
    values = numbers.column(cells)
    if not (finite := np.isfinite(values)).all():
        raise _no_time(int(finite.argmin()))
    return values


def _no_time(index: int) -> CellError:
    return CellError("it has no time. Fill it in, or set time = [] to take rows in order", index)
