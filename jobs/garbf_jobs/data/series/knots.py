"""An integer for each of many rows, kept only where its step changes.

Regular times need almost no room this way, and nor do the places of rows that move in runs.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from garbf_jobs.data.spill import Spill, chunks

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
        for part in chunks(len(self.rows) - 1, self.rows, self.ticks):
            yield self.segments_from(np.arange(part.start, part.stop), offsets)

    def segments_from(self, knots: Integers, offsets: Integers) -> Segments:
        series = np.searchsorted(offsets, self.rows[knots], "right") - 1
        inside = self.rows[knots + 1] < offsets[series + 1]
        knots = knots[inside]
        row, tick = self.rows[knots], self.ticks[knots]
        count = self.rows[knots + 1] - row
        return Segments(series[inside], row, tick, (self.ticks[knots + 1] - tick) // count, count)


class KnotWriter:
    def __init__(self) -> None:
        self._rows, self._ticks = Spill(np.int64), Spill(np.int64)

    def add(self, rows: Integers, ticks: Integers, shift: int = 0) -> None:
        self._rows.append(rows + shift)
        self._ticks.append(ticks)

    def finish(self) -> Knots:
        return Knots(self._rows.finish(), self._ticks.finish())
