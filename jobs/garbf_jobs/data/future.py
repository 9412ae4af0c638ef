"""The times that follow the end of each series."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from garbf_jobs.data.dataset import DAY, TICKS, Pace
from garbf_jobs.data.series.knots import Integers


def time_type(axes: NDArray[Any]) -> pa.DataType | None:
    """The plainest type that holds the times of all the series: text if they are of different kinds."""
    timed = axes[axes["pace"] != Pace.NONE]
    if not len(timed):
        return None
    if len(set(timed["zone"])) > 1 or timed["dated"].any() != timed["dated"].all():
        return pa.string()
    ticks = np.concatenate([timed["last"], timed["step"][timed["pace"] != Pace.MONTHS]])
    if not timed["dated"][0]:
        return pa.float64() if (ticks % TICKS).any() or (timed["per_unit"] > TICKS).any() else pa.int64()
    if not timed["zone"][0] and not (ticks % DAY).any():
        return pa.date32()
    return pa.timestamp("us" if (ticks % TICKS).any() else "s", timed["zone"][0] or None)


def next_times(axes: NDArray[Any], steps: int, kind: pa.DataType) -> pa.Array:
    """Each series' next times, end to end, as its `time_type`. They are null where it has no step."""
    if kind == pa.string():
        alone = (axes[index : index + 1] for index in range(len(axes)))
        return pa.concat_arrays(
            [next_times(one, steps, time_type(one) or pa.int64()).cast(kind) for one in alone]
        )
    ahead, zone = np.arange(1, steps + 1), getattr(kind, "tz", None)
    ticks = axes["last"][:, None] + axes["step"][:, None] * ahead
    # Days and months follow the wall clock, which keeps midnight at midnight when the clocks change.
    by_calendar = (
        axes["dated"] & (axes["step"] > 0) & ((axes["step"] % DAY == 0) | (axes["pace"] == Pace.MONTHS))
    )
    if by_calendar.any():
        local = axes[by_calendar]
        for end in ("first", "last") if zone else ():
            local[end] = pc.local_timestamp(pa.array(local[end].copy(), pa.timestamp("us", zone))).view(
                pa.int64()
            )
        wall = _by_calendar(local, ahead).ravel()
        if zone:
            instants = pc.assume_timezone(
                wall.view("M8[us]"), zone, ambiguous="earliest", nonexistent="latest"
            )
            wall = np.asarray(instants.view(pa.int64()))
        ticks[by_calendar] = wall.reshape(-1, steps)
    unknown = np.repeat(axes["step"] == 0, steps)
    if kind == pa.int64():
        return pa.array(ticks.ravel() // TICKS, mask=unknown)
    if kind == pa.float64():
        return pa.array((ticks / axes["per_unit"][:, None]).ravel(), mask=unknown)
    return pa.array(ticks.ravel(), pa.timestamp("us", zone), mask=unknown).cast(kind, safe=False)


def _by_calendar(axes: NDArray[Any], ahead: Integers) -> Integers:
    last, clock = np.divmod(axes["last"][:, None], DAY)
    days = last + axes["step"][:, None] // DAY * ahead
    for mask in np.unique(axes["weekdays"][axes["pace"] == Pace.OPEN_DAYS]):
        chosen = (axes["pace"] == Pace.OPEN_DAYS) & (axes["weekdays"] == mask)
        open_days = np.unpackbits(mask, count=7, bitorder="little").astype(bool)
        days[chosen] = np.busday_offset(last[chosen].view("M8[D]"), ahead, "backward", open_days).view(
            np.int64
        )
    monthly = axes["pace"] == Pace.MONTHS
    ends = np.stack([axes["first"][monthly] // DAY, last[monthly, 0]]).view("M8[D]")
    into = (ends - ends.astype("M8[M]")).astype(np.int64)
    day = np.where((into >= 27).all(axis=0) & (into[0] != into[1]), 30, into[1])  # month ends, near enough
    day[((ends + 1).astype("M8[M]") > ends).all(axis=0)] = 30
    months = ends[1].astype("M8[M]")[:, None] + axes["step"][monthly, None] * ahead
    days[monthly] = np.minimum(months.astype("M8[D]") + day[:, None], (months + 1).astype("M8[D]") - 1).view(
        np.int64
    )
    ticks: Integers = days * DAY + clock
    return ticks
