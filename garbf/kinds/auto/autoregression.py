"""Paths by autoregressions of the change over some gap.

Four models, each on a longer head of one list of lags, share a factorisation and the lanes of a vector.
"""

import math
from typing import NamedTuple

from garbf.arrays import Floats, Integers, counters, zeros
from garbf.compiled import inlined, routine
from garbf.compiled.vectors import LANES, load, maximum, minimum, peek, splat, store
from garbf.kinds.auto.trials import Trials

MOST_LAGS = 31
FORGETTING = 0.999
RIDGE = 20.0  # in mean squared errors
_LEAST_NOISE = 1e-10  # of the changes' mean square


class Orders(NamedTuple):
    lags: Integers
    sizes: Integers
    """How many of the lags each model uses."""


class Workspace(NamedTuple):
    orders: Orders
    values: Floats
    changes: Floats
    row: Floats
    moments: Floats
    factor: Floats
    weights: Floats
    """[lag, model]"""
    future: Floats
    """[time, model]: the changes, and then their forecasts."""


def workspace(length: int, steps: int) -> Workspace:
    side = MOST_LAGS + 1
    system = zeros(side), zeros(side, side), zeros(side, side), zeros(side, LANES)
    orders = Orders(counters(side), counters(LANES))
    return Workspace(orders, zeros(length), zeros(length), *system, zeros(2 * length + steps + side, LANES))


@inlined
def choose_newest(orders: Orders, length: int) -> None:
    for at in range(MOST_LAGS):
        orders.lags[at] = at + 1
    for model, size in enumerate((2, 4, 12, MOST_LAGS)):
        orders.sizes[model] = min(size, length // 4)


@inlined
def choose_seasonal(orders: Orders, season: int, week: int, length: int) -> None:
    """The newest lags, then those around one season ago, two seasons and a week ago, and the rest."""
    size, rest = 0, (3 * season, 4 * season, 5 * season, 6 * season, 7 * season, 2 * week)
    for at, middle in enumerate((2, season, 2 * season, week, *rest)):
        for lag in range(middle - 1, middle + 2):
            fresh = 0 < lag <= max(length // 3, 3)
            for other in orders.lags[:size]:
                fresh &= other != lag
            orders.lags[size] = lag
            size += fresh
        orders.sizes[at if at < 2 else 2 + (at > 3)] = size


@routine
def autoregress(series: Floats, gap: int, work: Workspace, trials: Trials, column: int) -> int:
    """Write paths from `column` on, and return the next free one. `series` is oldest first, NaN at gaps."""
    values, changes, largest = work.values, work.changes, 0.0
    for time in range(len(series)):
        values[time] = (
            values[time - (gap if time >= gap else 1)] if math.isnan(series[time]) else series[time]
        )
        changes[time] = values[time] - values[time - gap] if time >= gap else 0.0
        largest = max(largest, abs(changes[time]))
    size, gain = work.orders.sizes[-1], 1 / largest if largest > 0 else 0.0
    work.moments[: size + 1] = 0.0
    start, weight, seen, unexplained = gap + 1, 1.0, 1e-300, 1.0
    for origin, end in enumerate(trials.origins):
        for time in range(start, end):
            weight *= 1 / FORGETTING
            if not math.isnan(series[time]):
                _learn(work, time, gain, weight)
                seen += weight
        start = max(start, end)
        energy = work.moments[size, size] + 1e-300
        left = _solve(work, RIDGE * unexplained * weight * energy / seen)
        unexplained = max(left / energy, _LEAST_NOISE)
        paths = trials.paths[trials.starts[origin] : trials.starts[origin + 1]]
        _extend(work, gap, end, 2 * largest, paths, column)
    return column + LANES


@inlined
def _learn(work: Workspace, time: int, gain: float, weight: float) -> None:
    size, row = work.orders.sizes[-1], work.row
    for at in range(size):
        back = time - work.orders.lags[at]
        store(row, at, gain * peek(work.changes, max(back, 0)))
    row[size] = gain * work.changes[time]
    for at in range(size + 1):
        share, line = weight * peek(row, at), work.moments[at]
        for start in range(at & -LANES, size + 1, LANES):
            store(line, start, load(line, start) + share * load(row, start))


@inlined
def _solve(work: Workspace, ridge: float) -> float:
    """Set the weights by Gaussian elimination, and return the error that the largest model leaves."""
    size, factor = work.orders.sizes[-1], work.factor
    for at in range(size + 1):
        for start in range(at & -LANES, size + 1, LANES):
            store(factor[at], start, load(work.moments[at], start))
    for at in range(size):
        pivot = factor[at]
        inverse = work.row[at] = 1 / (max(pivot[at], 0.0) + ridge)
        for later in range(at + 1, size + 1):
            share, line = peek(pivot, later) * inverse, factor[later]
            for start in range(later & -LANES, size + 1, LANES):
                store(line, start, load(line, start) - share * load(pivot, start))
    for at in range(size - 1, -1, -1):
        rest = splat(factor[at, size])
        for later in range(size - 1, at, -1):
            rest -= peek(factor[at], later) * load(work.weights, later * LANES)
        store(work.weights[at], 0, rest * work.row[at])
        for model in range(LANES):
            work.weights[at, model] *= at < work.orders.sizes[model]
    return float(factor[size, size])


@inlined
def _extend(work: Workspace, gap: int, end: int, bound: float, paths: Floats, column: int) -> None:
    """Changes are held within `bound`, so that an unstable fit cannot run away."""
    lags, future = work.orders.lags[: work.orders.sizes[-1]], work.future
    now = 0
    for lag in lags:
        now = max(now, lag)
    for lag in range(1, now + 1):
        store(future, (now - lag) * LANES, splat(peek(work.changes, max(end - lag, 0))))
    for step in range(len(paths)):
        change = splat(0.0)
        for at in range(len(lags) - 1, -1, -1):
            change += load(work.weights, at * LANES) * load(future, (now + step - lags[at]) * LANES)
        change = minimum(maximum(change, -bound), bound)
        store(future, (now + step) * LANES, change)
        before = (
            load(paths[step - gap], column) if step >= gap else splat(work.values[max(end + step - gap, 0)])
        )
        store(paths[step], column, before + change)
