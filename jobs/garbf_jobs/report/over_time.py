"""Forecasts and errors along the winner's best and worst series."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from garbf_jobs.report import plots
from garbf_jobs.report.plots import Section, Trace
from garbf_jobs.report.run import Run, Trial, floats
from garbf_jobs.report.words import clipped

_ACTUAL = {
    "name": "actual",
    "mode": "lines+markers",
    "marker": {"color": plots.INK, "size": 3},
    "line": {"color": plots.GREY, "width": 0.7},
}


class Panel(NamedTuple):
    title: str
    rows: dict[Trial, pa.Table]
    """For each shown trial that has any, in order of time."""


def panels(run: Run, table: str, columns: list[str], horizons: list[int]) -> Iterator[Panel]:
    """One for each of the best and worst series at each horizon. The first column is the time."""
    if not (run.shown and run.extremes and run.has(table)):
        return
    numbers = [trial.trial for trial in run.shown]
    keys: dict[str, list[Any]] = {"trial": numbers, "series": list(run.extremes), "horizon": horizons}
    found = run.rows(table, [*keys, *columns], **keys).sort_by(columns[0])
    trials = found["trial"].to_numpy()
    for horizon in horizons:
        for name, role in run.extremes.items():
            here = pc.equal(found["series"], name).to_numpy() & (found["horizon"].to_numpy() == horizon)
            rows = {trial: found.filter(here & (trials == trial.trial)) for trial in run.shown}
            if here.any():
                title = f"{role}: {clipped(name, 44)}, {horizon:,} ahead"
                yield Panel(title, {trial: own for trial, own in rows.items() if len(own)})


def forecasts(run: Run) -> Section:
    coverage, lines, figures = run.settings.coverage, plots.lines(run), []
    columns = ["index", "actual", "forecast", *(["lower", "upper"] if coverage else [])]
    for title, rows in panels(run, "excerpts", columns, _first_and_last(run)):
        first = next(iter(rows.values()))
        traces = _band(first, coverage) if coverage else []
        traces.append(_ACTUAL | _along(first, "actual"))
        for trial, own in rows.items():
            line = lines[trial]["line"] | {"width": 1.3}
            visible = own is first or "legendonly"
            traces.append(lines[trial] | _along(own, "forecast") | {"line": line, "visible": visible})
        values = np.r_[floats(first, "actual"), floats(first, "forecast")]
        x, y = plots.axis("sample"), plots.axis("value", values, may_be_log=False) | {"hoverformat": ""}
        figures.append(plots.figure(title, traces, x, y, hovermode="x unified"))
    caption = "The winner's last forecasts. Click a name to add that trial; drag to zoom."
    return Section("Forecast against actual", caption, figures)


def errors(run: Run) -> Section:
    metric, holdout, lines, figures = run.settings.metric, run.settings.holdout, plots.lines(run), []
    columns = ["start", "stop", *{metric, "rmse"}]
    for title, rows in panels(run, "curves", columns, _first_and_last(run)):
        first = next(iter(rows.values()))
        # A ratio is undefined in a span that is flat or short, and there RMSE stands in.
        column = metric if first[metric].null_count <= first["rmse"].null_count + len(first) // 5 else "rmse"
        traces = [
            lines[trial]
            | {"x": (floats(own, "start") + floats(own, "stop") - 1) / 2, "y": floats(own, column)}
            for trial, own in rows.items()
        ]
        scores = np.concatenate([trace["y"] for trace in traces])
        y = plots.score_axis(run, scores) if column == metric else plots.axis("RMSE", scores)
        start, stop = floats(first, "start")[0], floats(first, "stop")[-1]
        shapes = [_shade(stop - holdout * (stop - start), stop)] if holdout else []
        figures.append(
            plots.figure(title, traces, plots.axis("sample"), y, hovermode="x unified", shapes=shapes)
        )
    caption = "Each of up to 50 equal spans is scored by itself, while the models go on learning."
    return Section("Error over time", caption + " The holdout is shaded." * bool(holdout), figures)


def _first_and_last(run: Run) -> list[int]:
    return sorted({run.settings.horizons[0], run.settings.horizons[-1]})


def _along(rows: pa.Table, column: str) -> Trace:
    return {"x": floats(rows, "index").astype(np.int64), "y": floats(rows, column)}


def _band(rows: pa.Table, coverage: float) -> list[Trace]:
    edge = {"mode": "lines", "line": {"width": 0}, "hoverinfo": "skip", "legendgroup": "band"}
    fill = {
        "fill": "tonexty",
        "fillcolor": "rgba(0, 114, 178, 0.18)",
        "name": f"{100 * coverage:.4g}% interval",
    }
    return [edge | _along(rows, "lower") | {"showlegend": False}, edge | _along(rows, "upper") | fill]


def _shade(start: float, stop: float) -> dict[str, object]:
    place = {"x0": start, "x1": stop, "yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
    return place | {"type": "rect", "fillcolor": "rgba(135, 147, 160, 0.14)", "line": {"width": 0}}
