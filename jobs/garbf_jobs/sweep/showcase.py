"""The few trials and series that the report draws."""

from typing import NamedTuple

import numpy as np

from garbf.arrays import Integers
from garbf_jobs.sweep.board import Board, slots_of
from garbf_jobs.sweep.ranking import Ranking, as_loss, case_scores, mean
from garbf_jobs.sweep.trials import Trial

_LEADERS, _SERIES = 3, 12


class Showcase(NamedTuple):
    trials: list[Trial]
    series: Integers
    """From the winner's best to its worst, evenly spread."""


def choose(board: Board, ranking: Ranking) -> Showcase:
    """The leaders, the baselines, and the best trial of each kind that reports facts."""
    if ranking.winner is None:
        return Showcase([], np.zeros(0, np.int64))
    leaders = [trial for trial in ranking.complete if trial.number >= 0][:_LEADERS]
    telling = {trial.spec.kind: trial for trial in reversed(ranking.complete) if trial.has_facts}
    shown = {trial.slot for trial in (*leaders, *telling.values(), *board.plan.baselines)}
    trials = [trial for trial in ranking.complete if trial.slot in shown]

    scores = mean(case_scores(board, slots_of(trials))[trials.index(ranking.winner)], axis=0)
    usable = ~np.isnan(scores)
    if not usable.any():
        usable = board["n_scored"][ranking.winner.slot].any(axis=0)
    series = np.argsort(as_loss(board, scores), kind="stable")
    series = series[usable[series]]
    return Showcase(
        trials, series[np.linspace(0, len(series) - 1, min(len(series), _SERIES)).round().astype(int)]
    )
