"""Figures with a dot for each trial: its score against its parameters, and against its cost."""

import json
import math
from collections.abc import Iterator
from itertools import cycle
from typing import Any

import numpy as np
from numpy.typing import NDArray

from garbf.arrays import Floats, Integers
from garbf_jobs.report import plots
from garbf_jobs.report.plots import Figure, Section, Trace
from garbf_jobs.report.run import Run

_PANELS, _KINDS = 12, 12
_STUDIED = 20_000  # trials whose parameters are read
_DOTS_IN_A_PANEL, _DOTS_OF_COST = 400, 1500
_LEVELS = 24  # a parameter with more values is cut into so many ranges


def parameters(run: Run) -> Section:
    stopped = run.having("stopped")
    scores = run.column("selection")
    if stopped.any():
        scores = np.where(stopped, _scores_so_far(run), scores)
    scored = np.flatnonzero(np.isfinite(scores) & (run.numbers >= 0))
    studied = scored[plots.leaders_and_spread(len(scored), _STUDIED)]
    varied = [each for kind, places in _by_kind(run, studied) for each in _varied(run, kind, places)]
    caption = (
        f"Each dot is a finished trial, scored {_where(run)}. The line joins the best at each value, or in "
        "each range of values, and the star is the best of its kind."
    )
    if stopped.any():
        caption += (
            " Grey rings are trials that halving stopped, scored on the fewer targets that they reached."
        )
    if any(len(places) > _DOTS_IN_A_PANEL for _, _, places, _ in varied):
        basis = "all trials" if len(studied) == len(scored) else f"{len(studied):,} of {len(scored):,} trials"
        caption += f" Dots are the leaders and an even sample of the rest; the line draws on {basis}."
    if len(varied) > _PANELS:
        caption += f" These are the first {_PANELS} of {len(varied)} parameters that vary."
    figures = [_panel(run, scores, stopped, *each) for each in varied[:_PANELS]]
    return Section("Accuracy against parameters", caption, figures, small=True)


