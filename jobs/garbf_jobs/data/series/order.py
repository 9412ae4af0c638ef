"""Puts rows in order: each label's together, and those by time. Equal times keep their order."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from garbf.errors import InputError
from garbf_jobs.data.dataset import DAY, blocks, offsets_of
from garbf_jobs.data.series.gather import Rows, stable_order
from garbf_jobs.data.series.knots import Integers, Knots, KnotWriter, bends, ranges
from garbf_jobs.data.spill import CHUNK, Spill, chunks, release
from garbf_jobs.threads import in_order

_STRIDE = 8 * CHUNK  # passes that jump about in a mapping pay for its pages again after each release


class Order(NamedTuple):
    source: Knots | None  # where each row is in the file, if any has moved
    times: Knots | None
    unsorted: int  # labels whose rows were out of time order


def put_in_order(rows: Rows, zone: str | None) -> Order:
    """With a `zone`, times are first taken from its wall clock to UTC."""
    offsets, (source, times) = rows.offsets, _together(rows)
    if times is None:
        return Order(source, None, 0)
    backward, steps = times.descents(offsets), len(times.rows) - len(rows.labels)
    if not zone and not backward:
        return Order(source, times, 0)
    if source is None:
        ends = np.union1d(offsets[:-1], offsets[1:] - 1)
        source = Knots(ends, ends)
    if not zone and backward == steps:  # newest first
        return Order(source.mirrored(offsets), times.mirrored(offsets), int((np.diff(offsets) > 1).sum()))
    return _sorted(source, times, offsets, zone)


def _sorted(source: Knots, times: Knots, offsets: Integers, zone: str | None) -> Order:
    def sort(block: slice) -> tuple[int, int, tuple[Integers, Integers], tuple[Integers, Integers]]:
        edges = offsets[block.start : block.stop + 1]
        span, starts = slice(edges[0], edges[-1]), edges[:-1] - edges[0]
        owner = np.repeat(np.arange(len(starts)), np.diff(edges))
        ticks = _to_utc(times.expand(span), owner, zone) if zone else times.expand(span)
        order = np.lexsort((ticks, owner))
        moved = np.logical_or.reduceat(order != np.arange(len(order)), starts).sum()
        return span.start, moved, bends(source.expand(span)[order], starts), bends(ticks[order], starts)

    new_source, new_times, unsorted = KnotWriter(), KnotWriter(), 0
    for start, moved, places, ticks in in_order(sort, blocks(offsets, CHUNK)):
        new_source.add(*places, start)
        new_times.add(*ticks, start)
        unsorted += moved
        release(source.rows, source.ticks, times.rows, times.ticks)
    return Order(new_source.finish(), new_times.finish(), unsorted)


def _together(rows: Rows) -> tuple[Knots | None, Knots | None]:
    """Moves whole runs, and their times with them."""
    codes, starts, times = rows.codes, rows.starts, rows.times
    if not any((np.diff(codes[part.start : part.stop + 1]) < 0).any() for part in chunks(len(codes), codes)):
        return None, times
    order = _counting_sort(codes, len(rows.labels))
    source, new_times, done = KnotWriter(), KnotWriter(), 0
    mapped = (order, starts, *((times.rows, times.ticks) if times else ()))
    for part in chunks(len(order), *mapped, length=max(1, _STRIDE * len(order) // len(rows.values))):
        first, end = starts[order[part]], starts[order[part] + 1]
        places = done + offsets_of(end - first)
        run_ends = np.column_stack([places[:-1], places[1:] - 1]).ravel()
        fresh = np.diff(run_ends, prepend=-1) > 0  # a run of one row has one end
        source.add(run_ends[fresh], np.column_stack([first, end - 1]).ravel()[fresh])
        if times:
            low, high = np.searchsorted(times.rows, [first, end])
            moved = ranges(low, high - low)
            new_times.add(times.rows[moved] + np.repeat(places[:-1] - first, high - low), times.ticks[moved])
        done = places[-1]
    return source.finish(), times and new_times.finish()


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
