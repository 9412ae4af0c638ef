"""The `auto` kind: its members, and the step that runs them."""

import math
from typing import NamedTuple

import numpy as np
from pydantic import Field

from garbf.arrays import Floats, Integers, counters, zeros
from garbf.bank import Bank
from garbf.compiled import inlined
from garbf.history import Recent, export_history
from garbf.kinds.auto import blend, local, outlook, regression
from garbf.kinds.auto.envelope import ENVELOPE_SIZE, Envelope, current, follow
from garbf.kinds.auto.local import Design
from garbf.kinds.auto.patterns import DRIVER_LAGS, DRIVERS, Survey, blank_survey, find_drivers, find_seasons
from garbf.kinds.auto.regression import Patterns, Regression, Terms
from garbf.kinds.auto.ridge import RidgeFit, blank_ridge_fit, ridge
from garbf.model import Model

_SURVEYED = 4096  # samples in which seasons are sought
_FIRST_SURVEY = 12
_SURVEY_INTERVAL = 1024
_PLAIN = ("last", "smoothed", "linear", "seasonal")
_FIRST_NETWORK = len(_PLAIN)
_OWN_LAGS = 2  # of the driven network


class _Plan(NamedTuple):
    horizon: int
    smoothing: float
    linear: Regression
    seasonal: Regression
    networks: tuple[local.Network, ...]
    """The last is the driven one, whose taps are set for each stream."""
    workspace: local.Workspace
    survey: Survey
    blend: blend.Blend


class _State(NamedTuple):
    envelope: Floats
    smoothed: Floats
    linear: RidgeFit
    seasonal: RidgeFit
    seasons: Integers
    drivers: Integers
    next_survey: Integers
    record: blend.Record


