"""Classical models that forecast whole paths, from several origins in one pass over a series.

A series here is oldest first, with NaN at gaps. `origins` rise, and each is the number of samples seen.
"""

import math

from garbf.arrays import Floats, Integers
from garbf.compiled import Kernel, routine
from garbf.kinds.auto import local, ridge
from garbf.kinds.auto.local import Flags, Network, Workspace
from garbf.kinds.auto.ridge import Ridge, RidgeFit

_DAMPING = 0.95


@Kernel
def smooth(series: Floats, settings: Floats, origins: Integers, profile: Floats, out: Floats) -> None:
    """out[model, origin, step] by Holt-Winters smoothing, for each row of `settings`."""
    for model in range(len(settings)):
        season, level_rate, season_rate, trend_rate = settings[model]
        _smooth(series, level_rate, season_rate, trend_rate, origins, profile[: int(season)], out[model])


@routine
def _smooth(
    series: Floats,
    level_rate: float,
    season_rate: float,
    trend_rate: float,
    origins: Integers,
    profile: Floats,
    out: Floats,
) -> None:
    """A trend rate of zero stands for drift: the mean change so far, undamped."""
    season = len(profile)
    level = first = _start(series, profile)
    trend = drift = error = power = carried = 0.0
    origin = phase = 0
    for time in range(len(series)):
        trend *= _DAMPING
        level += drift + trend
        previous, error = error, series[time] - level - profile[phase]
        if math.isnan(error):
            error = 0.0
        level += max(level_rate, 1 / (time + 1)) * error
        trend += level_rate * trend_rate * error
        if time >= season > 1:
            profile[phase] += max(season_rate, season / (time - phase + season)) * (1 - level_rate) * error
        if trend_rate == 0:
            drift = (level - first) / (time + 1 + season)
        power, carried = power + error * error, carried + error * previous
        phase = phase + 1 if phase + 1 < season else 0
        if time + 1 == origins[origin]:
            # Errors that persist from sample to sample are carried into the path, fading.
            persistence = carried / power if carried > 0 else 0.0
            value, slope, rest, ahead = level, trend, error * (1 - level_rate) * (1 - season_rate), phase
            for step in range(out.shape[1]):
                slope, rest = slope * _DAMPING, rest * persistence
                value += slope + drift
                out[origin, step] = value + profile[ahead] + rest
                ahead = ahead + 1 if ahead + 1 < season else 0
            origin += 1


@routine
def _start(series: Floats, profile: Floats) -> float:
    """Set `profile` to the first season less its mean and slope, and return the level at its start."""
    season = len(profile)
    mean = slope = 0.0
    for phase in range(season):
        profile[phase] = profile[phase - 1] if math.isnan(series[phase]) else series[phase]
        mean += profile[phase] / season
        if phase + season < len(series) and not math.isnan(series[phase + season]):
            slope += (series[phase + season] - profile[phase]) / season**2
    for phase in range(season):
        profile[phase] -= mean + slope * (phase - (season - 1) / 2)
    return float(series[0] - profile[0])


@Kernel
def autoregress(
    series: Floats,
    gap: int,
    lags: Integers,
    plan: Ridge,
    fit: RidgeFit,
    origins: Integers,
    work: Floats,
    out: Floats,
) -> None:
    """out[origin, step], by regressing the change over `gap` samples on its own values at `lags`."""
    values, changes, weights = work[0], work[1], work[2, : len(lags)]
    energy = 0.0
    for time in range(len(series)):
        values[time] = (
            values[time - (gap if time >= gap else 1)] if math.isnan(series[time]) else series[time]
        )
        changes[time] = values[time] - values[time - gap] if time >= gap else 0.0
        energy += changes[time] ** 2
    gain = math.sqrt(len(series) / energy) if energy > 0 else 0.0
    start = gap + 1
    for origin in range(len(origins)):
        end = origins[origin]
        for time in range(start, end):
            if not math.isnan(series[time]):
                for at in range(len(lags)):
                    plan.row[at] = gain * changes[time - lags[at]] if time >= lags[at] else 0.0
                ridge.learn(plan, fit, 0, gain * changes[time])
        start = max(start, end)
        ridge.coefficients(fit, 0, weights)
        path, future = out[origin], work[3]
        for step in range(len(path)):
            change = 0.0
            for at in range(len(lags)):
                back = step - lags[at]
                if end + back >= 0:
                    change += weights[at] * (future[back] if back >= 0 else changes[end + back])
            future[step] = change
            path[step] = change + (path[step - gap] if step >= gap else values[max(end + step - gap, 0)])


@Kernel
def iterate(
    network: Network,
    work: Workspace,
    values: Floats,
    known: Flags,
    bound: float,
    origins: Integers,
    copies: tuple[Floats, Flags],
    out: Floats,
) -> None:
    """out[origin, step], by feeding a network its own forecasts. `values` are newest first."""
    (line, real), steps = copies, out.shape[1]
    for origin in range(len(origins)):
        seen = origins[origin]
        for lag in range(seen):
            line[steps + lag], real[steps + lag] = (
                values[len(values) - seen + lag],
                known[len(values) - seen + lag],
            )
        for step in range(steps):
            head = steps - step
            guess = local.forecast(network, work, line[head:], real[head:], seen + step, 1, bound)
            out[origin, step] = line[head - 1] = guess
