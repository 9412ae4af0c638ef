"""The two-pole, six-zero sign-LMS predictor of ITU-T G.721, in floating point and unquantised."""

from typing import NamedTuple

import numpy as np

from garbf.arrays import Floats
from garbf.compiled import inlined
from garbf.history import Recent
from garbf.model import Model

_POLES, _ZEROS = 2, 6


class _State(NamedTuple):
    poles: Floats
    zeros: Floats
    past: Floats
    errors: Floats
    signs: Floats
    """Of the last two samples less their pole predictions."""


@inlined
def _push(newest_first: Floats, value: float) -> None:
    for at in range(len(newest_first) - 1, 0, -1):
        newest_first[at] = newest_first[at - 1]
    newest_first[0] = value


@inlined
def _filter(weights: Floats, newest_first: Floats, ahead: int) -> float:
    """The filter's output `ahead` samples on, if those samples are zero."""
    output = 0.0
    for at in range(ahead, len(weights)):
        output += weights[at] * newest_first[at - ahead]
    return output


@inlined
def _step(horizon: int, state: _State, stream: int, recent: Recent) -> float:
    poles, zeros, signs = state.poles[stream], state.zeros[stream], state.signs[stream]
    past, errors, value = state.past[stream], state.errors[stream], recent.values[0]
    from_zeros = _filter(zeros, errors, 0)
    error = value - (_filter(poles, past, 0) + from_zeros)
    sign = np.sign(error + from_zeros)
    if recent.known[0]:
        pull = sign * (signs[1] - min(max(4 * poles[0], -2), 2) * signs[0])
        poles[1] = min(max((1 - 2.0**-7) * poles[1] + 2.0**-7 * pull, -0.75), 0.75)
        bound = 1 - 2.0**-4 - poles[1]
        poles[0] = min(max((1 - 2.0**-8) * poles[0] + 3 * 2.0**-8 * sign * signs[0], -bound), bound)
        for at in range(_ZEROS):
            zeros[at] = (1 - 2.0**-8) * zeros[at] + 2.0**-7 * np.sign(error) * np.sign(errors[at])
    _push(past, value)
    _push(errors, error)
    _push(signs, sign)
    newest, older = past[0], past[1]
    for ahead in range(horizon):
        newest, older = poles[0] * newest + poles[1] * older + _filter(zeros, errors, ahead), newest
    return float(newest)


class G721(Model):
    """The speech codec's predictor, with which the GaRBF paper compares. It expects a zero-mean signal."""

    kernel_step = _step

    def plan(self, inputs: int) -> int:
        return self.horizon

    def blank(self, streams: int, inputs: int) -> _State:
        return _State(*(np.zeros((streams, size)) for size in (_POLES, _ZEROS, _POLES, _ZEROS, _POLES)))