def cost(run: Run) -> Section:
    scores, costs = run.column("selection"), run.column("us_per_step")
    scored = np.flatnonzero(np.isfinite(scores) & (costs > 0))
    caption = (
        f"Each dot is a finished trial, scored {_where(run)}. "
        "The line joins those that no other beats on both counts."
    )
    if run.winner is None or not len(scored):
        return Section("", "", [])
    # The ranking runs from the best score down, so a trial is on the front if none above it is cheaper.
    front = scored[costs[scored] == np.minimum.accumulate(costs[scored])][::-1]
    front = front[plots.spread(len(front), _DOTS_OF_COST // 4)]
    baselines = run.column("baseline")
    sample = scored[plots.leaders_and_spread(len(scored), _DOTS_OF_COST)]
    drawn = np.unique(np.r_[sample, front, scored[baselines[scored]]])
    if len(drawn) < len(scored):
        caption += f" Beside them, the leaders and an even sample stand for all {len(scored):,}."

    def dots(name: str, places: Integers, **marker: Any) -> Trace:
        hover = {"hovertemplate": "%{text}<br>%{y:.4g} at %{x:.3g} µs<extra></extra>"}
        return _dots(run, costs[places], scores[places], places, marker) | hover | {"name": name}

    size = 10 if len(drawn) < 100 else 5
    kinds = list(_by_kind(run, drawn[~baselines[drawn]]))
    if len(kinds) > _KINDS:
        kinds[_KINDS:] = [("others", np.concatenate([places for _, places in kinds[_KINDS:]]))]
    styles = zip(kinds, cycle(plots.COLOURS), np.repeat(["circle", "square"], len(plots.COLOURS)).tolist())
    traces = [
        _guide(costs[front], scores[front], shape="hv"),
        *(
            dots(plots.literal(kind, 40), places, color=colour, symbol=symbol, size=size, opacity=0.75)
            for (kind, places), colour, symbol in styles
        ),
        dots("baselines", drawn[baselines[drawn]], color=plots.GREY, symbol="diamond", size=11),
    ]
    if len(best := drawn[run.numbers[drawn] == run.winner.trial]):
        traces.append(dots("winner", best, color=plots.INK, symbol="circle-open", size=18, line={"width": 2}))
    x, y = plots.axis("µs a sample", costs[drawn]), plots.score_axis(run, scores[drawn])
    return Section("Accuracy against cost", caption, [plots.figure("", traces, x, y, showlegend=True)])


def _where(run: Run) -> str:
    return "before the holdout" if run.settings.holdout else "on all targets"


def _scores_so_far(run: Run) -> Floats:
    """Each trial's mean on the targets that it reached, which the ranking leaves out."""
    sums, counts = np.zeros((2, run.listed))
    for results in run.scan("metrics", ["trial", "selection"]):
        known = results.drop_null()
        numbers = known["trial"].to_numpy()
        sums += np.bincount(numbers, known["selection"].to_numpy(), run.listed)
        counts += np.bincount(numbers, minlength=run.listed)
    with np.errstate(invalid="ignore"):
        means: Floats = (sums / counts)[run.numbers.clip(0)]
    return means


def _by_kind(run: Run, places: Integers) -> Iterator[tuple[str, Integers]]:
    """The kind with the best trial comes first."""
    codes, kinds = run.codes("model")
    codes = codes[places]
    for code in dict.fromkeys(codes.tolist()):
        yield kinds[code], places[codes == code]


def _varied(run: Run, kind: str, places: Integers) -> Iterator[tuple[str, str, Integers, list[Any]]]:
    """Each parameter that differs among these trials, with its values."""
    settings = json.loads(f"[{','.join(run.ranking['params'].take(places).to_pylist())}]")
    for name in dict.fromkeys(name for setting in settings for name in setting):
        values = [setting.get(name) for setting in settings]
        if values.count(values[0]) < len(values):
            yield kind, name, places, values


def _panel(
    run: Run,
    scores: Floats,
    stopped: NDArray[np.bool_],
    kind: str,
    name: str,
    places: Integers,
    values: list[Any],
) -> Figure:
    numeric = all(type(value) in (int, float) and math.isfinite(value) for value in values)
    x, levels, axis = _on_a_scale(name, values) if numeric else _as_categories(name, values)
    y, finished = scores[places], int((~stopped[places]).sum())
    best = np.unique(levels[:finished], return_index=True)[1]  # trials come best first, and stopped ones last
    drawn = np.union1d(plots.leaders_and_spread(len(places), _DOTS_IN_A_PANEL), best)

    def dots(at: Integers, **marker: Any) -> Trace:
        hover = {"hovertemplate": "%{text}<br>%{y:.4g}<extra></extra>"}
        return _dots(run, x[at], y[at], places[at], marker) | hover

    size = {"size": 8} if finished < 50 else {"size": 5, "opacity": 0.4}
    traces = [
        dots(drawn[drawn >= finished], color=plots.GREY, symbol="circle-open", size=6),
        dots(drawn[drawn < finished], color=plots.COLOURS[0], **size),
        _guide(x[best], y[best], dash="solid" if numeric else "dot"),
        dots(np.arange(min(finished, 1)), color=plots.COLOURS[1], symbol="star", size=15, line={"width": 1}),
    ]
    return plots.figure(f"{kind}: {name}", traces, axis, plots.score_axis(run, y), showlegend=False)


def _on_a_scale(name: str, values: list[Any]) -> tuple[Floats, Integers, dict[str, Any]]:
    """Each trial's place along the axis, its level, and the axis."""
    x = np.array(values, np.float64)
    axis = plots.axis(name, x)
    distinct, levels = np.unique(x, return_inverse=True)
    if len(distinct) <= 6 and (axis["type"] == "log" or np.diff(distinct).min() > np.ptp(distinct) / 12):
        axis |= {"tickvals": distinct, "ticktext": [f"{value:.4g}" for value in distinct]}
    if len(distinct) > _LEVELS:
        ranges = min(_LEVELS, len(x) // 4)
        levels = levels * ranges // len(distinct)
    return x, levels, axis


def _as_categories(name: str, values: list[Any]) -> tuple[Floats, Integers, dict[str, Any]]:
    """The value with the best trial comes first, and the poorest ones may share the last place."""
    seen: dict[str, int] = {}
    texts = (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False) for value in values)
    levels = np.minimum([seen.setdefault(text, len(seen)) for text in texts], _LEVELS)
    labels = [plots.literal(text, 18) for text in list(seen)[:_LEVELS]] + ["others"] * (len(seen) > _LEVELS)
    ticks = {"tickvals": list(range(len(labels))), "ticktext": labels, "range": [-0.5, len(labels) - 0.5]}
    return levels.astype(np.float64), levels, plots.axis(name) | ticks


def _dots(run: Run, x: Floats, y: Floats, places: Integers, marker: dict[str, Any]) -> Trace:
    labels = run.ranking["label"].take(places).to_pylist()
    names = [plots.name_of(*each) for each in zip(run.numbers[places].tolist(), labels, strict=True)]
    return {"x": x, "y": y, "text": names, "mode": "markers", "marker": marker}


def _guide(x: Floats, y: Floats, **line: str) -> Trace:
    style = {"color": plots.INK, "width": 1.2, **line}
    return {"x": x, "y": y, "mode": "lines", "line": style, "hoverinfo": "skip", "showlegend": False}
