"""Puts rows in order: each label's together, and those by time. Equal times keep their order."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from garbf.errors import InputError
from garbf_jobs.data.dataset import DAY, blocks, offsets_of
from garbf_jobs.data.series.gather import Rows, stable_order
from garbf_jobs.data.series.knots import Integers, Knots, ranges
from garbf_jobs.data.spill import CHUNK, Spill, chunks, release

_STRIDE = 8 * CHUNK  # passes that jump about in a mapping pay for its pages again after each release


class Order(NamedTuple):
    source: Integers | None  # where each row is in the file, if any has moved
    knots: Knots | None
    unsorted: int  # labels whose rows were out of time order


def put_in_order(rows: Rows, zone: str | None) -> Order:
    """With a `zone`, times are first taken from its wall clock to UTC."""
    offsets, (source, knots) = rows.offsets, _together(rows)
    if knots is None:
        return Order(source, None, 0)
    if not zone and not any((part.delta < 0).any() for part in knots.segments(offsets)):
        return Order(source, knots, 0)
    moved, unsorted = Spill(np.int64), []

    def sorted_ticks(knots: Knots) -> Iterator[Integers]:
        for block in blocks(offsets, CHUNK):
            span = slice(offsets[block.start], offsets[block.stop])
            owner = np.repeat(
                np.arange(block.stop - block.start), np.diff(offsets[block.start : block.stop + 1])
            )
            ticks = _to_utc(knots.expand(span), owner, zone) if zone else knots.expand(span)
            unsorted.append(len(np.unique(owner[1:][(np.diff(ticks) < 0) & (np.diff(owner) == 0)])))
            order = np.lexsort((ticks, owner))
            moved.append(order + span.start if source is None else source[span][order])
            release(source, knots.rows, knots.ticks)
            yield ticks[order]

    knots = Knots.of(sorted_ticks(knots), offsets)
    return Order(moved.finish(), knots, sum(unsorted))


def _together(rows: Rows) -> tuple[Integers | None, Knots | None]:
    """Moves whole runs, and their knots with them."""
    codes, starts, knots = rows.codes, rows.starts, rows.knots
    if not any((np.diff(codes[part.start : part.stop + 1]) < 0).any() for part in chunks(len(codes), codes)):
        return None, knots
    order = _counting_sort(codes, len(rows.labels))
    source, knot_rows, knot_ticks, done = Spill(np.int64), Spill(np.int64), Spill(np.int64), 0
    mapped = (order, starts, *((knots.rows, knots.ticks) if knots else ()))
    for part in chunks(len(order), *mapped, length=max(1, _STRIDE * len(order) // len(rows.values))):
        first, end = starts[order[part]], starts[order[part] + 1]
        source.append(ranges(first, end - first))
        places = done + offsets_of(end - first)
        if knots:
            low, high = np.searchsorted(knots.rows, [first, end])
            moved = ranges(low, high - low)
            knot_rows.append(knots.rows[moved] + np.repeat(places[:-1] - first, high - low))
            knot_ticks.append(knots.ticks[moved])
        done = places[-1]
    return source.finish(), knots and Knots(knot_rows.finish(), knot_ticks.finish())


def _counting_sort(codes: NDArray[np.int32], count: int) -> Integers:
    """A stable argsort, a chunk at a time."""
    spill, totals = Spill(np.int64), np.zeros(count, np.int64)
    for part in chunks(len(codes), codes, length=_STRIDE):
        spill.append(np.zeros(part.stop - part.start, np.int64))
        totals += np.bincount(codes[part], minlength=count)
    order, cursor = spill.finish(), offsets_of(totals)[:-1]
    for part in chunks(len(codes), codes, order, length=_STRIDE):
        counts = np.bincount(codes[part], minlength=count)
        order[ranges(cursor, counts)] = stable_order(codes[part], count) + part.start
        cursor += counts
    return order


def _to_utc(ticks: Integers, owner: Integers, zone: str) -> Integers:
    """In the hour that comes twice, rows take the second turn once their clock has stepped back."""
    wall = pa.array(ticks, pa.timestamp("us"))
    try:
        early, late = (pc.assume_timezone(wall, zone, ambiguous=turn) for turn in ("earliest", "latest"))
    except pa.ArrowInvalid as error:
        raise InputError(f"{str(error).splitlines()[0]}. Check `timezone`") from None
    instants, later = np.array(early.view(pa.int64())), np.asarray(late.view(pa.int64()))
    twice = np.flatnonzero(instants != later)
    newest_first = 2 * np.count_nonzero(np.diff(ticks) < 0) > len(ticks)
    previous, stepped_back = -1, False
    for row in twice[::-1] if newest_first else twice:
        same_night = (
            previous >= 0 and owner[row] == owner[previous] and abs(ticks[row] - ticks[previous]) < DAY
        )
        stepped_back = bool(same_night and (stepped_back or ticks[row] <= ticks[previous]))
        instants[row], previous = later[row] if stepped_back else instants[row], row
    return instants
