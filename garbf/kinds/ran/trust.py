"""How much of a forecast change to believe, judged by the changes that were forecast before.

On a random walk a network fits the recent past, and would forecast worse than the last value does.
"""

from typing import NamedTuple

from garbf.arrays import Floats, zeros
from garbf.compiled import inlined

_MEMORY = 300
_BENEFIT = 1.25  # of the doubt: a network that is nearly right is left exactly as it is
_LARGEST = 2.0  # spans


class Trust(NamedTuple):
    promised: Floats
    """[stream, age modulo the horizon]: the change that the network forecast then."""
    moments: Floats
    """[stream, 2]: fading sums of promised × actual change, and of promised²."""


def blank_trust(streams: int, horizon: int) -> Trust:
    return Trust(zeros(streams, horizon), zeros(streams, 2))


@inlined
def judge(trust: Trust, stream: int, age: int, change: float, span: float) -> None:
    """Compare the `change` over the last horizon with what was promised."""
    promised = trust.promised[stream, age % trust.promised.shape[1]] / span
    promised, actual = min(max(promised, -_LARGEST), _LARGEST), min(max(change / span, -_LARGEST), _LARGEST)
    moments = trust.moments[stream]
    moments[0] += promised * actual - moments[0] / _MEMORY
    moments[1] += promised * promised - moments[1] / _MEMORY


@inlined
def temper(trust: Trust, stream: int, age: int, forecast: float, newest: float) -> float:
    """Move `forecast` towards the `newest` value, as far as a regression on the past promises advises."""
    trust.promised[stream, age % trust.promised.shape[1]] = forecast - newest
    agreement, power = _BENEFIT * trust.moments[stream, 0], trust.moments[stream, 1]
    if power > max(agreement, 0.0):
        return float(newest + (forecast - newest) * max(agreement, 0.0) / power)
    return forecast
