"""The linear members: ridge regressions of the coming change on lags, levels, seasons and covariates."""

from typing import NamedTuple

from garbf.arrays import Floats, Integers
from garbf.compiled import inlined, routine
from garbf.history import Recent
from garbf.kinds.auto import ridge
from garbf.kinds.auto.envelope import Envelope
from garbf.kinds.auto.neighbours import Flags
from garbf.kinds.auto.patterns import DRIVER_LAGS, DRIVERS
from garbf.kinds.auto.ridge import Ridge, RidgeFit

_WINDOWS = (8, 16, 32, 128, 512)
_CYCLES = (1, 4, 24)  # how many past seasons are averaged
_SHAPE = 5  # values taken from each past season
_RELEARNT = 1024
_GROWN = 4  # samples for each lag


class Terms(NamedTuple):
    lags: int
    forgetting: float
    ridge: float
    windows: int = 0
    """How many mean levels, over ever longer windows."""
    seasons: int = 0
    input_lags: int = 0
    """Of every covariate. The drivers come on top of these."""


class Regression(NamedTuple):
    terms: Terms
    horizon: int
    ridge: Ridge


class Patterns(NamedTuple):
    """What was found in one stream."""

    seasons: Integers
    drivers: Integers


def size_of(terms: Terms, inputs: int) -> int:
    covariates = inputs * terms.input_lags + DRIVERS if terms.input_lags else 0
    return terms.lags + terms.windows + terms.seasons * len(_CYCLES) * _SHAPE + covariates


def regression(terms: Terms, inputs: int, horizon: int) -> Regression:
    return Regression(terms, horizon, ridge.ridge(size_of(terms, inputs), terms.forgetting, terms.ridge))


@inlined
def learn(
    plan: Regression,
    fit: RidgeFit,
    stream: int,
    recent: Recent,
    patterns: Patterns,
    envelope: Envelope,
    anew: bool,
) -> None:
    """Learn the newest value or, once the terms have a new meaning, start `anew` from the history."""
    # Lags from before the stream's start make false lessons, which do only until there are true ones.
    oldest, grown = 0, _GROWN * plan.terms.lags + plan.horizon
    if anew or recent.age == grown or ridge.is_too_stiff(fit, stream):
        ridge.restart(plan.ridge, fit, stream)
        oldest = min(_RELEARNT, len(recent.values) - plan.horizon - 2 * DRIVER_LAGS)
    first = plan.terms.lags if recent.age >= grown else 0
    for age in range(min(oldest, recent.age - plan.horizon - first), -1, -1):
        back = age + plan.horizon
        change = recent.values[age] - recent.values[back]
        if recent.known[age] and recent.known[back] and abs(change) <= envelope.bound:
            scale = max(envelope.spread, 0.25 * abs(change))
            _fill(plan, recent, patterns, back, envelope.bound, 1 / scale)
            ridge.learn(plan.ridge, fit, stream, change / scale, age == 0)


@inlined
def forecast(
    plan: Regression, fit: RidgeFit, stream: int, recent: Recent, patterns: Patterns, envelope: Envelope
) -> float:
    _fill(plan, recent, patterns, 0, envelope.bound, 1 / envelope.spread)
    return float(recent.values[0] + envelope.spread * ridge.predict(plan.ridge, fit, stream))


@inlined
def _within(difference: float, bound: float) -> float:
    return difference if abs(difference) <= bound else 0.0


@routine
def _fill(plan: Regression, recent: Recent, patterns: Patterns, back: int, bound: float, gain: float) -> None:
    """The regressors of `back` samples ago. Those of the target are differences, so no offset matters."""
    terms, row = plan.terms, plan.ridge.row
    held = min(recent.age + 1, len(recent.values))
    values, known = recent.values[back:], recent.known[back:held]
    row[:] = 0.0
    for lag in range(terms.lags):
        row[lag] = _within(values[lag + 1] - values[0], bound)
    at, start, total = terms.lags, 0, 0.0
    for index in range(terms.windows):
        stretch = values[start : min(_WINDOWS[index], len(known))]
        for lag in range(len(stretch)):
            total += _within(stretch[lag] - values[0], bound)
        start += len(stretch)
        row[at] = total / start
        at += 1
    for index in range(terms.seasons):
        if patterns.seasons[index]:
            _fill_season(values, known, patterns.seasons[index], plan.horizon, bound, row[at:])
        at += len(_CYCLES) * _SHAPE
    if terms.input_lags:
        for covariate in range(len(recent.inputs)):
            for lag in range(terms.input_lags):
                row[at] = _within(recent.inputs[covariate, back + lag], bound)
                at += 1
        for rank in range(DRIVERS):
            channel, lag = patterns.drivers[rank, 0], patterns.drivers[rank, 1]
            if channel and lag >= terms.input_lags:
                row[at + rank] = _within(recent.inputs[channel - 1, back + lag], bound)
    for at in range(len(row)):
        row[at] *= gain


@routine
def _fill_season(values: Floats, known: Flags, season: int, horizon: int, bound: float, out: Floats) -> None:
    """Means over past seasons: the changes to the target's phase, to the next and from the two before,
    and the level at this phase. Seasons with a gap or a glitch there are left out."""
    ahead = beyond = before = earlier = level = 0.0
    cycles = filled = 0
    for then in range((horizon // season + 1) * season, len(known) - 2, season):
        origin = values[then]
        a, b = values[then - horizon] - origin, values[then - horizon - 1] - origin
        c, d, e = values[then + 1] - origin, values[then + 2] - origin, origin - values[0]
        if known[then] and known[then - horizon] and max(abs(a), abs(b), abs(c), abs(d)) <= bound:
            ahead, beyond, before, earlier = ahead + a, beyond + b, before + c, earlier + d
            level += _within(e, bound)
            cycles += 1
            if cycles == _CYCLES[filled]:
                _write(out, filled, 1 / cycles, (ahead, beyond, before, earlier, level))
                filled += 1
                if filled == len(_CYCLES):
                    return
    for index in range(filled, len(_CYCLES)):
        _write(out, index, 1 / max(cycles, 1), (ahead, beyond, before, earlier, level))


@inlined
def _write(out: Floats, index: int, share: float, sums: tuple[float, ...]) -> None:
    for at in range(_SHAPE):
        out[index * _SHAPE + at] = share * sums[at]
