"""Works out the step of each series from its sorted times, and where rows are absent."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from garbf_jobs.data.dataset import DAY, Pace, blank_axes, offsets_of
from garbf_jobs.data.series.knots import Integers, Knots, Segments, ranges
from garbf_jobs.threads import in_order

_MONTH = 30.436875 * DAY
_JITTER = 0.15  # of a step: enough for months of any length, and for the days on which clocks change
_SAMPLED = 1000  # segments of a series that decide its step
_MOST_ABSENT = 10  # for each row present, so that one mistyped year cannot make a billion gaps


class Holes(NamedTuple):
    """`sizes[i]` rows are absent just before row `rows[i]`."""

    rows: Integers
    sizes: Integers


def find_paces(knots: Knots, offsets: Integers, dated: bool, fill: bool) -> tuple[NDArray[Any], Holes]:
    lengths = np.diff(offsets)
    axes = blank_axes(len(lengths))
    first_knot = np.searchsorted(knots.rows, offsets)
    axes["dated"] = dated
    axes["first"], axes["last"] = knots.ticks[first_knot[:-1]], knots.ticks[first_knot[1:] - 1]
    chosen = _spread(first_knot)
    sample = knots.segments_between(chosen, chosen + 1, offsets)
    step, exact = _usual_steps(sample, len(axes))
    months = np.rint(step / _MONTH).astype(np.int64)
    monthly = dated & (months > 0) & (np.abs(step - months * _MONTH) < 3 * DAY)
    monthly[monthly] = ~exact[monthly] | _same_day_of_month(axes["first"][monthly], axes["last"][monthly])
    span = np.where(monthly, months * _MONTH, np.maximum(step, 1))

    def tally(part: Segments) -> tuple[Integers, list[NDArray[Any]]]:
        steps = part.delta / span[part.series]
        whole = np.rint(steps)
        odd = np.flatnonzero((whole != 1) | (np.abs(steps - 1) > _JITTER))
        steps, whole, count = steps[odd], whole[odd], 1.0 * part.count[odd]
        astray = (steps > 0) & ((np.abs(steps - whole) > _JITTER) | (whole == 0))
        return part.series[odd], [count * astray, count * np.maximum(whole - 1, 0), count * (steps == 0)]

    off_grid, absent, repeats = totals = np.zeros((3, len(axes)))
    for series, counts in in_order(tally, knots.segments(offsets)):
        for total, count in zip(totals, counts, strict=True):
            np.add.at(total, series, count)
    axes["repeats"] = repeats
    regular = (step > 0) & (off_grid <= 0.1 * lengths) & (absent <= _MOST_ABSENT * lengths + 1000)

    axes["weekdays"] = _weekdays(sample, dated & (step == DAY) & (absent > 0))
    weeks = (axes["last"] - axes["first"]) / (7 * DAY)
    closes = np.where(axes["weekdays"] < 1 << 5, weeks >= 0.5, weeks >= 4) & (axes["weekdays"] % 127 > 0)
    axes["pace"] = np.select(
        [closes, ~regular, monthly], [Pace.OPEN_DAYS, Pace.IRREGULAR, Pace.MONTHS], Pace.FIXED
    )
    axes["step"] = np.where(axes["pace"] == Pace.MONTHS, months, step)
    if (known := np.flatnonzero(step)).size:  # a series with one time takes the pace of the longest
        for field in "pace", "step", "weekdays":
            axes[field][step == 0] = axes[field][known[lengths[known].argmax()]]
    holes = _holes(knots, offsets, span, fill & regular & ~closes & (absent > 0))
    axes["absent"] = np.diff(offsets_of(holes.sizes)[np.searchsorted(holes.rows, offsets)])
    return axes, holes


def _spread(first_knot: Integers) -> Integers:
    """All the knots that start a segment, or for a series with very many an even choice."""
    counts = np.diff(first_knot) - 1
    strides = counts // _SAMPLED | 1  # odd, since ordinary steps and holes alternate
    taken = -(-counts // strides)
    knots: Integers = np.repeat(strides, taken) * ranges(0 * taken, taken)
    return knots + np.repeat(first_knot[:-1], taken)


def _usual_steps(sample: Segments, count: int) -> tuple[Integers, NDArray[np.bool_]]:
    """Each series' median step, or its least if that is common and divides all; and whether it does."""
    moving = np.flatnonzero(sample.delta > 0)
    order = moving[np.lexsort((sample.delta[moving], sample.series[moving]))]
    series, delta, weight = sample.series[order], sample.delta[order], sample.count[order]
    total = np.bincount(series, weight, count).astype(np.int64)
    present, before = total > 0, np.cumsum(total) - total
    least, median = np.zeros((2, count), np.int64)
    least[present] = delta[np.searchsorted(np.cumsum(weight), before[present] + 1)]
    median[present] = delta[np.searchsorted(np.cumsum(weight), (before + (total + 1) // 2)[present])]
    exact = np.bincount(series, delta % least[series] > 0, count) == 0
    common = 4 * np.bincount(series, weight * (delta == least[series]), count) > total
    return np.where(exact & common, least, median), exact


def _same_day_of_month(first: Integers, last: Integers) -> NDArray[np.bool_]:
    """Tells July, August and September from steps of 31 days."""
    days = np.stack([first, last]).view("M8[us]").astype("M8[D]")
    into, past = days - days.astype("M8[M]"), days + 1 - (days + 1).astype("M8[M]")
    same: NDArray[np.bool_] = (into[0] == into[1]) | (past[0] == past[1])
    return same


def _weekdays(sample: Segments, daily: NDArray[np.bool_]) -> Integers:
    masks = np.zeros(len(daily), np.int64)
    series, _, tick, delta, count = (field[daily[sample.series]] for field in sample)
    for step in range(7):
        days = (tick + np.minimum(step, count) * delta) // DAY
        np.bitwise_or.at(masks, series, np.left_shift(1, (days + 3) % 7))  # 1970 began on a Thursday
    return masks


def _holes(knots: Knots, offsets: Integers, span: NDArray[np.float64], filled: NDArray[np.bool_]) -> Holes:
    """Rows that share a slot with the row before first fill a hole on either side of them."""
    odd = [np.empty((2, 0), np.int64)]
    for part in knots.segments(offsets) if filled.any() else ():
        surplus = np.rint(part.delta / span[part.series]).astype(np.int64) - 1
        kept = filled[part.series] & (surplus != 0)
        counts = part.count[kept]
        odd.append(np.stack([ranges(part.row[kept] + 1, counts), np.repeat(surplus[kept], counts)]))
    rows, sizes = np.concatenate(odd, axis=1)
    if (sizes < 0).any():
        stretch = np.cumsum(np.diff(rows, prepend=-1) > 1)  # odd steps that follow each other
        spare = np.bincount(stretch, sizes < 0).astype(np.int64)[stretch]
        sizes = np.maximum(sizes, 0)
        earlier = np.cumsum(sizes) - sizes
        earlier -= earlier[np.searchsorted(stretch, stretch)]
        sizes -= np.clip(spare - earlier, 0, sizes)
    return Holes(rows[sizes > 0], sizes[sizes > 0])
