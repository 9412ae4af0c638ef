"""The normalised least-mean-squares filter."""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from garbf.arrays import Floats
from garbf.compiled import inlined
from garbf.compiled.vectors import dot
from garbf.embedding import Embedding, Lags, Level, embed, embedding, has_calm_lesson, reach_of
from garbf.history import Recent
from garbf.model import Model

_POWER_MEMORY = 64


class _Plan(NamedTuple):
    embedding: Embedding
    rate: float
    row: Floats


class _State(NamedTuple):
    weights: Floats
    power: Floats


@inlined
def _step(plan: _Plan, state: _State, stream: int, recent: Recent) -> float:
    weights, row = state.weights[stream], plan.row
    if has_calm_lesson(plan.embedding, recent):
        target = recent.values[0] - embed(plan.embedding, recent, plan.embedding.horizon, row)
        error, power = target - dot(weights, row), dot(row, row)
        state.power[stream] += (power - state.power[stream]) / _POWER_MEMORY
        # The usual power and the error bound the step when the row happens to be near zero.
        norm = max(power, state.power[stream]) + error * error
        if norm > 0:
            gain = plan.rate * error / norm
            for at in range(len(row)):
                weights[at] += gain * row[at]
    if recent.age < plan.embedding.span + plan.embedding.horizon:
        return float(recent.values[0])
    return embed(plan.embedding, recent, 0, row) + dot(weights, row)


class Nlms(Model):
    """A linear predictor trained by normalised gradient steps."""

    lags: Lags = 16
    input_lags: Lags = 3
    level: Level = "newest"
    rate: float = Field(default=0.2, gt=0, lt=2, description="The share of each error that a step removes.")

    kernel_step = _step

    @property
    def reach(self) -> int:
        return reach_of(self.lags, self.input_lags, self.horizon)

    def plan(self, inputs: int) -> _Plan:
        states = embedding(self.lags, self.input_lags, inputs, self.level, self.horizon)
        return _Plan(states, self.rate, np.empty(states.size))

    def blank(self, streams: int, inputs: int) -> _State:
        return _State(np.zeros((streams, self.plan(inputs).embedding.size)), np.zeros(streams))
