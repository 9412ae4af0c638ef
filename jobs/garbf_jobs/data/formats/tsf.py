"""Reads the Monash archive's .tsf files: attributes, then a series on each line."""

import re
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from garbf.errors import InputError
from garbf_jobs.data.dataset import DAY, TICKS, Dataset, Pace, untimed
from garbf_jobs.data.spec import DataSpec, missing_codes
from garbf_jobs.data.spill import Spill

_SECONDS = {"seconds": 1, "minutes": 60, "minutely": 60, "half_hourly": 1800, "hourly": 3600, "hours": 3600}
_SECONDS |= {"daily": 86_400, "weekly": 7 * 86_400}
_MONTHS = {"monthly": 1, "quarterly": 3, "yearly": 12}


def read_tsf(path: Path, title: str, spec: DataSpec) -> Dataset:
    attributes: list[str] = []
    names, lengths, starts = [], [], []
    values, frequency = Spill(np.float64), ""
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(map(str.strip, file), 1):
            if line.lower().startswith("@attribute"):
                attributes.append(line.lower().split()[-1])
            elif line.lower().startswith("@frequency"):
                frequency = line.lower().split()[-1]
            elif line and line[0] not in "#@`":
                *facts, numbers = line.split(":")
                try:
                    typed = list(zip(attributes, facts, strict=True))
                    series = np.array(numbers.replace("?", "nan").rstrip(",").split(","), float)
                    starts += [_start(fact) for kind, fact in typed if kind == "date"][:1]
                except ValueError as error:
                    fields = f"{len(attributes)} attributes and then numbers"
                    raise InputError(f"line {number:,} is not {fields}: {error}") from None
                values.append(np.where(np.isin(series, missing_codes(spec.missing)), np.nan, series))
                names.append(next((fact for kind, fact in typed if kind == "string"), title))
                lengths.append(len(series))
    if not names:
        raise InputError("it has no series")
    dataset = untimed(names, values.finish(), lengths)
    axes, steps = dataset.axes, dataset.lengths - 1
    times, unit = re.findall(r"^(?:(\d+)_)?(.*)", frequency)[0]
    if not starts or unit not in _SECONDS | _MONTHS:
        return replace(dataset, notes=("It gives no start or no known frequency, so series have no times.",))
    axes["dated"], axes["first"] = True, starts
    if unit in _MONTHS:
        axes["pace"], axes["step"] = Pace.MONTHS, int(times or 1) * _MONTHS[unit]
        month = axes["first"].astype("M8[us]").astype("M8[M]")
        days = (month + steps * axes["step"]).astype("M8[D]") - month.astype("M8[D]")
        axes["last"] = axes["first"] + days.astype(np.int64) * DAY
    else:
        axes["pace"], axes["step"] = Pace.FIXED, int(times or 1) * _SECONDS[unit] * TICKS
        axes["last"] = axes["first"] + steps * axes["step"]
    return dataset


def _start(text: str) -> int:
    return round(datetime.strptime(text.strip(), "%Y-%m-%d %H-%M-%S").replace(tzinfo=UTC).timestamp()) * TICKS
