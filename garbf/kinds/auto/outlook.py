"""Paths of many steps, from a contest on the stream's own history.

What is best one step ahead is seldom best fifty steps ahead. So each candidate forecasts the same number of
steps from recent origins, and is weighted, step by step, by how close it came.
"""

import itertools
import math

import numpy as np

from garbf.arrays import Floats, Integers, zeros
from garbf.compiled import Kernel
from garbf.history import OVERREAD, Recent
from garbf.kinds.auto import extrapolation
from garbf.kinds.auto.local import Network, Workspace
from garbf.kinds.auto.patterns import Survey, find_seasons
from garbf.kinds.auto.ridge import blank_ridge_fit, ridge


@Kernel
def _seasons(recent: Recent, bound: float, survey: Survey) -> tuple[int, int]:
    return find_seasons(recent, bound, survey)


def outlook(
    recent: Recent, bound: float, network: Network, work: Workspace, survey: Survey, steps: int
) -> tuple[Floats, Floats]:
    """The next `steps` values, and the mean absolute error to expect of each."""
    series = _cleaned(recent, bound)
    seasons = _seasons(recent, bound, survey)
    stride = max(1, min(steps, len(series) // 4) * 7.0 // 16)
    origins = np.arange(len(series), max(len(series) // 3, 1) - 1, -int(stride))[16::-1].copy()
    paths = [_classical(series, *seasons, origins, steps)]
    if np.nanmin(series) > 0:
        logs = np.log(series)
        paths.append(np.exp(np.minimum(_classical(logs, *seasons, origins, steps), np.nanmax(logs) + 30)))
    paths.append(_iterated(recent, bound, network, work, origins, steps))
    return _contest(np.concatenate(paths), series, origins)


def _cleaned(recent: Recent, bound: float) -> Floats:
    values = recent.values[::-1]
    usable = recent.known[::-1].copy()
    jumps = np.abs(np.diff(values)) > bound
    usable[1:-1] &= ~(jumps[:-1] & jumps[1:])
    usable[0] = True
    return np.where(usable, values, math.nan)


def _classical(series: Floats, season: int, multiple: int, origins: Integers, steps: int) -> Floats:
    periods = {1, multiple or season or 1}
    settings = np.array(
        [
            (period, level, shape, trend)
            for period in sorted(periods)
            for level, shape, trend in itertools.product(
                (0.02, 0.15, 0.5, 0.95), (0.1, 0.4) if period > 1 else (0.0,), (0.0, 0.15)
            )
        ]
    )
    week = multiple or 7 * season
    designs = list(
        itertools.product(
            {1, season or 1, multiple or season or 1},
            {_lags(3, season, 1, 0, 0), _lags(3, season, 2, week, 1), _lags(2, season, 7, week, 2)},
        )
    )
    out = np.empty((len(settings) + len(designs), len(origins), steps))
    extrapolation.smooth(series, settings, origins, np.empty(max(periods)), out)
    work = np.empty((4, max(len(series), steps, 64)))
    for (gap, lags), paths in zip(designs, out[len(settings) :], strict=True):
        plan, fit = ridge(len(lags), 0.999, 10.0), blank_ridge_fit(1, len(lags))
        extrapolation.autoregress(series, gap, np.array(lags), plan, fit, origins, work, paths)
    return out


def _lags(newest: int, season: int, seasons: int, week: int, weeks: int) -> tuple[int, ...]:
    middles = [season * k for k in range(1, seasons + 1)] + [week * k for k in range(1, weeks + 1)]
    return tuple(sorted({*range(1, newest + 1), *(m + side for m in middles if m for side in (-1, 0, 1))}))


def _iterated(
    recent: Recent, bound: float, network: Network, work: Workspace, origins: Integers, steps: int
) -> Floats:
    out, room = np.empty((1, len(origins), steps)), len(recent.values) + steps + OVERREAD
    copies = zeros(room), np.zeros(room, np.bool_)
    extrapolation.iterate(network, work, recent.values, recent.known, bound, origins, copies, out[0])
    return out


def _contest(paths: Floats, series: Floats, origins: Integers) -> tuple[Floats, Floats]:
    """paths[candidate, origin, step]"""
    steps = paths.shape[2]
    truth = np.concatenate([series, np.full(steps, math.nan)])[origins[:-1, None] + np.arange(steps)]
    scored = ~np.isnan(truth)
    misses = np.where(scored, paths[:, :-1] - truth, 0.0)
    recency = 0.93 ** np.arange(len(truth))[::-1]
    losses = np.cumsum(recency @ np.abs(misses), axis=1)[:, np.minimum(4 + 2 * np.arange(steps), steps - 1)]
    losses = np.where(np.isfinite(losses), losses, math.inf) + 1e-300
    weights = (losses.min(axis=0) / losses) ** 5
    weights /= weights.sum(axis=0)
    path = _middle(paths[:, -1], weights)
    errors = np.abs((np.nan_to_num(misses) * weights[:, None]).sum(axis=0)).sum(axis=0)
    return path, _widening(errors, scored.sum(axis=0))


def _middle(values: Floats, weights: Floats) -> Floats:
    """Each column's weighted mean, without the outer 30% of the weight on either side."""
    order = values.argsort(axis=0)
    edges = np.take_along_axis(weights, order, 0).cumsum(axis=0).clip(0.3, 1 - 0.3)
    shares = np.diff(edges, axis=0, prepend=0.3) / (1 - 2 * 0.3)
    middle: Floats = np.sum(shares * np.take_along_axis(values, order, 0), axis=0, where=shares > 0)
    return middle


def _widening(sums: Floats, counts: Integers) -> Floats:
    """Mean errors by step, pooled over nearby steps and never falling. Untested ones grow as √step."""
    steps = np.arange(len(sums))
    tested = max(int(np.sum(counts >= min(3, counts[0]))), 1)
    low, high = (2 * steps[:tested]) // 3, np.minimum(steps[:tested] * 4 // 3 + 1, tested)
    total, number = np.cumsum(np.append(0, sums)), np.cumsum(np.append(0, counts))
    means = np.maximum.accumulate((total[high] - total[low]) / np.maximum(number[high] - number[low], 1))
    return np.append(means, means[-1] * np.sqrt((steps[tested:] + 1) / tested))
