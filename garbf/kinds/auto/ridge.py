"""Least squares with a ridge that follows the noise: strong on a noisy stream, and absent on an exact one."""

import math
from typing import NamedTuple

from garbf import least_squares
from garbf.arrays import Floats, zeros
from garbf.compiled import inlined, routine
from garbf.least_squares import Fit, blank_fit, blank_row

_NOISE, _SEEN, _FIRST_NOISE = range(3)
_RENEWAL = 4  # lessons
_LEAST_NOISE = 1e-24
_TRUSTED_LEVERAGE = 30.0


class Ridge(NamedTuple):
    forgetting: float
    strength: float
    """The ridge, in mean squared errors."""
    row: Floats
    """Scratch for the regressors, in units that make them about 1."""


class RidgeFit(NamedTuple):
    fit: Fit
    tally: Floats


def ridge(size: int, forgetting: float, strength: float) -> Ridge:
    return Ridge(forgetting, strength, blank_row(size))


def blank_ridge_fit(streams: int, size: int) -> RidgeFit:
    return RidgeFit(blank_fit(streams, size), zeros(streams, 3))


@inlined
def is_too_stiff(state: RidgeFit, stream: int) -> bool:
    """Whether the noise is far below what the fit began with. Forgetting would take long to catch up."""
    return bool(max(state.tally[stream, _NOISE], _LEAST_NOISE) < 0.01 * state.tally[stream, _FIRST_NOISE])


@routine
def restart(ridge: Ridge, state: RidgeFit, stream: int) -> None:
    """Forget all but the noise."""
    noise = state.tally[stream, _FIRST_NOISE] = max(state.tally[stream, _NOISE], _LEAST_NOISE)
    state.fit.upper[stream], state.fit.energies[stream] = 0.0, 0.0
    state.fit.pivots[stream] = ridge.strength * noise


@routine
def learn(ridge: Ridge, state: RidgeFit, stream: int, target: float, news: bool) -> None:
    """Learn `target` for `ridge.row`. Only `news` tells of the noise: a lesson that is repeated does not.

    Forgetting wears the ridge away, so a made-up row renews it now and then, for each regressor in turn.
    """
    tally, size = state.tally[stream], state.fit.pivots.shape[1]
    if tally[_SEEN] == 0:
        state.fit.pivots[stream] = min(ridge.strength * (target * target + 1e-3), 1.0)
        tally[_FIRST_NOISE] = 0.1
    least_squares.learn(state.fit, stream, ridge.row, target, ridge.forgetting)
    tally[_SEEN] += 1
    if news:  # what the rotations leave of the target is its error before this lesson
        tally[_NOISE] += max(1 / tally[_SEEN], 0.05) * (min(ridge.row[size] ** 2, 4.0) - tally[_NOISE])
    turn, wait = divmod(int(tally[_SEEN]), _RENEWAL)
    if wait == 0:
        round_ = _RENEWAL * size
        worn = round_ * max(1 - ridge.forgetting, 1 / (tally[_SEEN] + round_))
        ridge.row[:] = 0.0
        ridge.row[turn % size] = math.sqrt(ridge.strength * tally[_NOISE] * worn)
        least_squares.learn(state.fit, stream, ridge.row, 0.0, 1.0)


@routine
def predict(ridge: Ridge, state: RidgeFit, stream: int) -> float:
    """The fitted value for `ridge.row`, which fades to zero far outside what was learnt."""
    if state.tally[stream, _SEEN] == 0:
        return 0.0
    value, leverage = least_squares.predict(state.fit, stream, ridge.row)
    return value / (1 + (leverage / _TRUSTED_LEVERAGE) ** 2) if leverage < math.inf else 0.0


@routine
def coefficients(state: RidgeFit, stream: int, out: Floats) -> None:
    upper, size = state.fit.upper[stream], len(out)
    for at in range(size - 1, -1, -1):
        out[at] = upper[at, size]
        for column in range(at + 1, size):
            out[at] -= upper[at, column] * out[column]
