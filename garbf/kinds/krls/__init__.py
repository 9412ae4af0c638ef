"""`krls`: kernel recursive least squares that keeps its most informative centres."""

import math
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

from pydantic import Field

from garbf.arrays import Floats, Integers, counters, zeros
from garbf.compiled import inlined, routine
from garbf.compiled.vectors import LANES, exp, load, padded, splat, store
from garbf.embedding import Embedding, Lags, Level, embed, embedding, has_calm_lesson, reach_of
from garbf.history import Recent
from garbf.kinds.krls.posterior import Posterior, add, close_gap, dot, least_informative, remove
from garbf.model import Model

if TYPE_CHECKING:
    from garbf.bank import Bank

_WIDTH_MEMORY = 512
_WIDTH_FLOOR = 0.05  # of a state's own squared length: on a ramp, the trace is zero


class _Plan(NamedTuple):
    embedding: Embedding
    budget: int
    width: float
    """Zero if it follows the trace."""
    ridge: float
    forgetting: float
    point: Floats
    row: Floats
    work: Floats


class _State(NamedTuple):
    size: Integers
    centres: Floats
    """[stream, coordinate, centre], each in the units of the width at its arrival."""
    posterior: Posterior
    average: Floats
    trace: Floats
    seen: Integers


@inlined
def _step(plan: _Plan, state: _State, stream: int, recent: Recent) -> float:
    upper, explained, mean, weights, precision = state.posterior
    posterior = Posterior(upper[stream], explained[stream], mean[stream], weights[stream], precision[stream])
    centres = state.centres[stream]
    if has_calm_lesson(plan.embedding, recent):
        target = recent.values[0] - embed(plan.embedding, recent, plan.embedding.horizon, plan.point)
        if not plan.width:
            _follow_trace(state, stream, plan.point)
        width = plan.width or math.sqrt(state.trace[stream])
        if width > 0:
            state.size[stream] = _learn(plan, posterior, centres, state.size[stream], width, target)
    if state.size[stream] == 0:
        return float(recent.values[0])
    level, width = embed(plan.embedding, recent, 0, plan.point), plan.width or math.sqrt(state.trace[stream])
    _gaussians(plan, centres, state.size[stream], width)
    return level + width * dot(plan.row, posterior.weights, 0, state.size[stream])


@inlined
def _follow_trace(state: _State, stream: int, point: Floats) -> None:
    """A running trace of the states' covariance. Silence leaves it as it was."""
    average, spread, length = state.average[stream], 0.0, 0.0
    for at in range(len(point)):
        spread += (point[at] - average[at]) ** 2
        length += point[at] ** 2
    if length > 0:
        seen = state.seen[stream] = min(state.seen[stream] + 1, _WIDTH_MEMORY)
        state.trace[stream] += (max(spread, _WIDTH_FLOOR * length) - state.trace[stream]) / seen
        for at in range(len(point)):
            average[at] += (point[at] - average[at]) / seen


@routine
def _gaussians(plan: _Plan, centres: Floats, size: int, width: float) -> None:
    """Divide `plan.point` by the width, and set `plan.row` to each centre's Gaussian there."""
    point, pitch = plan.point, centres.shape[1]
    for coordinate in range(len(point)):
        point[coordinate] /= width
    for at in range(0, size, LANES):
        squares = splat(0.0)
        for coordinate in range(len(point)):
            gap = load(centres, coordinate * pitch + at) - point[coordinate]
            squares += gap * gap
        store(plan.row, at, exp(-0.5 * squares))


@routine
def _learn(plan: _Plan, posterior: Posterior, centres: Floats, size: int, width: float, target: float) -> int:
    _gaussians(plan, centres, size, width)
    add(posterior, size, plan.row, target / width, plan.ridge, plan.forgetting, plan.work)
    for coordinate in range(len(centres)):
        centres[coordinate, size] = plan.point[coordinate]
    if size < plan.budget:
        return size + 1
    centre = least_informative(posterior, size + 1)
    remove(posterior, size + 1, centre, plan.work)
    for coordinate in range(len(centres)):
        close_gap(centres[coordinate], centre, size + 1)
    return size


class Krls(Model):
    """A Gaussian network on a fixed budget, which drops the centre that tells it least, not the oldest."""

    centres: int = Field(default=100, ge=1, le=4096, description="How many centres are kept.")
    lags: Lags = 16
    input_lags: Lags = 3
    width: Literal["trace"] | Annotated[float, Field(gt=0)] = Field(
        default="trace",
        description="The Gaussians' width, or the root of the trace of the states' covariance.",
    )
    level: Level = "newest"
    ridge: float = Field(default=0.1, ge=0, description="The variance of the noise, over that of the signal.")
    forgetting: float = Field(
        default=0.9999, gt=0, le=1, description="The weight that a sample keeps per step."
    )

    kernel_step = _step

    @property
    def reach(self) -> int:
        return reach_of(self.lags, self.input_lags, self.horizon)

    @property
    def _room(self) -> int:
        return int(padded.py_func(self.centres + 1)) + LANES  # type: ignore[attr-defined]

    def plan(self, inputs: int) -> _Plan:
        states = embedding(self.lags, self.input_lags, inputs, self.level, self.horizon)
        width = 0.0 if self.width == "trace" else float(self.width)
        scratch = zeros(states.size), zeros(self._room), zeros(3, self._room)
        return _Plan(states, self.centres, width, float(self.ridge), float(self.forgetting), *scratch)

    def blank(self, streams: int, inputs: int) -> _State:
        coordinates, square = self.plan(inputs).embedding.size, (streams, self.centres + 1, self._room)
        posterior = Posterior(zeros(*square), zeros(*square), *zeros(3, streams, self._room))
        centres, average = zeros(streams, coordinates, self._room), zeros(streams, coordinates)
        return _State(counters(streams), centres, posterior, average, zeros(streams), counters(streams))

    def facts(self, bank: "Bank", stream: int) -> dict[str, Any]:
        width = bank.plan.width or math.sqrt(bank.state.trace[stream])
        return {"centres": int(bank.state.size[stream]), "width": width}
