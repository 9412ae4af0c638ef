"""Recognises and reads tables in which time runs across: a series in each row, or a year in each."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from garbf.errors import InputError
from garbf_jobs.data.cells import MONTHS, CellError, Kind, kind_of, listing, month_named
from garbf_jobs.data.columns.times import Timing, choose_timing, month_ticks
from garbf_jobs.data.dataset import Dataset, offsets_of
from garbf_jobs.data.numbers import Numbers
from garbf_jobs.data.series.arrange import arrange
from garbf_jobs.data.series.gather import Owners, Part, find_owners, gather, make_part
from garbf_jobs.data.series.knots import Integers
from garbf_jobs.data.spec import DataSpec
from garbf_jobs.data.table import Table, from_arrow


def guess_layout(table: Table, spec: DataSpec) -> str:
    if spec.columns or spec.time or Kind.DATE in table.kinds.values():
        return "columns"
    if len(_month_columns(table)) == 12:
        table.notes.append('A year-by-month grid is read as one monthly series; layout = "columns" keeps it.')
        return "months"
    steps = _step_columns(table)
    labelled = table.kinds[table.names[0]] is Kind.TEXT and len(set(table.cells(table.names[0]))) == len(
        table.cells(table.names[0])
    )
    counted = len({re.sub(r"\d+", "", name) for name in steps}) == 1
    wide = len(steps) >= (4 if labelled or len(table.sample) == 1 else max(2 * table.length, 20))
    timed = any(name.lower() in ("t", "time", "step", "ds", "date", "timestamp") for name in table.names)
    if not timed and (_dated_names(steps) or (counted and wide)):
        table.notes.append('Each row is read as a series; if each column is one, set layout = "columns".')
        return "rows"
    return "columns"


def along_rows(table: Table, numbers: Numbers, spec: DataSpec) -> Dataset:
    ids = table.find("id", spec.id or ())
    steps = table.find("columns", spec.columns or ()) or [n for n in _step_columns(table) if n not in ids]
    if not steps:
        raise InputError("no row has numbers to predict")
    used = set(steps)
    others = [name for name, kind in table.kinds.items() if name not in used and kind is not Kind.EMPTY]
    ids = _row_labels(table, others) if spec.id is None else ids
    timing = ticks = None
    if spec.time != () and _dated_names(steps):
        dates = from_arrow({"date": steps}, "")
        timing = choose_timing(dates, ["date"], numbers, spec)
        ticks = timing.read(pa.record_batch({"date": steps}))
        table.notes += dates.notes if dates.kinds["date"] is Kind.DATE else []
    names: list[str] = []

    def convert(batch: pa.RecordBatch) -> tuple[list[str], NDArray[np.float64]]:
        owners = find_owners(batch, ids)
        labels = pc.utf8_trim(owners.labels, "/").take(owners.of_rows(len(batch))).to_pylist()
        return labels, numbers.matrix(batch, steps)

    def parts() -> Iterator[Part]:
        for labels, matrix in table.scan(ids + steps, convert):
            rows = range(len(names), len(names) + len(labels))
            names.extend(label or f"row {row + 1}" for row, label in zip(rows, labels, strict=True))
            owners = Owners(
                pa.array(rows).cast(pa.string()), np.arange(len(rows), dtype=np.int32), np.empty(0, np.int64)
            )
            padded = ticks is None or ticks[0] < ticks[-1]
            yield _melt(
                matrix, owners, None if ticks is None else np.broadcast_to(ticks, matrix.shape), padded
            )

    rows = replace(gather(parts()), labels=names)
    return arrange(rows, [table.title], [], timing, spec)


def over_months(table: Table, numbers: Numbers, spec: DataSpec) -> Dataset:
    months = _month_columns(table)
    others = [name for name in table.names if name not in months]
    ids = [name for name in others if table.kinds[name] is Kind.TEXT and name in table.names[:-12]]
    ids = ids if spec.id is None else table.find("id", spec.id)
    years = [name for name in others if re.fullmatch(r"[12]\d{3}([.,]0*)?", "".join(table.cells(name)[:1]))]
    years = table.find("time", spec.time or ()) or years
    if len(months) != 12 and years:
        months = table.names[table.names.index(years[0]) + 1 :][:12]
    if len(months) != 12 or not years:
        raise InputError('layout = "months" needs a column of years, and then one for each month')
    if unused := [name for name in table.names if name not in [*ids, years[0], *months]]:
        table.notes.append(f"Left out {listing(unused)}: no month.")

    def ticks(batch: pa.RecordBatch) -> Integers:
        year = numbers.matrix(batch, years[:1])
        if np.isnan(year).any():
            raise CellError("it has no year", int(np.isnan(year).argmax()))
        return month_ticks(year, np.arange(1, 13))

    def convert(batch: pa.RecordBatch) -> Part:
        owners = find_owners(batch, ids)
        each = owners._replace(codes=owners.of_rows(len(batch)))
        return _melt(numbers.matrix(batch, months), each, ticks(batch), True)

    rows = gather(table.scan([*ids, years[0], *months], convert))
    return arrange(rows, [table.title], [], Timing(years[:1], ticks), spec)


def _melt(matrix: NDArray[np.float64], owners: Owners, ticks: Integers | None, padded: bool) -> Part:
    """A row of the result for each cell. If `padded`, empty cells at the end of a row are no gaps."""
    lengths = matrix.shape[1] - padded * np.argmax(~np.isnan(matrix[:, ::-1]), axis=1)
    kept = np.arange(matrix.shape[1]) < lengths[:, None]
    owners = owners._replace(starts=offsets_of(lengths)[:-1])
    return make_part(matrix[kept][:, None], owners, None if ticks is None else ticks[kept])


def _month_columns(table: Table) -> list[str]:
    found = {month_named(name): name for name in reversed(table.names) if name.rstrip(".").isalpha()}
    return [found[month] for month in MONTHS if month in found]


def _step_columns(table: Table) -> list[str]:
    """The columns that would be steps in time, if each row were a series."""
    free = [name for name, kind in table.kinds.items() if kind in (Kind.NUMBER, Kind.EMPTY)]
    if _dated_names(free):
        return [name for name in table.names if _is_date(name)]
    if table.unnamed.issuperset(table.names):
        return free
    named = [name for name in free if name not in table.unnamed]
    numbered = [name for name in named if re.search(r"\d", name)]
    if len(numbered) < max(len(named) - 3, 4):
        return named
    places = [int(re.findall(r"\d+", name)[-1]) for name in numbered]
    return numbered[::-1] if places == sorted(places, reverse=True) else numbered


def _dated_names(names: list[str]) -> list[str]:
    dated = list(filter(_is_date, names))
    return dated if len(dated) >= max(3, len(names) - 4) else []


def _is_date(name: str) -> bool:
    return bool(re.fullmatch(r"(19|20)\d\d", name)) or kind_of(name) is Kind.DATE


def _row_labels(table: Table, others: list[str]) -> list[str]:
    """The first column that gives each row a name of its own, or else all those of text."""
    worded = [name for name in others if table.kinds[name] is Kind.TEXT]
    own = [
        name
        for name in worded or others
        if len(set(table.sample[name].drop_null().to_pylist())) == len(table.sample)
    ]
    labels = own[:1] or worded
    if unused := [name for name in others if name not in labels]:
        table.notes.append(f"Left out {listing(unused)}: no step in time.")
    return labels
