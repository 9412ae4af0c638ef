"""A stream's running mean and range, which let every threshold be a share of the signal's size."""

import math
from typing import NamedTuple

import numpy as np

from garbf.arrays import Floats, Integers, counters
from garbf.compiled import inlined
from garbf.history import Recent

_DEVIATIONS = 4.0  # in a range; Mackey-Glass then has a range near 1, the scale of Platt's settings
_FARTHEST = 16.0  # deviations; a spike counts as no more
_MEMORY = 500
_SETTLED = 16  # changes before the scale is trusted
_REVIEW = 256  # samples between checks that it still fits
_STALE = 2000.0  # it does not if the deviation is this many times every recent change


class Scale(NamedTuple):
    changes: Integers
    """Samples that differed from the one before. Only these count, so silence wears no scale away."""
    mean: Floats
    deviation: Floats
    excursion: Floats
    """The largest change since the last review."""
    stride: Floats
    """The largest change, slowly forgotten."""


def blank_scale(streams: int) -> Scale:
    return Scale(counters(streams), *(np.zeros(streams) for _ in range(4)))


@inlined
def follow(scale: Scale, stream: int, recent: Recent) -> bool:
    """Take in the newest sample, and say whether the scale can be trusted."""
    value, change = recent.values[0], abs(recent.values[0] - recent.values[1])
    if recent.known[0] and change > 0:
        scale.excursion[stream] = max(scale.excursion[stream], change)
        scale.stride[stream] = max(scale.stride[stream] * (1 - 1 / _MEMORY), change)
        scale.changes[stream] += 1
        if scale.changes[stream] == 1:
            scale.mean[stream], scale.deviation[stream] = value, change
        else:
            rate, deviation = 1 / min(scale.changes[stream], _MEMORY), scale.deviation[stream]
            score = min(max((value - scale.mean[stream]) / deviation, -_FARTHEST), _FARTHEST)
            scale.mean[stream] += rate * score * deviation
            scale.deviation[stream] = deviation * math.sqrt((1 - rate) * (1 + rate * score * score))
    if recent.age % _REVIEW == 0:
        # After a huge jump, the deviation would take many memories to come down to the signal again.
        if 0 < _STALE * scale.excursion[stream] < scale.deviation[stream]:
            scale.changes[stream] = 0
        scale.excursion[stream] = 0.0
    return bool(scale.changes[stream] >= _SETTLED)


@inlined
def range_of(scale: Scale, stream: int) -> float:
    return float(_DEVIATIONS * scale.deviation[stream])


@inlined
def confine(scale: Scale, stream: int, forecast: float, newest: float, horizon: int) -> float:
    """Keep a forecast where the signal can get to. A filter tuned to a clean signal amplifies a jump or a
    stand-in a hundredfold, and a path fed with its own values could run away."""
    travel = 2 * horizon * scale.stride[stream]
    forecast = min(max(forecast, newest - travel), newest + travel)
    mean, reach = scale.mean[stream], _FARTHEST * scale.deviation[stream]
    return float(min(max(forecast, min(mean - reach, newest)), max(mean + reach, newest)))
