"""Puts rows in order: each label's together, and those by time. Equal times keep their order."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from garbf.errors import InputError
from garbf_jobs.data.dataset import DAY, blocks
from garbf_jobs.data.gather import Rows
from garbf_jobs.data.knots import Integers, Knots
from garbf_jobs.data.pace import ranges
from garbf_jobs.data.spill import CHUNK, Spill, chunks, release

_STRIDE = 8 * CHUNK  # passes that jump about in a mapping pay for its pages again after each release


class Order(NamedTuple):
    source: Integers | None  # where each row is in the file, if any has moved
    knots: Knots | None
    unsorted: int  # labels whose rows were out of time order


def put_in_order(rows: Rows, zone: str | None) -> Order:
    """With a `zone`, times are first taken from its wall clock to UTC."""
    offsets, knots = rows.offsets, rows.knots
    source = None if rows.codes is None else _group(rows.codes, offsets)
    if knots is None:
        return Order(source, None, 0)
    if source is not None:
        spill = Spill(np.int64)
        for part in chunks(len(source), knots.rows, knots.ticks):
            spill.append(knots.expand(part))
        ticks = spill.finish()
        knots = Knots.of(
            (ticks[source[p]] for p in chunks(len(source), source, ticks, length=_STRIDE)), offsets
        )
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


def _group(codes: NDArray[np.int32], offsets: Integers) -> Integers:
    """A stable counting sort, a chunk at a time."""
    spill = Spill(np.int64)
    for part in chunks(len(codes)):
        spill.append(np.zeros(part.stop - part.start, np.int64))
    source, cursor = spill.finish(), offsets[:-1].copy()
    for part in chunks(len(codes), codes, source, length=_STRIDE):
        order = np.argsort(codes[part].astype(np.uint16), stable=True)  # NumPy sorts 16 bits by radix
        if len(cursor) > 1 << 16:
            order = order[np.argsort((codes[part][order] >> 16).astype(np.uint16), stable=True)]
        counts = np.bincount(codes[part], minlength=len(cursor))
        source[ranges(cursor, counts)] = order + part.start
        cursor += counts
    return source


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
