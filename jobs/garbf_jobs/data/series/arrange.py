"""Turns a table's rows into series: sorted, with gaps for absent rows, and with notes that say so."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from garbf_jobs.data.cells import listing
from garbf_jobs.data.columns.times import Timing
from garbf_jobs.data.dataset import Dataset, Pace, blank_axes, distinct, offsets_of
from garbf_jobs.data.series.gather import Rows
from garbf_jobs.data.series.knots import Knots
from garbf_jobs.data.series.order import put_in_order
from garbf_jobs.data.series.pace import Holes, find_paces
from garbf_jobs.data.spec import DataSpec
from garbf_jobs.data.spill import CHUNK, Spill, chunks
from garbf_jobs.threads import in_order


def arrange(
    rows: Rows, targets: Sequence[str], covariates: Sequence[str], timing: Timing | None, spec: DataSpec
) -> Dataset:
    """`rows.values` holds the targets and then the covariates. Each target and label is a series."""
    on_the_wall = timing and timing.dated and not timing.zone
    source, times, unsorted = put_in_order(rows, spec.timezone if on_the_wall else None)
    axes, holes = blank_axes(len(rows.labels)), Holes(*np.empty((2, 0), np.int64))
    if timing and times:
        axes, holes = find_paces(times, rows.offsets, timing.dated, spec.fill_gaps)
        axes["zone"] = (spec.timezone or timing.zone) if timing.dated else ""
        axes["per_unit"] = timing.per_unit
    lengths = np.diff(rows.offsets) + axes["absent"]
    values, inputs = _lay_out(rows.values, source, holes, len(targets))
    if rows.labels == [""]:
        names = list(targets)
    elif len(targets) == 1:
        names = [label or "(no id)" for label in rows.labels]
    else:
        names = [f"{label or '(no id)'}/{target}" for target in targets for label in rows.labels]
    offsets, notes = offsets_of(np.tile(lengths, len(targets))), _notes(rows, axes, unsorted)
    return Dataset(
        distinct(names), values, offsets, inputs, np.tile(axes, len(targets)), tuple(covariates), notes
    )


def _lay_out(
    table: NDArray[np.float64], source: Knots | None, holes: Holes, targets: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    size, width = table.shape
    total = size + int(holes.sizes.sum())
    if width == targets and table.flags.f_contiguous and source is None and total == size:
        return table.ravel("F"), np.empty((table.size, 0))

    def columns(rows: slice) -> NDArray[np.float64]:
        if source is None:
            part = table[rows]
        elif table.flags.f_contiguous:  # `take` would first copy all of an array that is not in C's order
            part = table.T.take(source.expand(rows), axis=1).T
        else:
            part = table.take(source.expand(rows), axis=0)
        first, end = np.searchsorted(holes.rows, [rows.start, rows.stop])
        if first == end:
            return np.ascontiguousarray(part.T)
        absent = np.repeat(holes.rows[first:end] - rows.start, holes.sizes[first:end])
        present = np.ones(len(part) + len(absent), bool)
        present[absent + np.arange(len(absent))] = False
        filled = np.full((width, len(present)), np.nan)
        for column in range(width):
            filled[column][present] = part[:, column]
        return filled

    values, inputs, done = Spill(np.float64), Spill(np.float64), 0
    mapped = (table, source.rows, source.ticks) if source else (table,)
    for part in in_order(columns, chunks(size, *mapped, length=max(2 * CHUNK // width, 512))):
        for target in range(targets):
            values.put(target * total + done, part[target])
            inputs.put((target * total + done) * (width - targets), part[targets:].T)
        done += part.shape[1]
    return values.finish(), inputs.finish().reshape(targets * total, width - targets)


def _notes(rows: Rows, axes: NDArray[Any], unsorted: int) -> tuple[str, ...]:
    def where(count: int) -> str:
        return f" in {count:,} of {len(axes):,} ids" if len(axes) > 1 else ""

    notes = []
    if unsorted:
        notes.append(f"Rows were out of time order{where(unsorted)}, and were sorted.")
    if repeats := axes["repeats"].sum():
        notes.append(f"Rows that repeat a time: {repeats:,}. All are kept, in file order.")
        if 4 * repeats > rows.offsets[-1]:
            notes[-1] += (
                " If they belong to different series, set `id`; if a column adds to the time, `time`."
            )
        elif not axes["zone"][0] and axes["dated"][0]:
            notes[-1] += " If the clocks changed, set `timezone`."
    if absent := axes["absent"].sum():
        count = where(int(np.count_nonzero(axes["absent"])))
        notes.append(f"Absent rows that became gaps: {absent:,}{count}. fill_gaps = false leaves them out.")
    if closing := int(np.count_nonzero(axes["pace"] == Pace.OPEN_DAYS)):
        notes.append(f"Some days of the week never occur{where(closing)}, so closed days are no gaps.")
    if irregular := int(np.count_nonzero((axes["pace"] == Pace.IRREGULAR) & (np.diff(rows.offsets) > 1))):
        notes.append(f"Times are irregular{where(irregular)}, so rows are taken one by one.")
    if alike := _alike(rows.labels[:2000]):
        notes.append(f"The ids {listing(alike)} differ only in case or punctuation, and are separate series.")
    return tuple(notes)


def _alike(labels: list[str]) -> list[str]:
    seen: dict[str, str] = {}
    for label in labels:
        key = re.sub(r"\W+$", "", unicodedata.normalize("NFKC", label).casefold())
        if seen.setdefault(key, label) != label:
            return [seen[key], label]
    return []
