"""An integer for each of many rows, kept only where its step changes.

Regular times need almost no room this way, and nor do the places of rows that move in runs.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from garbf_jobs.data.spill import CHUNK, Spill, chunks

Integers = NDArray[np.int64]


class Segments(NamedTuple):
    """Stretches within a series in which each of `count` steps, from `row` at `tick` on, is `delta` long."""

    series: Integers
    row: Integers
    tick: Integers
    delta: Integers
    count: Integers  # type: ignore[assignment]


def ranges(starts: Integers, counts: Integers) -> Integers:
    """Many ranges, end to end."""
    result = np.repeat(starts - (np.cumsum(counts) - counts), counts)
    result += np.arange(len(result))
    return result


def bends(ticks: Integers, kept: Integers) -> tuple[Integers, Integers]:
    """The rows at which the step changes, those at both ends and those in `kept`; and their ticks."""
    steps = np.diff(ticks)
    bent = np.ones(len(ticks), bool)
    np.not_equal(steps[1:], steps[:-1], out=bent[1:-1])
    bent[kept] = bent[kept - 1] = True
    rows = np.flatnonzero(bent)
    return rows, ticks[rows]


@dataclass(frozen=True)
class Knots:
    """Ticks are linear between these rows, which include the first and last of every series."""

    rows: Integers
    ticks: Integers

    def descents(self, offsets: Integers) -> int:
        """How often the ticks fall from one knot to the next within a series."""
        parts = (self.ticks[part.start : part.stop + 1] for part in chunks(len(self.ticks), self.ticks))
        seams = np.searchsorted(self.rows, offsets[1:-1])
        falls = sum(np.count_nonzero(ticks[1:] < ticks[:-1]) for ticks in parts)
        return int(falls - np.count_nonzero(self.ticks[seams] < self.ticks[seams - 1]))

    def mirrored(self, offsets: Integers) -> "Knots":
        """With each series back to front."""
        result, first_knot = KnotWriter(), np.searchsorted(self.rows, offsets)
        for part in chunks(len(self.rows), self.rows, self.ticks):
            series = np.searchsorted(offsets, self.rows[part], "right") - 1
            twins = first_knot[series] + first_knot[series + 1] - 1 - np.arange(part.start, part.stop)
            result.add(offsets[series] + offsets[series + 1] - 1 - self.rows[twins], self.ticks[twins])
        return result.finish()

    def expand(self, span: slice) -> Integers:
        """The tick of every row in the span."""
        first = np.searchsorted(self.rows, span.start, "right") - 1
        end = np.searchsorted(self.rows, span.stop - 1) + 1
        rows, ticks = self.rows[first:end], self.ticks[first:end]
        deltas = np.diff(ticks) // np.diff(rows)
        start = ticks[0] + (span.start - rows[0]) * deltas[:1].sum()
        steps = np.repeat(deltas, np.diff(rows.clip(span.start, span.stop - 1)))
        return np.cumsum(np.concatenate([[start], steps]))

    def segments(self, offsets: Integers) -> Iterator[Segments]:
        for part in chunks(len(self.rows) - 1, self.rows, self.ticks, length=CHUNK // 4):
            yield self.segments_between(part, slice(part.start + 1, part.stop + 1), offsets)

    def segments_between(
        self, knots: slice | Integers, following: slice | Integers, offsets: Integers
    ) -> Segments:
        """A step from the end of one series to the start of the next is left out."""
        row, tick, end = self.rows[knots], self.ticks[knots], self.rows[following]
        series = np.searchsorted(offsets, row, "right") - 1
        found = Segments(series, row, tick, (self.ticks[following] - tick) // (end - row), end - row)
        inside = end < offsets[series + 1]
        return found if inside.all() else Segments(*(field[inside] for field in found))


class KnotWriter:
    def __init__(self) -> None:
        self._rows, self._ticks = Spill(np.int64), Spill(np.int64)

    def add(self, rows: Integers, ticks: Integers, shift: int = 0) -> None:
        self._rows.append(rows + shift)
        self._ticks.append(ticks)

    def finish(self) -> Knots:
        return Knots(self._rows.finish(), self._ticks.finish())
