"""Finds a stream's seasons, and the lags at which covariates drive it.

Both ask one question of the stream's innovations: do their means differ between groups? The groups are
the phases of a candidate season, or the ranges of a covariate some samples earlier.
"""

import math
from typing import NamedTuple

from garbf.arrays import Floats, Integers, zeros
from garbf.compiled import inlined, routine
from garbf.compiled.vectors import dot
from garbf.history import Recent

LONGEST_SEASON = 2048
DRIVERS = 4
DRIVER_LAGS = 48
_DRIVER_SAMPLES = 1024
_RANGES = 8


class Survey(NamedTuple):
    """Scratch."""

    innovations: Floats
    sums: Floats
    scores: Floats
    ranges: Floats
    """[3, range]: a count, a sum and a sum of magnitudes."""


def blank_survey(length: int) -> Survey:
    return Survey(
        zeros(min(length, 2 * LONGEST_SEASON)),
        zeros(LONGEST_SEASON + 1),
        zeros(LONGEST_SEASON + 1),
        zeros(3, _RANGES),
    )


@routine
def _innovations(recent: Recent, horizon: int, bound: float, out: Floats) -> None:
    """What a first-order autoregression leaves of the newest values; zero at gaps and glitches."""
    values, count = recent.values, len(out)
    level = 0.0
    for lag in range(count):
        level += min(max(values[lag] - values[0], -bound), bound) / count
    level += values[0]
    cross = power = 0.0
    for lag in range(count):
        if abs(values[lag] - values[lag + horizon]) <= bound:
            cross += (values[lag] - level) * (values[lag + horizon] - level)
            power += (values[lag + horizon] - level) ** 2
    slope = cross / power if power > 0 else 0.0
    mean = used = 0.0
    for lag in range(count):
        out[lag] = math.nan
        if recent.known[lag] and abs(values[lag] - values[lag + horizon]) <= bound:
            out[lag] = values[lag] - level - slope * (values[lag + horizon] - level)
            mean, used = mean + out[lag], used + 1
    for lag in range(count):
        out[lag] = 0.0 if math.isnan(out[lag]) else out[lag] - mean / used


@inlined
def _evidence(between: float, energy: float, groups: int, count: int) -> float:
    """Twice the log likelihood ratio of random group means against none."""
    explained = between / (groups - 1)
    left = max(energy - between, 1e-9 * energy) / (count - groups)
    if not explained > left:
        return 0.0
    whole = energy / (count - 1)
    return (groups - 1) * math.log(whole / explained) + (count - groups) * math.log(whole / left)


@routine
def _energy(series: Floats) -> float:
    return dot(series, series)


@routine
def _season_evidence(series: Floats, energy: float, season: int, sums: Floats) -> float:
    sums[:season] = 0.0
    for start in range(0, len(series), season):
        cycle = series[start : start + season]
        for phase in range(len(cycle)):
            sums[phase] += cycle[phase]
    cycles, extra = divmod(len(series), season)
    between = _energy(sums[:extra]) / (cycles + 1) + _energy(sums[extra:season]) / cycles
    return _evidence(between, energy, season, len(series))


@routine
def find_seasons(recent: Recent, bound: float, survey: Survey) -> tuple[int, int]:
    """A season, and a multiple of it such as the week; 0 for none.

    A longer season must show more evidence, since there are more of them to choose from.
    """
    series = survey.innovations[: min(recent.age, len(survey.innovations))]
    _innovations(recent, 1, bound, series)
    longest, energy, scores = min(len(series) // 2, LONGEST_SEASON), _energy(series), survey.scores
    best = scores[0] = 0
    for season in range(2, longest + 1):
        scores[season] = _season_evidence(series, energy, season, survey.sums) - 1.5 * math.log(season)
        if scores[season] > scores[best]:
            best = season
    if best == 0:
        return 0, 0
    part = 0
    for season in range(2, best // 5 + 1):
        if best % season == 0 and scores[season] > max(scores[part], 0.3 * scores[best]):
            part = season
    if part:
        return part, best
    _season_evidence(series, energy, best, survey.sums)
    for at in range(len(series)):
        series[at] -= survey.sums[at % best] / ((len(series) - 1 - at % best) // best + 1)
    multiple, most, energy = 0, 0.0, _energy(series)
    for season in range(2 * best, longest + 1, best):
        score = _season_evidence(series, energy, season, survey.sums) - 2 * math.log(season)
        if score > most:
            multiple, most = season, score
    return best, multiple


@inlined
def _range_of(value: float, middle: float, gain: float) -> int:
    place = (value - middle) * gain + _RANGES / 2
    return int(min(place, _RANGES - 1.0)) if place > 0 else 0  # NaN too must give an index


@routine
def _units(covariate: Floats) -> tuple[float, float]:
    middle, spread = sum(covariate) / len(covariate), 0.0
    for value in covariate:
        spread += abs(value - middle) / len(covariate)
    return middle, 1.6 / spread if spread > 0 else 0.0


@routine
def _driver_evidence(series: Floats, covariate: Floats, middle: float, gain: float, ranges: Floats) -> float:
    """Magnitudes count as well as means: a covariate that multiplies another moves only those."""
    ranges[:] = 0.0
    for at in range(len(series)):
        index = _range_of(covariate[at], middle, gain)
        ranges[0, index] += 1
        ranges[1, index] += series[at]
        ranges[2, index] += abs(series[at])
    evidence, energy = 0.0, _energy(series)
    for row in range(1, 3):
        between, common = 0.0, sum(ranges[row]) ** 2 / len(series)
        for index in range(_RANGES):
            between += ranges[row, index] ** 2 / max(ranges[0, index], 1.0)
        evidence += _evidence(between - common, energy - common, _RANGES, len(series))
    return evidence


@routine
def find_drivers(recent: Recent, horizon: int, bound: float, survey: Survey, drivers: Integers) -> bool:
    """Fill the rows of `drivers` greedily with (covariate + 1, lag), or zeros. True if any changed."""
    lags = min(DRIVER_LAGS, recent.age // 8)
    count = min(_DRIVER_SAMPLES, recent.age - horizon - lags)
    if count < 2 * _RANGES:
        return False
    series, changed = survey.innovations[:count], False
    _innovations(recent, horizon, bound, series)
    for rank in range(len(drivers)):
        channel = delay = 0
        most = 4 + 2 * math.log(lags * len(recent.inputs))
        for index in range(len(recent.inputs)):
            past = recent.inputs[index, horizon:]
            middle, gain = _units(past[:count])
            for lag in range(lags):
                evidence = _driver_evidence(series, past[lag:], middle, gain, survey.ranges)
                if evidence > most and not _listed(drivers[:rank], index + 1, lag):
                    channel, delay, most = index + 1, lag, evidence
        changed |= drivers[rank, 0] != channel or drivers[rank, 1] != delay
        drivers[rank, 0], drivers[rank, 1] = channel, delay
        if channel:
            past = recent.inputs[channel - 1, horizon:]
            middle, gain = _units(past[:count])
            _driver_evidence(series, past[delay:], middle, gain, survey.ranges)
            for at in range(count):
                index = _range_of(past[delay + at], middle, gain)
                series[at] -= survey.ranges[1, index] / survey.ranges[0, index]
    return changed


@inlined
def _listed(drivers: Integers, channel: int, lag: int) -> bool:
    listed = False
    for rank in range(len(drivers)):
        listed |= drivers[rank, 0] == channel and drivers[rank, 1] == lag
    return listed
