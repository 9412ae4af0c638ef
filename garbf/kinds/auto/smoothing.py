"""Paths by Holt-Winters smoothing, with eight settings in the lanes of one vector."""

import math

import numpy as np

from garbf.arrays import Floats
from garbf.compiled import inlined, routine
from garbf.compiled.vectors import loader, maximum, splatter, store
from garbf.kinds.auto.trials import Trials

SETTINGS = 8
LEVEL_RATES = np.tile([0.02, 0.15, 0.5, 0.95], 2)
DAMPED = np.repeat([0.0, 1.0], 4)
"""These settings follow a damped trend. The others drift by the mean change so far."""
TREND_RATE = 0.15
DAMPING = 0.95
_load, _splat = loader(SETTINGS), splatter(SETTINGS)


@routine
def smooth(
    series: Floats, season: int, season_rate: float, profile: Floats, trials: Trials, column: int
) -> int:
    """Write paths from `column` on, and return the next free one. `series` is oldest first, NaN at gaps."""
    level_rate, damped = _load(LEVEL_RATES, 0), _load(DAMPED, 0)
    first = _start(series, season, profile)
    level = _splat(first)
    trend = drift = error = power = carried = _splat(0.0)
    origin = phase = 0
    for time in range(len(series)):
        trend *= DAMPING
        level += drift + trend
        shape, previous = _load(profile, phase * SETTINGS), error
        error = _splat(0.0) if math.isnan(series[time]) else series[time] - level - shape
        # Early on the rates are higher, which makes plain means of the level and the profile.
        level += maximum(level_rate, 1 / (time + 1)) * error
        trend += TREND_RATE * damped * level_rate * error
        drift = (1.0 - damped) * (level - first) * (1 / (time + 1 + season))
        if time >= season > 1:
            rate = max(season_rate, season / (time - phase + season))
            store(profile, phase * SETTINGS, shape + rate * (1.0 - level_rate) * error)
        power, carried = power + error * error, carried + error * previous
        phase = phase + 1 if phase + 1 < season else 0
        if time + 1 == trials.origins[origin]:
            # Errors that persist from sample to sample are carried into the path, fading.
            persistence, rest = maximum(carried / power, 0.0), error * (1.0 - level_rate) * (1 - season_rate)
            value, slope, ahead = level, trend, phase
            for row in range(trials.starts[origin], trials.starts[origin + 1]):
                slope, rest = slope * DAMPING, rest * persistence
                value += slope + drift
                store(trials.paths[row], column, value + _load(profile, ahead * SETTINGS) + rest)
                ahead = ahead + 1 if ahead + 1 < season else 0
            origin += 1
    return column + SETTINGS


@inlined
def _start(series: Floats, season: int, profile: Floats) -> float:
    """Set `profile` to the first season less its mean and slope, and return the level at its start."""
    mean = slope = value = 0.0
    for phase in range(season):
        value = value if math.isnan(series[phase]) else series[phase]
        profile[phase * SETTINGS] = value
        mean += value / season
        if phase + season < len(series) and not math.isnan(series[phase + season]):
            slope += (series[phase + season] - value) / season**2
    for phase in range(season):
        line = mean + slope * (phase - (season - 1) / 2)
        store(profile, phase * SETTINGS, _splat(profile[phase * SETTINGS] - line))
    return float(series[0] - profile[0])
