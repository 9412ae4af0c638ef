"""The ranking table: the leaders, the best of each kind and the baselines, each with its skill drawn."""

from typing import NamedTuple

import numpy as np

from garbf_jobs.report.run import Run, Trial

_LEADERS, _KINDS, _BASELINES = 10, 12, 12


class Bar(NamedTuple):
    """A skill and its interval, in percent of the cell's width."""

    low: float
    skill: float
    high: float
    off_scale: bool


class Row(NamedTuple):
    trial: Trial
    bar: Bar | None
    after_gap: bool


class Standings(NamedTuple):
    rows: list[Row]
    zero: float
    """Where the baseline stands in the cell."""
    left_out: int
    has_intervals: bool


def standings(run: Run) -> Standings:
    finished, (kinds, _) = np.flatnonzero(run.having("ok")), run.codes("model")
    firsts = np.sort(np.unique(kinds[finished], return_index=True)[1])
    baselines = finished[run.column("baseline")[finished]]
    places = np.unique(np.r_[finished[:_LEADERS], finished[firsts[:_KINDS]], baselines[:_BASELINES]])
    trials = run.at(places)

    # Skill is at most 1, but has no floor: one poor trial must not squeeze the others together.
    marks = [mark for trial in trials for mark in _marks(trial)]
    left, right = max(min([0.0, *marks]), -1.0), max([0.01, *marks])

    def across(skill: float) -> float:
        return round(100 * (max(skill, left) - left) / (right - left), 1)

    def bar(trial: Trial) -> Bar | None:
        if not (own := _marks(trial)):
            return None
        return Bar(across(min(own)), across(own[0]), across(max(own)), own[0] < left)

    gaps = np.diff(np.searchsorted(finished, places), prepend=-1) > 1
    rows = [Row(trial, bar(trial), bool(gap)) for trial, gap in zip(trials, gaps, strict=True)]
    has_intervals = any(trial.skill_low is not None for trial in trials)
    return Standings(rows, across(0), len(finished) - len(rows), has_intervals)


def _marks(trial: Trial) -> list[float]:
    return [mark for mark in (trial.skill, trial.skill_low, trial.skill_high) if mark is not None]
