"""Describes a data set, for people and for programs."""

from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from rich.console import Console
from rich.table import Table

from garbf_jobs.data.dataset import DAY, TICKS, Dataset, Pace

_UNITS = {"week": 7 * DAY, "day": DAY, "hour": 3600 * TICKS, "minute": 60 * TICKS, "second": TICKS}


def as_json(dataset: Dataset) -> str:
    series = _describe(dataset, len(dataset), dataset.gaps())
    whole = {"series": series, "covariates": dataset.covariates, "notes": dataset.notes}
    return orjson.dumps(whole, option=orjson.OPT_INDENT_2).decode()


def show(dataset: Dataset, limit: int) -> None:
    gaps = dataset.gaps()
    print(f"{len(dataset):,} series, {dataset.offsets[-1]:,} samples, {gaps.sum():,} of them gaps")
    if dataset.covariates:
        print(f"covariates: {', '.join(map(_cell, dataset.covariates))}")
    rows = _describe(dataset, limit, gaps)
    keys = [key for key in (rows[0] if rows else ()) if any(row[key] is not None for row in rows)]
    table = Table(*keys, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(_cell(row[key]) for key in keys))
    Console(width=1000, markup=False, emoji=False).print("", table)
    if len(dataset) > limit:
        print(f"and {len(dataset) - limit:,} more")


def _describe(dataset: Dataset, limit: int, gaps: NDArray[np.int64]) -> list[dict[str, Any]]:
    rows = []
    for index, (name, axis) in enumerate(zip(dataset.names[:limit], dataset.axes, strict=False)):
        values, timed = dataset[index], axis["pace"] != Pace.NONE
        rows.append(
            {
                "series": name,
                "rows": len(values) - int(axis["absent"]),
                "length": len(values),
                "gaps": int(gaps[index]),
                "repeats": int(axis["repeats"]) if timed else None,
                "step": _step(axis) if timed else None,
                "start": _moment(int(axis["first"]), axis) if timed else None,
                "end": _moment(int(axis["last"]), axis) if timed else None,
                "first": float(values[0]),
                "last": float(values[-1]),
            }
        )
    return rows


def _step(axis: Any) -> str:
    step = int(axis["step"])
    if axis["pace"] == Pace.OPEN_DAYS:
        return "1 open day"
    if axis["pace"] == Pace.IRREGULAR:
        return "irregular"
    if not axis["dated"]:
        return f"{step / axis['per_unit']:.6g}"
    units = {"year": 12, "month": 1} if axis["pace"] == Pace.MONTHS else _UNITS
    unit = next((unit for unit, size in units.items() if step % size == 0), "second")
    return f"{step / units[unit]:g} {unit}{'' if step == units[unit] else 's'}"


def _moment(tick: int, axis: Any) -> str:
    if not axis["dated"]:
        return f"{tick / axis['per_unit']:.15g}"
    moment = pa.array([tick], pa.timestamp("us", axis["zone"] or None))
    layout = "%Y-%m-%d %H:%M:%S%Ez" if axis["zone"] else "%Y-%m-%d %H:%M:%S"
    return str(pc.strftime(moment, layout)[0]).replace(".000000", "")


def _cell(value: object) -> str:
    if isinstance(value, str):
        return value if value.isprintable() else repr(value)
    return "" if value is None else "gap" if value != value else f"{value:.10g}"
