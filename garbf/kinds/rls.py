"""The recursive least-squares linear predictor."""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from garbf.arrays import Floats
from garbf.compiled import inlined
from garbf.embedding import Embedding, Lags, embed, embedding, has_calm_lesson, reach_of
from garbf.history import Recent, is_good
from garbf.least_squares import Fit, blank_fit, blank_row, learn, predict
from garbf.model import Model

_TRUSTED_LEVERAGE = 30.0


class _Plan(NamedTuple):
    embedding: Embedding
    forgetting: float
    row: Floats


class _State(NamedTuple):
    fit: Fit
    origin: Floats
    """The first value. Levels are measured from it, so that a large offset costs no digits."""


@inlined
def _regressors(plan: _Plan, origin: float, recent: Recent, back: int) -> float:
    size = plan.embedding.size
    level = embed(plan.embedding, recent, back, plan.row)
    plan.row[size], plan.row[size + 1] = 1.0, level - origin
    return level


@inlined
def _step(plan: _Plan, state: _State, stream: int, recent: Recent) -> float:
    if recent.age == 0:
        state.origin[stream] = recent.values[0]
    origin, horizon = state.origin[stream], plan.embedding.horizon
    if has_calm_lesson(plan.embedding, recent):
        target = recent.values[0] - _regressors(plan, origin, recent, horizon)
        learn(state.fit, stream, plan.row, target, plan.forgetting)
    if recent.age < plan.embedding.span + horizon + 2 * plan.embedding.size:
        return float(recent.values[0])
    level = _regressors(plan, origin, recent, 0)
    change, leverage = predict(state.fit, stream, plan.row)
    # Far outside what was learnt, as at an onset or a spike, fade to the last value.
    change /= 1 + (leverage / _TRUSTED_LEVERAGE) ** 2
    return level + change if is_good(change) else level


class Rls(Model):
    """An autoregression with an intercept, fitted exactly at every step with fading weights."""

    lags: Lags = 16
    input_lags: Lags = 3
    forgetting: float = Field(
        default=0.997, gt=0, le=1, description="The weight that a sample keeps per step."
    )

    kernel_step = _step

    @property
    def reach(self) -> int:
        return reach_of(self.lags, self.input_lags, self.horizon)

    def plan(self, inputs: int) -> _Plan:
        states = embedding(self.lags, self.input_lags, inputs, "newest", self.horizon)
        return _Plan(states, self.forgetting, blank_row(states.size + 2))

    def blank(self, streams: int, inputs: int) -> _State:
        return _State(blank_fit(streams, self.plan(inputs).embedding.size + 2), np.zeros(streams))
