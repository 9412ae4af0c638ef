"""What the figures share. A plot is a dict in plotly's schema, and `page.js` gives it its look."""

from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from garbf.arrays import Floats, Integers
from garbf_jobs.report.run import Run, Trial
from garbf_jobs.report.words import clipped

Trace = dict[str, Any]

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#6a3d9a")
INK, GREY = "#1f2933", "#8793a0"

# Plotly takes tags for markup, %{…} for a field and $…$ for TeX. It shows an entity as its character.
_ENTITIES = {ord(mark): f"&#{ord(mark)};" for mark in "&<>%$"}
_LOG_SPAN = 20  # values that span this factor get a logarithmic axis
_ROUNDING = 1e-13


class Figure(NamedTuple):
    title: str
    plot: dict[str, Any]


class Section(NamedTuple):
    title: str
    caption: str
    figures: list[Figure]
    small: bool = False
    """Whether three of its figures fit in a row."""


def figure(title: str, traces: list[Trace], x: dict[str, Any], y: dict[str, Any], **layout: Any) -> Figure:
    return Figure(title, {"data": traces, "layout": {"xaxis": x, "yaxis": y, **layout}})


def literal(text: str, length: int = 100) -> str:
    """Users' text, such that plotly shows it as it is."""
    return clipped(text, length).translate(_ENTITIES)


def name_of(number: int, label: str, length: int = 100) -> str:
    return literal(f"#{number} {label}" if number >= 0 else f"{label} (baseline)", length)


def axis(title: str, values: ArrayLike = (), may_be_log: bool = True) -> dict[str, Any]:
    """Logarithmic if the `values` are positive and far apart."""
    made: dict[str, Any] = {"title": {"text": literal(title, 40)}, "type": "linear"}
    known = np.asarray(values)[np.isfinite(values)]
    if not known.size:
        return made
    low, high = float(known.min()), float(known.max())
    if may_be_log and 0 < low <= high / _LOG_SPAN:
        made["type"] = "log"
        if low > high / 3000:
            made["tickvals"] = np.outer(10 ** (np.floor(np.log10(low)) + np.arange(5)), [1, 2, 5]).ravel()
    elif high - low < _ROUNDING * abs(high):  # plotly would zoom in until it could place no ticks
        made["autorangeoptions"] = {"include": [0.9 * high, 1.1 * high]}
    return made


def score_axis(run: Run, scores: Floats, title: str = "") -> dict[str, Any]:
    """Decibels are logarithms already."""
    return axis(title or run.metric, scores, may_be_log=not run.summary.higher_is_better)


def lines(run: Run) -> dict[Trial, Trace]:
    """How each shown trial is drawn, which is the same in every figure."""
    colours, dashes = cycle(COLOURS), cycle(("dot", "dash", "dashdot"))
    return {
        trial: {
            "name": name_of(trial.trial, trial.label, 52),
            "mode": "lines",
            "zorder": int(trial == run.winner),
            "line": {"color": GREY, "dash": next(dashes), "width": 1.5}
            if trial.baseline and trial != run.winner
            else {"color": next(colours), "width": 2.2 if trial == run.winner else 1.5},
        }
        for trial in run.shown
    }


def spread(count: int, most: int) -> Integers:
    """Up to `most` places, evenly from the first of `count` to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)


def leaders_and_spread(count: int, most: int) -> Integers:
    """Up to `most` places in a ranking: a quarter go to its head, and the others evenly to the rest."""
    head = min(count, most // 4)
    return np.concatenate([np.arange(head), head + spread(count - head, most - head)])
