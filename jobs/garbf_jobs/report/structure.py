"""How the networks of `ran` and `ran-qr` change as they run: their units, and the lags that they use."""

import json
from itertools import groupby
from typing import Any, NamedTuple

import pyarrow as pa

from garbf_jobs.report import plots
from garbf_jobs.report.over_time import panels
from garbf_jobs.report.plots import Section, Trace
from garbf_jobs.report.run import Run

_RECORDS = 300  # of one trial on one series
_MOST_LAGS = 200  # lines that a figure can still tell apart


class _Records(NamedTuple):
    samples: list[int]
    units: list[int]
    lags: list[set[int]]


def units_and_lags(run: Run) -> Section:
    lines, figures = plots.lines(run), []
    for title, rows in panels(run, "facts", ["index", "facts"], run.settings.horizons[-1:]):
        networks = {trial: found for trial, own in rows.items() if (found := _records(own)).samples}
        if not networks:
            continue
        units, lags = [], []
        for place, (trial, records) in enumerate(networks.items()):
            units.append(lines[trial] | {"x": records.samples, "y": records.units})
            shift = 0.7 * ((place + 0.5) / len(networks) - 0.5)  # so that trials with one lag all show
            lags.append(
                lines[trial] | _stretches(records, shift) | {"line": lines[trial]["line"] | {"width": 3}}
            )
        x = plots.axis("sample") | {"rangemode": "tozero"}
        y = plots.axis("units") | {"rangemode": "tozero"}
        figures.append(plots.figure(f"Units. {title}", units, x, y, hovermode="x unified", showlegend=True))
        if used := sorted(set[int]().union(*(each for own in networks.values() for each in own.lags))):
            y = plots.axis("lag") | ({"tickvals": used} if len(used) <= 12 else {})
            figures.append(plots.figure(f"Lags in use. {title}", lags, x, y, showlegend=True))
    caption = "Each network's size as it grows and is pruned, and the past samples that it reads."
    return Section("Units and lags over time", caption, figures)


def _records(rows: pa.Table) -> _Records:
    records = _Records([], [], [])
    for row in rows.take(plots.spread(len(rows), _RECORDS)).to_pylist():
        facts: dict[str, Any] = json.loads(row["facts"])
        if isinstance(facts.get("units"), int):  # a user's own kind may report anything
            lags = facts["lags"] if isinstance(facts.get("lags"), list) else []
            records.samples.append(row["index"])
            records.units.append(facts["units"])
            records.lags.append({lag for lag in lags if isinstance(lag, int)})
    return records


def _stretches(records: _Records, shift: float) -> Trace:
    """A level line for as long as each lag is in use. A record stands for the samples since the last."""
    edges, used = [0, *records.samples], sorted(set[int]().union(*records.lags))
    points: list[tuple[int | None, int]] = []
    for lag in (used[place] for place in plots.spread(len(used), _MOST_LAGS)):
        at = 0
        for in_use, stretch in groupby(lag in lags for lags in records.lags):
            start, at = at, at + len(list(stretch))
            if in_use:
                points += [(edges[start], lag), (edges[at], lag), (None, lag)]
    return {
        "x": [sample for sample, _ in points],
        "y": [round(lag + shift, 2) for _, lag in points],
        "hovertemplate": "lag %{y:.0f} at sample %{x}<extra></extra>",
    }
