"""One step of `auto`: score the members, teach them, and blend their new forecasts."""

import math
from typing import NamedTuple

from garbf.arrays import Floats, Integers
from garbf.compiled import inlined
from garbf.history import Recent
from garbf.kinds.auto import blend, local, regression
from garbf.kinds.auto.envelope import Envelope, follow
from garbf.kinds.auto.members import DRIVEN, LAST, LINEAR, OWN_LAGS, SEASONAL, SHORT, SMOOTHED
from garbf.kinds.auto.patterns import DRIVERS, Survey, find_drivers, find_seasons
from garbf.kinds.auto.regression import Patterns, Regression
from garbf.kinds.auto.ridge import RidgeFit, coefficients

_SMOOTHING = 0.2
_FIRST_SURVEY = 12
_SURVEY_INTERVAL = 1024
_DRIVER_WEIGHT = 2.0


class Plan(NamedTuple):
    horizon: int
    regressions: tuple[Regression, ...]
    networks: tuple[local.Network, ...]
    workspace: local.Workspace
    survey: Survey
    blend: blend.Blend


class State(NamedTuple):
    envelope: Floats
    smoothed: Floats
    fits: tuple[RidgeFit, ...]
    seasons: Integers
    drivers: Integers
    next_survey: Integers
    record: blend.Record


@inlined
def step(plan: Plan, state: State, stream: int, recent: Recent) -> float:
    value, horizon = recent.values[0], plan.horizon
    envelope = follow(state.envelope[stream], recent.values, horizon, recent.known[0])
    made = state.record.pending[stream, recent.age % horizon]
    if envelope.spread == 0:
        made[:] = state.smoothed[stream] = value
        return float(value)

    patterns, stale = Patterns(state.seasons[stream], state.drivers[stream]), False
    if recent.known[0]:
        offset = value - state.smoothed[stream]
        state.smoothed[stream] += offset * (_SMOOTHING if abs(offset) <= envelope.bound else 1.0)
        if recent.age >= horizon:
            blend.score(plan.blend, state.record, stream, made, value, envelope)
        if recent.age >= max(state.next_survey[stream], _FIRST_SURVEY):
            state.next_survey[stream] = recent.age + _until_next_survey(recent)
            stale = _survey(plan, recent, patterns, envelope)

    made[:] = math.nan
    made[LAST], made[SMOOTHED] = value, state.smoothed[stream]
    for member in range(LINEAR, SHORT):
        own, fit = plan.regressions[member - LINEAR], state.fits[member - LINEAR]
        if own.terms.lags:
            regression.learn(own, fit, stream, recent, patterns, envelope, stale and member >= SEASONAL)
            made[member] = regression.forecast(own, fit, stream, recent, patterns, envelope)

    coefficients(state.fits[0], stream, plan.workspace.guide)
    driven = _aim(plan.networks[DRIVEN - SHORT], recent, patterns.drivers)
    losses, known = state.record.losses[stream], recent.known[: recent.age + 1]
    resting = blend.resting_loss(losses)
    for member in range(SHORT, DRIVEN + driven):
        network = plan.networks[member - SHORT]
        if network.design.reach and losses[member] <= resting:
            made[member] = local.forecast(
                network, plan.workspace, recent.values, known, horizon, envelope.bound
            )
    return blend.combine(plan.blend, state.record, stream, made, envelope)


@inlined
def _until_next_survey(recent: Recent) -> int:
    """The latest rises and falls stagger the surveys, lest all of a service's streams pause at one sample."""
    if recent.age < _SURVEY_INTERVAL:
        return recent.age // 2
    stagger = 0
    for lag in range(10):
        stagger = 2 * stagger + (recent.values[lag] > recent.values[lag + 1])
    return _SURVEY_INTERVAL // 2 + stagger


@inlined
def _survey(plan: Plan, recent: Recent, patterns: Patterns, envelope: Envelope) -> bool:
    """Look again for seasons and drivers, and return whether they changed."""
    season, multiple = find_seasons(recent, envelope.bound, plan.survey)
    multiple = multiple or 7 * season  # too few weeks may have passed to show
    changed: bool = season != patterns.seasons[0] or multiple != patterns.seasons[1]
    patterns.seasons[0], patterns.seasons[1] = season, multiple
    if len(recent.inputs):
        changed |= find_drivers(recent, plan.horizon, envelope.bound, plan.survey, patterns.drivers)
    return changed


@inlined
def _aim(network: local.Network, recent: Recent, drivers: Integers) -> bool:
    """Point a network at this stream's drivers, if it has any. Covariates follow the values in one buffer."""
    pitch = recent.inputs.strides[0] // recent.inputs.itemsize
    for rank in range(DRIVERS):
        network.taps[OWN_LAGS + rank] = drivers[rank, 0] * pitch + drivers[rank, 1]
        network.weights[OWN_LAGS + rank] = _DRIVER_WEIGHT if drivers[rank, 0] else 0.0
    return bool(drivers[0, 0])
