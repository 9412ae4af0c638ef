"""Reads dates and times of day that are written as text.

Arrow reads ISO 8601. Any other cell is split into a day and a clock reading, and since those repeat,
each distinct one is parsed once.
"""

import contextlib
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from garbf.errors import InputError
from garbf_jobs.data.cells import CLOCK, MONTHS, CellError, listing, month_named
from garbf_jobs.data.dataset import DAY, TICKS

# The year may follow the clock. A period counts by its start, and a zone's full name adds nothing.
_SPLIT = (
    rf"(?s)^\s*(?P<day>.*?)(?:[T\s,_:@]+(?P<clock>{CLOCK})(?P<year>\s+\d{{4}})?)?"
    r"(?: - \d.*|\s*[(\[].*| UTC)?\s*$"
)
# Hours from UTC. Other names, such as CST and IST, stand for several zones, so their times stay as written.
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
_ZONES |= {"est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_ZONED = re.compile(rf"\d:\d.*?([^a-z]({'|'.join(_ZONES)})|[+-]\d\d(:?\d\d)?)\s*$", re.IGNORECASE)
_FILLER = re.compile(r"(mon|tue|wed|thu|fri|sat|sun).*|st|nd|rd|th|t|m|at|de|[年月日]")
# Fields are matched after `_fields` has put single spaces between them.
_FORMATS = (
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%G w %V %u"),
    *("%Y %m", "%m %Y", "%b %Y", "%Y %b", "%d %m %y", "%m %d %y", "%y %m %d", "%d %b %y", "%b %d %y"),
    *("%b %y", "%y %b", "%Y%m%d", "%Y%m%d %H%M%S", "%Y%m%d%H%M%S", "%Y %m %d %H"),
)
_FIX = 'Correct it, give its format as in date_format = "%d/%m/%Y %H:%M", or set time = [] for none'


@dataclass(frozen=True)
class Dates:
    """One column's way of writing dates."""

    format: str
    zoned: bool  # whether cells give their offset from UTC
    verbatim: bool = False  # whether `format` is the user's, for the cell as it stands
    last_year: int = 9999  # two-digit years fall in the century up to this

    def read(self, cells: pa.Array) -> NDArray[np.int64]:
        if self.format == _FORMATS[0]:
            with contextlib.suppress(pa.ArrowInvalid):
                iso = pa.timestamp("us", "UTC" if self.zoned else None)
                cells[:16].cast(iso)  # a cast that fails on every cell is slow
                return np.asarray(cells.cast(iso).view(pa.int64()))
        if self.verbatim and re.search("%[HIXcT]", self.format):
            return each_distinct(cells, self._day)
        days, clocks = _split(cells)
        return each_distinct(days, self._day) + each_distinct(clocks, self._clock)

    def _day(self, text: str) -> int:
        moment = _parse(text.strip() if self.verbatim else _fields(text), self.format)
        if moment is None:
            raise ValueError(f"{listing([text])} is not a date like the others. {_FIX}")
        if "%y" in self.format:
            moment = moment.replace(year=self.last_year - (self.last_year - moment.year) % 100)
        return (moment - datetime(1970, 1, 1, tzinfo=moment.tzinfo and UTC)) // timedelta(microseconds=1)

    def _clock(self, text: str) -> int:
        if bool(_ZONED.search(text)) != self.zoned:
            raise ValueError("some times give their offset from UTC and some do not. Write all alike")
        return clock_ticks(text) if text else 0


def each_distinct(cells: pa.Array, parse: Callable[[str], int]) -> NDArray[np.int64]:
    encoded = cells.dictionary_encode()
    indices = np.asarray(encoded.indices)
    parsed = np.empty(len(encoded.dictionary), np.int64)
    for place, text in enumerate(encoded.dictionary.to_pylist()):
        try:
            parsed[place] = parse(text)
        except ValueError as error:
            raise CellError(str(error), int(np.argmax(indices == place))) from None
    return parsed.take(indices)


@lru_cache(1 << 17)
def clock_ticks(text: str) -> int:
    """A time of day, less any offset from UTC."""
    found = re.fullmatch(
        r"(\d+)(?:[:.](\d\d))?(?:[:.](\d\d(?:[.,]\d+)?))?\s*([ap]m)?\s*([a-z]*)\s*(?:([+-])(\d\d):?(\d\d)?)?",
        text.strip().lower(),
    )
    if not found or int(found[1]) > (12 if found[4] else 24) or int(found[2] or 0) > 59:
        raise ValueError(f"{listing([text])} is not a time of day. {_FIX}")
    hour = int(found[1]) % 12 + 12 * (found[4] == "pm") if found[4] else int(found[1])
    offset = (60 * int(found[7] or 0) + int(found[8] or 0)) * (-1 if found[6] == "-" else 1)
    offset += 60 * _ZONES.get(found[5], 0)
    seconds = float((found[3] or "0").replace(",", "."))
    return (60 * hour + int(found[2] or 0) - offset) * 60 * TICKS + round(seconds * TICKS)


def choose_dates(
    sample: pa.Array,
    whole: Callable[[], Iterator[pa.Array]],
    given: str | None,
    clocked: bool,
    notes: list[str],
) -> Dates:
    """Finds the format from the first cells or, while more than one fits, from the `whole` column.

    `clocked` says that another column gives the time of day.
    """
    first_days, clocks = (part.unique().to_pylist() for part in _split(sample))
    days, zoned = set(first_days), bool(_ZONED.search(clocks[0]))
    formats = [given] if given else _fitting(_FORMATS, days)
    if not formats:
        raise InputError(f"{listing([sample[0].as_py()])} is not a date in any known format. {_FIX}")
    for cells in whole() if len(formats) > 1 or "%y" in formats[0] else ():
        days.update(fresh := set(_split(cells)[0].unique().to_pylist()) - days)
        formats = formats if given else _fitting(formats, fresh) or formats
        if len(formats) == 1 and "%y" not in formats[0]:
            break
    if len(formats) > 1:
        formats = [_steadiest(formats, days, clocked or len(clocks) > 1, notes)]
    if "%y" not in formats[0]:
        return Dates(formats[0], zoned, bool(given))
    if not given and "%d" not in formats[0] and _count_days(first_days):
        raise InputError(
            f"the number in {first_days[0]!r} may be a day or a year. For a year, set `date_format`; "
            "for a day, set time = [] to take rows in order"
        )
    day_format = re.split(r"[T\s]*%[HI]", formats[0])[0]
    moments = filter(None, (_parse(day if given else _fields(day), day_format) for day in days))
    last_year = _last_year({moment.year % 100 for moment in moments} or {date.today().year % 100})
    notes.append(f"Years have two digits, and are read as ending in {last_year}.")
    return Dates(formats[0], zoned, bool(given), last_year)


def _split(cells: pa.Array) -> tuple[pa.Array, pa.Array]:
    if len(cells) and " " in cells[0].as_py():  # the usual shape needs no regular expression
        halves = pc.split_pattern(cells, " ", max_splits=1).flatten()
        if len(halves) == 2 * len(cells):
            days, clocks = (halves.take(np.arange(half, len(halves), 2)) for half in (0, 1))
            if not pc.match_substring_regex(clocks.unique(), f"^{CLOCK}$").false_count:
                return days, clocks
    encoded = cells.dictionary_encode()
    days, clocks, years = pc.extract_regex(encoded.dictionary, _SPLIT).flatten()
    return pc.binary_join_element_wise(days, years, "").take(encoded.indices), clocks.take(encoded.indices)


def _count_days(dates: list[str]) -> bool:
    """Whether dates such as `Jan 12` mostly follow each other within a month, as days do and months don't."""
    months = [re.sub(r"\d", "", date) for date in dates]
    small = all(int(number) <= 31 for date in dates for number in re.findall(r"\d+", date))
    return small and 2 * sum(map(str.__eq__, months, months[1:])) >= len(months)


@lru_cache(1 << 16)
def _fields(day: str) -> str:
    """`Mon, 1st January 2024` as `1 jan 2024`. A quarter becomes its first month, and a week its Monday."""
    day = re.sub(r"q([1-4])", lambda found: f" {MONTHS[3 * int(found[1]) - 3]} ", day.lower())
    day = re.sub(r"w(\d\d?)$", r"w\1-1", day)
    fields = [field for field in re.findall(r"\d+|[^\W\d_]+", day) if not _FILLER.fullmatch(field)]
    return " ".join(month_named(field) or field for field in fields)


@lru_cache(1 << 16)
def _parse(text: str, format: str) -> datetime | None:
    try:
        return datetime.strptime(text, format)
    except (ValueError, re.error):
        return None


def _fitting(formats: Collection[str], days: Collection[str]) -> list[str]:
    """The formats that read the most days. A day that none reads is reported later, with its row."""
    some = sorted(days)[:: max(1, len(days) // 20)]
    formats = [format for format in formats if any(_parse(_fields(day), format) for day in some)]
    if len(formats) < 2:
        return formats
    counts = {format: sum(bool(_parse(_fields(day), format)) for day in days) for format in formats}
    best = [format for format in formats if counts[format] == max(counts.values())]
    dotted = all(re.fullmatch(r"\d+\.\s?\d+\.\s?\d+", day) for day in some)  # only ever day first
    return best[:1] if dotted or best[0].startswith("%Y") else best


def _steadiest(formats: list[str], days: set[str], within_days: bool, notes: list[str]) -> str:
    """The one order of day and month under which the dates follow each other with few holes."""
    readings = {format: [_parse(_fields(day), format) for day in sorted(days)] for format in formats}
    if all(reading == readings[formats[0]] for reading in readings.values()):
        return formats[0]

    def sparseness(format: str) -> float:
        steps = np.diff(np.unique(np.array(list(filter(None, readings[format])), "M8[us]")).view(np.int64))
        return float(steps.mean() / (DAY if within_days else steps.min())) if len(steps) else 1.0

    best, second = sorted(formats, key=sparseness)[:2]
    example = max(days, key=lambda day: _parse(_fields(day), best) != _parse(_fields(day), second))
    mark = re.sub(r"\w", "", example)[:1]
    one, other = (f'date_format = "{format.replace(" ", mark)}"' for format in (best, second))
    if sparseness(second) < 3 * sparseness(best):
        raise InputError(f"the order of day and month in {example!r} is ambiguous. Set {one} or {other}")
    notes.append(f"Dates such as {example!r} are read with {one}, which alone gives a steady step.")
    return best


def _last_year(years: set[int]) -> int:
    """The year before the longest run of unused ones, at most ten years from now."""
    ordered = sorted(years)
    last = ordered[int(np.argmax(np.diff([*ordered, ordered[0] + 100])))]
    latest = date.today().year + 10
    return latest - (latest - last) % 100
