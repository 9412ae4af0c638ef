"""The candidates for a path: classical models of a series and of its logarithm, and a Gaussian network.

A series here is oldest first, with NaN at gaps. Each function writes paths from some column of the trials on,
and returns the next free one.
"""

import math
from typing import NamedTuple

import numpy as np

from garbf.arrays import Floats, zeros
from garbf.compiled import inlined, routine
from garbf.compiled.vectors import LANES, exp, load, minimum, store
from garbf.history import OVERREAD, Recent
from garbf.kinds.auto import autoregression, contest, local
from garbf.kinds.auto.neighbours import Flags
from garbf.kinds.auto.patterns import LONGEST_SEASON
from garbf.kinds.auto.smoothing import SETTINGS, smooth
from garbf.kinds.auto.trials import Trials

_SEASON_RATES = (0.1, 0.4)
MOST = 2 * (3 * SETTINGS + 4 * LANES + 4) + LANES
_AUDITION = 4  # origins


class Workspace(NamedTuple):
    logs: Floats
    profile: Floats
    autoregression: autoregression.Workspace
    line: Floats
    """The values, newest first, with room before them for a network's forecasts."""
    real: Flags


def workspace(length: int, steps: int) -> Workspace:
    profile, room = zeros(SETTINGS * min(length, LONGEST_SEASON)), 2 * length + steps + OVERREAD
    fits = autoregression.workspace(length, steps)
    return Workspace(zeros(length), profile, fits, zeros(room), np.zeros(room, np.bool_))


@routine
def classical(series: Floats, seasons: tuple[int, int], work: Workspace, trials: Trials, column: int) -> int:
    (season, multiple), fits = seasons, work.autoregression
    for rate in (0.0, *_SEASON_RATES):
        if season or not rate:
            column = smooth(series, (multiple or season) if rate else 1, rate, work.profile, trials, column)
    autoregression.choose_newest(fits.orders, len(series))
    for gap in (1, min(season, 1), season, multiple):
        if gap:
            column = autoregression.autoregress(series, gap, fits, trials, column)
        autoregression.choose_seasonal(fits.orders, season, multiple or 7 * season, len(series))
    for gap in (1, multiple or season):
        if gap:
            column = _repeat(fits.values, gap, trials, column)
    return column


@inlined
def _repeat(values: Floats, gap: int, trials: Trials, column: int) -> int:
    """The last `gap` values over and over, without and with the mean change so far. `values` has no NaN."""
    for origin, seen in enumerate(trials.origins):
        cycles = (seen - 1) // gap
        drift = (values[seen - 1] - values[seen - 1 - cycles * gap]) / max(cycles, 1)
        paths = trials.paths[trials.starts[origin] : trials.starts[origin + 1]]
        for step in range(len(paths)):
            if step < gap:
                plain = drifting = values[max(seen + step - gap, 0)]
            else:
                plain, drifting = paths[step - gap, column], paths[step - gap, column + 1]
            paths[step, column], paths[step, column + 1] = plain, drifting + drift
    return column + 2


@inlined
def logarithmic(
    series: Floats, seasons: tuple[int, int], work: Workspace, trials: Trials, column: int
) -> int:
    """The classical candidates again, for growth and seasons that multiply, if the series is positive."""
    logs, low, high = work.logs[: len(series)], math.inf, -math.inf
    for time, value in enumerate(series):
        if value <= 0:
            return column
        logs[time] = math.log(value)
        if not math.isnan(value):
            low, high = min(low, logs[time]), max(high, logs[time])
    end = classical(logs, seasons, work, trials, column)
    ceiling = high + min(high - low + 1, 30.0)  # growth may go on for as long again, but not for ever
    for row in range(len(trials.paths)):
        for at in range(column, end, LANES):
            store(trials.paths[row], at, exp(minimum(load(trials.paths[row], at), ceiling)))
    return end


@inlined
def iterated(
    series: Floats,
    recent: Recent,
    bound: float,
    member: tuple[local.Network, local.Workspace],
    work: Workspace,
    trials: Trials,
    column: int,
) -> int:
    """A network that is fed its own forecasts. It is dear, so it is dropped if it starts badly."""
    present = len(trials.origins) - 1
    for turn in range(present + 1):
        if turn == _AUDITION and contest.is_outclassed(series, trials, present - turn, column):
            return column
        origin = present - 1 - turn if turn < present else present
        paths, seen = trials.paths[trials.starts[origin] : trials.starts[origin + 1]], trials.origins[origin]
        steps, unseen = len(paths), len(series) - seen
        values, known = work.line[steps:], work.real[steps:]
        for lag in range(seen):
            values[lag], known[lag] = recent.values[unseen + lag], recent.known[unseen + lag]
        for step in range(steps):
            head = steps - step
            guess = local.forecast(*member, work.line[head:], work.real[head : steps + seen], 1, bound)
            paths[step, column], work.line[head - 1], work.real[head - 1] = guess, guess, False
    return column + 1
