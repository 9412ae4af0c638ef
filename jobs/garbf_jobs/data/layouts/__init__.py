"""Reads a table as series that run down its columns, along its rows, or over a year-by-month grid."""

from dataclasses import replace

from garbf.errors import InputError
from garbf_jobs.data.cells import Kind, usual_kind
from garbf_jobs.data.dataset import Dataset
from garbf_jobs.data.layouts.columns import down_columns
from garbf_jobs.data.layouts.grids import along_rows, guess_layout, over_months
from garbf_jobs.data.numbers import choose_numbers
from garbf_jobs.data.spec import DataSpec
from garbf_jobs.data.table import Table, flat


def read_table(table: Table, spec: DataSpec) -> Dataset:
    numeric = [name for name, kind in table.kinds.items() if kind is Kind.NUMBER]
    numbers = choose_numbers(table, numeric, spec)
    layout = spec.layout or guess_layout(table, spec)
    if layout != "columns" and spec.covariates:
        raise InputError("covariates need a table whose series run down its columns")
    read = {"columns": down_columns, "rows": along_rows, "months": over_months}[layout]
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
