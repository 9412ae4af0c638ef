"""Reads a table as series that run down its columns, along its rows, or over a year-by-month grid."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from garbf.errors import InputError
from garbf_jobs.data.cells import MONTHS, CellError, Kind, kind_of, listing, month_named, usual_kind
from garbf_jobs.data.columns.roles import choose_targets, named_ids, separating_ids
from garbf_jobs.data.columns.time_columns import find_time_columns
from garbf_jobs.data.columns.times import Timing, choose_timing, month_ticks
from garbf_jobs.data.dataset import Dataset, offsets_of
from garbf_jobs.data.numbers import Numbers, choose_numbers
from garbf_jobs.data.series.arrange import arrange
from garbf_jobs.data.series.gather import Owners, Part, find_owners, gather, make_part
from garbf_jobs.data.series.knots import Integers
from garbf_jobs.data.spec import DataSpec
from garbf_jobs.data.table import Table, flat, from_arrow


def read_table(table: Table, spec: DataSpec) -> Dataset:
    numeric = [name for name, kind in table.kinds.items() if kind is Kind.NUMBER]
    numbers = choose_numbers(table, numeric, spec)
    layout = spec.layout or _guess_layout(table, spec)
    if layout != "columns" and spec.covariates:
        raise InputError("covariates need a table whose series run down its columns")
    read = {"columns": _down_columns, "rows": _along_rows, "months": _over_months}[layout]
    try:
        dataset = read(table, numbers, spec)
    except InputError:
        if not _rethink_blank_columns(table):
            raise
        dataset = read(table, numbers, spec)
    return replace(dataset, notes=(*dict.fromkeys(table.notes), *dataset.notes))


def _rethink_blank_columns(table: Table) -> bool:
    """Whether a column that starts empty, such as one of remarks, turns out to hold text."""
    blank = [name for name, kind in table.kinds.items() if kind is Kind.EMPTY]
    if not blank or table.length <= len(table.sample):
        return False
    for some in table.scan(
        blank, lambda batch: [flat(batch[name]).unique()[:20].to_pylist() for name in blank]
    ):
        for name, cells in zip(blank, some, strict=True):
            if table.kinds[name] is Kind.EMPTY:
                table.kinds[name] = usual_kind(str(cell) for cell in cells)
    return any(table.kinds[name] is Kind.TEXT for name in blank)


def _guess_layout(table: Table, spec: DataSpec) -> str:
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


def _down_columns(table: Table, numbers: Numbers, spec: DataSpec) -> Dataset:
    covariates = table.find("covariates", spec.covariates)
    wanted = [*covariates, *table.find("columns", spec.columns or ())]
    ids = table.find("id", spec.id or ())
    times = (
        find_time_columns(table, wanted + ids, numbers)
        if spec.time is None
        else table.find("time", spec.time)
    )
    timing = choose_timing(table, times, numbers, spec) if times else None
    ticks = timing.read(table.sample) if timing else None
    if spec.id is not None:
        return _read_columns(table, timing, ids, covariates, numbers, spec)
    ids = named_ids(table, wanted + times, ticks)
    spare = [name for name in table.names[:30] if name not in wanted + times + ids]
    if timing is None or ticks is None:
        return _read_columns(table, timing, ids, covariates, numbers, spec)
    ids = separating_ids(table, table.sample, ticks, ids, spare, bool(spec.columns))
    noted = len(table.notes)
    worded = [name for name in spare if table.kinds[name] is Kind.TEXT]
    if not ids and len(worded) == 1 and len(set(table.cells(worded[0]))) == 1 and table.length > len(ticks):
        # One word throughout the first rows is most likely the name of the first series.
        dataset = _read_columns(table, timing, worded, covariates, numbers, spec)
        if _run_side_by_side(dataset):
            return dataset
        del table.notes[noted:]
    dataset = _read_columns(table, timing, ids, covariates, numbers, spec)
    if 10 * dataset.axes["repeats"].sum() > dataset.offsets[-1] > len(table.sample):
        # The first rows may all be of one series. Look at the rows of a few times throughout.
        some = np.unique(ticks)[:: max(1, len(ticks) // 20)]
        found = table.scan(table.names, lambda batch: batch.filter(np.isin(timing.read(batch), some)))
        rows = pa.concat_batches(list(found))
        spare = [name for name in spare if name not in ids]
        if (better := separating_ids(table, rows, timing.read(rows), ids, spare, bool(spec.columns))) != ids:
            del table.notes[noted:]
            return _read_columns(table, timing, better, covariates, numbers, spec)
    return dataset


def _run_side_by_side(dataset: Dataset) -> bool:
    """Whether several ids cover much the same times. A status column would cut one series in pieces."""
    axes = dataset.axes
    several = len({name.rpartition("/")[0] or name for name in dataset.names}) > 1
    shared = np.mean(axes["last"] - axes["first"]) > 0.7 * (axes["last"].max() - axes["first"].min())
    whole = 100 * (axes["repeats"] + axes["absent"]).sum() < dataset.offsets[-1]
    return bool(several and shared and whole and np.ptp(axes["step"]) == 0)


def _read_columns(
    table: Table,
    timing: Timing | None,
    ids: list[str],
    covariates: list[str],
    numbers: Numbers,
    spec: DataSpec,
) -> Dataset:
    times = timing.columns if timing else []
    targets = choose_targets(table, times, ids + covariates, numbers, spec)
    if both := set(targets) & set(covariates):
        raise InputError(f"{listing(both)} is in both `columns` and `covariates`")
    if len(times) > 1 or (timing and not timing.dated):
        table.notes.append(f"The time is taken from {listing(times)}.")
    if ids and spec.id is None and ids != ["unique_id"]:
        table.notes.append(f"Series are told apart by {listing(ids)}.")

    def convert(batch: pa.RecordBatch) -> Part:
        matrix = _matrix(batch, targets + covariates, numbers)
        return make_part(matrix, find_owners(batch, ids), timing.read(batch) if timing else None)

    parts = table.scan(list(dict.fromkeys(ids + times + targets + covariates)), convert)
    rows = gather(parts, int(table.length) if table.counted else None)
    names = [table.title] if len(targets) == 1 and targets[0] in table.unnamed else targets
    return arrange(
        rows, names, covariates, bool(timing and timing.dated), timing.zone if timing else "", spec
    )


def _along_rows(table: Table, numbers: Numbers, spec: DataSpec) -> Dataset:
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
        table.notes += dates.notes
    names: list[str] = []

    def convert(batch: pa.RecordBatch) -> tuple[list[str], NDArray[np.float64]]:
        owners = find_owners(batch, ids)
        return [owners.labels[code].strip(" /") for code in owners.of_rows(len(batch))], _matrix(
            batch, steps, numbers
        )

    def parts() -> Iterator[Part]:
        for labels, matrix in table.scan(ids + steps, convert):
            rows = range(len(names), len(names) + len(labels))
            names.extend(label or f"row {row + 1}" for row, label in zip(rows, labels, strict=True))
            owners = Owners(list(map(str, rows)), np.arange(len(rows), dtype=np.int32), np.empty(0, np.int64))
            padded = ticks is None or ticks[0] < ticks[-1]
            yield _melt(
                matrix, owners, None if ticks is None else np.broadcast_to(ticks, matrix.shape), padded
            )

    rows = replace(gather(parts()), labels=names)
    return arrange(rows, [table.title], [], bool(timing), timing.zone if timing else "", spec)


def _over_months(table: Table, numbers: Numbers, spec: DataSpec) -> Dataset:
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

    def convert(batch: pa.RecordBatch) -> Part:
        year = _matrix(batch, years[:1], numbers)
        if np.isnan(year).any():
            raise CellError("it has no year", int(np.isnan(year).argmax()))
        owners = find_owners(batch, ids)
        each = owners._replace(codes=owners.of_rows(len(batch)))
        return _melt(_matrix(batch, months, numbers), each, month_ticks(year, np.arange(1, 13)), True)

    return arrange(gather(table.scan([*ids, years[0], *months], convert)), [table.title], [], True, "", spec)


def _melt(matrix: NDArray[np.float64], owners: Owners, ticks: Integers | None, padded: bool) -> Part:
    """A row of the result for each cell. If `padded`, empty cells at the end of a row are no gaps."""
    lengths = matrix.shape[1] - padded * np.argmax(~np.isnan(matrix[:, ::-1]), axis=1)
    kept = np.arange(matrix.shape[1]) < lengths[:, None]
    owners = owners._replace(starts=offsets_of(lengths)[:-1])
    return make_part(matrix[kept][:, None], owners, None if ticks is None else ticks[kept])


def _matrix(batch: pa.RecordBatch, columns: Sequence[str], numbers: Numbers) -> NDArray[np.float64]:
    try:
        return numbers.read([batch[name] for name in columns]).T
    except CellError as error:
        column, row = divmod(error.index, len(batch))
        raise CellError(f"in column {columns[column]!r}, {error}", row) from None


def _month_columns(table: Table) -> list[str]:
    found = {month_named(name): name for name in reversed(table.names) if name.rstrip(".").isalpha()}
    return [found[month] for month in MONTHS if month in found]


def _step_columns(table: Table) -> list[str]:
    """The columns that would be steps in time, if each row were a series."""
    free = [name for name, kind in table.kinds.items() if kind in (Kind.NUMBER, Kind.EMPTY)]
    if dated := _dated_names(free):
        return dated
    if table.unnamed.issuperset(table.names):
        return free
    named = [name for name in free if name not in table.unnamed]
    numbered = [name for name in named if re.search(r"\d", name)]
    if len(numbered) < max(len(named) - 3, 4):
        return named
    places = [int(re.findall(r"\d+", name)[-1]) for name in numbered]
    return numbered[::-1] if places == sorted(places, reverse=True) else numbered


def _dated_names(names: list[str]) -> list[str]:
    dated = [n for n in names if re.fullmatch(r"(19|20)\d\d", n) or kind_of(n) is Kind.DATE]
    return dated if len(dated) >= max(3, len(names) - 4) else []


def _row_labels(table: Table, others: list[str]) -> list[str]:
    """The first column that gives each row a name of its own, or else all those of text."""
    worded = [name for name in others if table.kinds[name] is Kind.TEXT]
    own = [name for name in worded or others if len(table.sample[name].unique()) == len(table.sample)]
    labels = own[:1] or worded
    if unused := [name for name in others if name not in labels]:
        table.notes.append(f"Left out {listing(unused)}: no step in time.")
    return labels
