"""Many series as one flat array with offsets."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from garbf_jobs.data.spill import Spill, chunks


class Pace(IntEnum):
    """How a series' time advances."""

    NONE = 0  # it has no times
    FIXED = 1  # by `step` ticks
    MONTHS = 2  # by `step` calendar months
    OPEN_DAYS = 3  # by the days of the week in `weekdays`, with holidays
    IRREGULAR = 4  # by about `step` ticks


# A tick is a microsecond since 1970 if the series is `dated`, and otherwise a share of its own unit.
TICKS = 1_000_000
DAY = 86_400 * TICKS
_LONGEST_SEASON = 1440  # the minutes of a day
AXIS = np.dtype(
    [
        ("pace", np.int8),
        ("dated", np.bool_),
        ("zone", object),  # a name if the times are instants, and "" if they are as a wall clock shows them
        ("per_unit", np.int64),  # ticks, if it is not dated
        ("first", np.int64),
        ("last", np.int64),
        ("step", np.int64),
        ("weekdays", np.uint8),  # a bit for each day that has rows, Monday lowest
        ("absent", np.int64),  # rows that the file lacks, and that became gaps
        ("repeats", np.int64),  # rows with the time of the row before
    ]
)


@dataclass(frozen=True)
class Dataset:
    """Series `i` is `values[offsets[i]:offsets[i + 1]]`, and the same rows of `inputs` are its covariates.

    Gaps are NaN. Large arrays are mapped from temporary files. `notes` tell the user what was
    assumed or left out.
    """

    names: list[str]
    values: NDArray[np.float64]
    offsets: NDArray[np.int64]
    inputs: NDArray[np.float64]
    axes: NDArray[Any]  # one `AXIS` record a series
    covariates: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: int) -> NDArray[np.float64]:
        return self.values[self.offsets[index] : self.offsets[index + 1]]

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    def season(self) -> int:
        """Samples in the calendar's day, week or year, if all series have one step. Otherwise 0."""
        paces = set(self.axes[["dated", "pace", "step"]][self.lengths > 1].tolist())
        dated, pace, step = paces.pop() if len(paces) == 1 else (False, Pace.NONE, 0)
        cycles = {Pace.MONTHS: [12], Pace.FIXED: [DAY, 7 * DAY, 52 * 7 * DAY]}.get(pace, []) if dated else []
        cycle = next((cycle for cycle in cycles if cycle > step > 0), 0)
        return int(cycle // step) if cycle and not cycle % step and cycle <= _LONGEST_SEASON * step else 0

    def gaps(self) -> NDArray[np.int64]:
        """How many samples of each series are NaN or infinite."""
        counts = np.zeros(len(self), np.int64)
        for series, starts, values in self.pieces():
            counts[series] += np.add.reduceat(~np.isfinite(values), starts)
        return counts

    def pieces(self) -> Iterator[tuple[slice, NDArray[np.int64], NDArray[np.float64]]]:
        """The values in chunks, each after the series that it meets and where in it they start."""
        for rows in chunks(len(self.values), self.values):
            first = np.searchsorted(self.offsets, rows.start, "right") - 1
            series = slice(first, np.searchsorted(self.offsets, rows.stop))
            yield series, np.maximum(self.offsets[series] - rows.start, 0), self.values[rows]


def untimed(
    names: Sequence[str], values: NDArray[np.float64], lengths: Sequence[int] | NDArray[Any]
) -> Dataset:
    """Series that lie end to end in `values`, with no times or covariates."""
    inputs = np.empty((len(values), 0))
    return Dataset(distinct(names), values, offsets_of(lengths), inputs, blank_axes(len(names)))


def blank_axes(count: int) -> NDArray[Any]:
    axes = np.zeros(count, AXIS)
    axes["zone"], axes["per_unit"] = "", TICKS
    return axes


def blocks(offsets: NDArray[np.int64], samples: int) -> list[slice]:
    """Runs of whole series, each of about so many samples, or of one longer series."""
    cuts = np.searchsorted(offsets, np.arange(0, offsets[-1], samples), "right") - 1
    edges = np.unique([0, *cuts, len(offsets) - 1]).tolist()
    return [slice(first, end) for first, end in pairwise(edges)]


def offsets_of(lengths: Sequence[int] | NDArray[Any]) -> NDArray[np.int64]:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def concatenate(parts: Iterable[Dataset]) -> Dataset:
    """Join data sets, holding one at a time."""
    values, inputs = Spill(np.float64), Spill(np.float64)
    names: list[str] = []
    notes: list[str] = []
    lengths, axes = [], []
    for part in parts:
        for rows in chunks(len(part.values), part.values, part.inputs):
            values.append(part.values[rows])
            inputs.append(part.inputs[rows])
        names += part.names
        notes += part.notes
        lengths.append(part.lengths)
        axes.append(part.axes)
    offsets = offsets_of(np.concatenate(lengths))
    table = inputs.finish().reshape(offsets[-1], len(part.covariates))
    return Dataset(
        distinct(names), values.finish(), offsets, table, np.concatenate(axes), part.covariates, tuple(notes)
    )


def distinct(names: Sequence[str]) -> list[str]:
    """The names, with " (2)", " (3)" and so on after those that came before."""
    taken = set(names)
    if len(taken) == len(names):
        return list(names)
    seen: Counter[str] = Counter()
    result = []
    for name in names:
        seen[name] += 1
        while seen[name] > 1 and f"{name} ({seen[name]})" in taken:
            seen[name] += 1
        result.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return result