@inlined
def _step(plan: _Plan, state: _State, stream: int, recent: Recent) -> float:
    value, known, horizon = recent.values[0], recent.known[0], plan.horizon
    envelope = follow(state.envelope[stream], recent.values, horizon, known)
    made = state.record.pending[stream, recent.age % horizon]
    if envelope.spread == 0:
        made[:] = state.smoothed[stream] = value
        return float(value)
    patterns = Patterns(state.seasons[stream], state.drivers[stream])
    if known:
        offset = value - state.smoothed[stream]
        state.smoothed[stream] += offset * (plan.smoothing if abs(offset) <= envelope.bound else 1.0)
        if recent.age >= max(state.next_survey[stream], _FIRST_SURVEY):
            state.next_survey[stream] = recent.age + min(recent.age // 2, _SURVEY_INTERVAL)
            _survey(plan, state, stream, recent, patterns, envelope)
        if recent.age >= horizon:
            blend.score(plan.blend, state.record, stream, made, value, envelope)
            regression.learn(plan.linear, state.linear, stream, recent, patterns, envelope, 0)
            regression.learn(plan.seasonal, state.seasonal, stream, recent, patterns, envelope, 0)

    made[0], made[1] = value, state.smoothed[stream]
    made[2] = regression.forecast(plan.linear, state.linear, stream, recent, patterns, envelope)
    made[3] = regression.forecast(plan.seasonal, state.seasonal, stream, recent, patterns, envelope)
    held = min(recent.age + 1, len(recent.values))
    _aim(plan.networks[-1], recent, patterns.drivers)
    for member in range(_FIRST_NETWORK, len(made) - 1):
        made[member] = math.nan
        if blend.is_awake(plan.blend, state.record.losses[stream], member):
            network = plan.networks[member - _FIRST_NETWORK]
            made[member] = local.forecast(
                network, plan.workspace, recent.values, recent.known, held, horizon, envelope.bound
            )
    return blend.combine(plan.blend, state.record, stream, made, envelope)


@inlined
def _survey(
    plan: _Plan, state: _State, stream: int, recent: Recent, patterns: Patterns, envelope: Envelope
) -> None:
    season, multiple = find_seasons(recent, envelope.bound, plan.survey)
    multiple = multiple or 7 * season  # too few weeks may have passed to show
    changed = season != patterns.seasons[0] or multiple != patterns.seasons[1]
    patterns.seasons[0], patterns.seasons[1] = season, multiple
    if len(recent.inputs) and find_drivers(
        recent, plan.horizon, envelope.bound, plan.survey, patterns.drivers
    ):
        regression.relearn(plan.linear, state.linear, stream, recent, patterns, envelope)
        changed = True
    if changed:
        regression.relearn(plan.seasonal, state.seasonal, stream, recent, patterns, envelope)


@inlined
def _aim(network: local.Network, recent: Recent, drivers: Integers) -> None:
    """Point the driven network at this stream's drivers. Each covariate follows the last in one buffer."""
    pitch = recent.inputs.strides[0] // recent.inputs.itemsize
    for rank in range(DRIVERS):
        network.taps[_OWN_LAGS + rank] = drivers[rank, 0] * pitch + drivers[rank, 1]
        network.weights[_OWN_LAGS + rank] = 2.0 if drivers[rank, 0] else 0.0


class Auto(Model):
    """An online blend of linear, seasonal and Gaussian predictors that needs no tuning."""

    budget: int = Field(default=32, ge=0, le=256, description="Centres in each Gaussian member.")

    kernel_step = _step

    @property
    def reach(self) -> int:
        return max(_SURVEYED, 128 * self.budget) + self.horizon + DRIVER_LAGS

    def designs(self) -> dict[str, Design]:
        n = self.budget
        return {
            "short": Design(n // 2, 64 * n, 4, 4, 0.7, 4.0, 1e-6, 0.0, True),
            "smooth": Design(n, 128 * n, 12, 12, 0.95, 3.0, 1e-5, 0.0, True),
            "recent": Design(n + n // 4, 10 * n, 40, 20, 0.93, 1.6, 0.007, 0.6, False),
            "noisy": Design(n, 64 * n, 24, 24, 0.92, 2.0, 0.2, 0.1, True),
            "driven": Design(n, 64 * n, 6, 6, 0.5, 3.0, 0.01, 0.0, False),
        }

    def members(self, inputs: int) -> list[str]:
        return [*_PLAIN, *(name for name in self.designs() if self.budget and (inputs or name != "driven"))]

    def _terms(self, inputs: int) -> tuple[Terms, Terms]:
        return Terms(16, 0, 0, min(max(32 // max(inputs, 1), 1), 12)), Terms(
            8, 5, 2, 2 if inputs <= 16 else 0
        )

    def plan(self, inputs: int) -> _Plan:
        linear, seasonal = self._terms(inputs)
        designs = list(self.designs().values())
        return _Plan(
            self.horizon,
            0.2,
            Regression(linear, self.horizon, ridge(regression.size_of(linear, inputs), 0.995, 1.0)),
            Regression(seasonal, self.horizon, ridge(regression.size_of(seasonal, inputs), 0.999, 30.0)),
            tuple(map(local.network, designs)),
            local.workspace(designs),
            blank_survey(_SURVEYED),
            blend.blend(len(self.members(inputs)), self.horizon),
        )

    def blank(self, streams: int, inputs: int) -> _State:
        linear, seasonal = (
            blank_ridge_fit(streams, regression.size_of(t, inputs)) for t in self._terms(inputs)
        )
        record = blend.blank_record(streams, len(self.members(inputs)), self.horizon)
        return _State(
            zeros(streams, ENVELOPE_SIZE),
            zeros(streams),
            linear,
            seasonal,
            counters(streams, 2),
            counters(streams, DRIVERS, 2),
            counters(streams),
            record,
        )

    def paths(self, bank: Bank, streams: Integers, steps: int) -> Floats:
        return self.paths_and_growth(bank, streams, steps)[0]

    def paths_and_growth(self, bank: Bank, streams: Integers, steps: int) -> tuple[Floats, Floats]:
        paths, growth = (
            np.repeat(bank.latest(streams)[:, None], steps, axis=1),
            np.ones((len(streams), steps)),
        )
        held = export_history(bank.history, streams)
        for row, stream in enumerate(streams if steps > 1 else ()):
            count = min(held["count"][row], bank.history.length)
            envelope = current.py_func(bank.state.envelope[stream])  # type: ignore[attr-defined]
            if envelope.spread > 0:
                losses = bank.state.record.losses[
                    stream, _FIRST_NETWORK : _FIRST_NETWORK + 4 * bool(self.budget)
                ]
                network = bank.plan.networks[losses.argmin() if self.budget else 0]
                recent = Recent(
                    held["samples"][row, 0, :count],
                    held["samples"][row, 1:],
                    held["known"][row, :count],
                    count - 1,
                    0,
                )
                path, errors = outlook.outlook(
                    recent, envelope.bound, network, bank.plan.workspace, bank.plan.survey, steps
                )
                paths[row, 1:] = path[1:]
                if (usual := bank.errors.scale[stream]) > 0:
                    growth[row, 1:] = np.maximum(errors[1:] / usual, 1)
        return paths, growth
