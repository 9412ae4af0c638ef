"""Where the winner's lead comes from: its scores on each series and at each horizon."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from garbf.arrays import Floats, Integers
from garbf_jobs.report import plots
from garbf_jobs.report.plots import Section
from garbf_jobs.report.run import Run, Trial, floats
from garbf_jobs.report.words import counted

_POINTS = 1000


class Duel(NamedTuple):
    """The winner against the best baseline, on the series where both have a score."""

    places: Integers
    winner: Floats
    reference: Floats
    wins: int


def duel(run: Run) -> Duel | None:
    if run.winner is None or run.reference in (None, run.winner) or run.summary.data.series < 2:
        return None
    assert run.reference
    winner, reference = (_mean(_scores(run, trial), axis=1) for trial in (run.winner, run.reference))
    places = np.flatnonzero(~np.isnan(winner) & ~np.isnan(reference))
    winner, reference = winner[places], reference[places]
    return Duel(places, winner, reference, int((run.losses(winner) < run.losses(reference)).sum()))


def by_series(run: Run, duel: Duel | None) -> Section:
    section = Section("Series by series", "", [])
    if duel is None or not (drawn := np.flatnonzero(np.isfinite(duel.winner + duel.reference))).size:
        return section
    assert run.winner and run.reference
    winner, reference = duel.winner[drawn], duel.reference[drawn]
    with np.errstate(all="ignore"):
        lead = winner - reference if run.summary.higher_is_better else reference / winner
    drawn = drawn[np.argsort(lead)[plots.spread(len(drawn), _POINTS)]]
    winner, reference = duel.winner[drawn], duel.reference[drawn]
    names = _results(run, run.winner, ["series"])["series"]
    names = names.take(duel.places[drawn] * len(run.settings.horizons)).to_pylist()

    both = np.concatenate([winner, reference])
    ends = np.array([both.min(), both.max()])
    ahead = run.losses(winner) < run.losses(reference)
    traces = [
        {
            "x": ends,
            "y": ends,
            "mode": "lines",
            "line": {"color": plots.GREY, "width": 1},
            "hoverinfo": "skip",
        },
        {
            "x": reference,
            "y": winner,
            "text": [plots.literal(name) for name in names],
            "mode": "markers",
            "marker": {
                "color": np.where(ahead, plots.COLOURS[0], plots.COLOURS[5]).tolist(),
                "size": 9 if len(names) < 50 else 5,
                "opacity": 0.7,
            },
            "hovertemplate": "%{text}<br>winner %{y:.4g}<br>baseline %{x:.4g}<extra></extra>",
        },
    ]
    x, y = (plots.score_axis(run, both, f"{whose} {run.metric}") for whose in ("baseline's", "winner's"))
    side = "above" if run.summary.higher_is_better else "below"
    caption = f"Each dot is a series{_where(run)}. The winner beats the best baseline {side} the line."
    if len(duel.places) > _POINTS:
        caption += f" Of {counted(len(duel.places), 'series')}, {len(names):,} are drawn, from best to worst."
    return Section(section.title, caption, [plots.figure("", traces, x, y, showlegend=False)])


def by_horizon(run: Run) -> Section:
    horizons, figures = run.settings.horizons, []
    if len(horizons) > 1 and run.shown:
        lines = plots.lines(run)
        means = [_mean(_scores(run, trial), axis=0) for trial in lines]
        traces = [
            line | {"x": horizons, "y": mean, "mode": "lines+markers"}
            for line, mean in zip(lines.values(), means, strict=True)
        ]
        x = plots.axis("samples ahead") | ({"tickvals": horizons} if len(horizons) <= 12 else {})
        figures = [plots.figure("", traces, x, plots.score_axis(run, np.array(means)), hovermode="x unified")]
    return Section("Horizon by horizon", f"The mean over series{_where(run)}.", figures)


def _where(run: Run) -> str:
    return ", on the holdout" if run.settings.holdout else ""


def _results(run: Run, trial: Trial, columns: list[str]) -> pa.Table:
    return run.rows("baselines" if trial.baseline else "metrics", columns, trial=[trial.trial])


def _scores(run: Run, trial: Trial) -> Floats:
    """[series, horizon]"""
    results = _results(run, trial, [run.judged, "mae"])
    scores = floats(results, run.judged)
    if run.summary.higher_is_better:  # a perfect forecast's SNR is stored as null
        scores = np.where(floats(results, "mae") == 0, np.inf, scores)
    return scores.reshape(-1, len(run.settings.horizons))


def _mean(scores: Floats, axis: int) -> Floats:
    with np.errstate(all="ignore"):
        means: Floats = np.nansum(scores, axis) / (~np.isnan(scores)).sum(axis)
    return means
