"""Reads a table whose series run down its columns: one in each, or many that an id tells apart."""

import numpy as np
import pyarrow as pa

from garbf.errors import InputError
from garbf_jobs.data.cells import Kind, listing
from garbf_jobs.data.columns.roles import choose_targets, named_ids, separating_ids
from garbf_jobs.data.columns.time_columns import find_time_columns
from garbf_jobs.data.columns.times import Timing, choose_timing
from garbf_jobs.data.dataset import Dataset
from garbf_jobs.data.numbers import Numbers
from garbf_jobs.data.series.arrange import arrange
from garbf_jobs.data.series.gather import Part, find_owners, gather, make_part
from garbf_jobs.data.spec import DataSpec
from garbf_jobs.data.table import Table, flat


def down_columns(table: Table, numbers: Numbers, spec: DataSpec) -> Dataset:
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
        # The first rows may all be of one series, or of one time. Look at all the rows of a few times.
        some = np.unique(ticks)[:: max(1, len(ticks) // 20)]
        some = np.union1d(some, dataset.axes["first"][0] + dataset.axes["step"][0] * np.arange(4))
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
    for name in ids if spec.id is None else ():
        given = flat(table.sample[name]).drop_null()
        if 0 < 2 * len(given) < len(table.sample) and len(given.unique()) == len(given) > 1:
            raise InputError(
                f"{name!r} names a series only in its first row. Fill it in on every row, or set `id`"
            )
    if len(times) > 1 or (timing and not timing.dated):
        table.notes.append(f"The time is taken from {listing(times)}.")
    if ids and spec.id is None and ids != ["unique_id"]:
        table.notes.append(f"Series are told apart by {listing(ids)}.")

    def convert(batch: pa.RecordBatch) -> Part:
        matrix = numbers.matrix(batch, targets + covariates)
        return make_part(matrix, find_owners(batch, ids), timing.read(batch) if timing else None)

    parts = table.scan(list(dict.fromkeys(ids + times + targets + covariates)), convert)
    rows = gather(parts, int(table.length) if table.counted else None)
    names = [table.title] if len(targets) == 1 and targets[0] in table.unnamed else targets
    return arrange(rows, names, covariates, timing, spec)
