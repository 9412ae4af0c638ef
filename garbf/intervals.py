"""Prediction intervals for every kind, from its own past errors.

Each error is divided by the running mean absolute error that held when its forecast was made. A fading
histogram of these ratios then gives any quantile: the scale follows bursts, the histogram the tails' shape.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from garbf.arrays import Floats, Integers, counters
from garbf.compiled import Kernel, inlined, routine

_SCALE_MEMORY = 16
_HALF_LIFE = 512  # errors, in the histogram
_PRIOR_WEIGHT = 4.0  # errors' worth of belief in a Laplace distribution
_MOST_SURPRISE = 1e6

# Four bins an octave from 2^-8 to 2^10, read straight from a float's exponent and two leading bits.
_BINS = 72
_BIN_SHIFT = 50
_FIRST_BIN = int(np.float64(2.0**-8).view(np.int64)) >> _BIN_SHIFT
_EDGES = ((_FIRST_BIN + np.arange(_BINS + 1)) << _BIN_SHIFT).view(np.float64)
_EDGES[0] = 0.0


class Errors(NamedTuple):
    latest: Floats
    """The newest forecast."""
    pending: Floats
    """[stream, age % horizon, 2]: each forecast whose target is still to come, and the scale at its time."""
    scale: Floats
    histogram: NDArray[np.float32]
    count: Integers  # type: ignore[assignment]
    absolute_sum: Floats
    square_sum: Floats


def blank_errors(streams: int, horizon: int) -> Errors:
    latest, scale, absolute_sum, square_sum = np.zeros((4, streams))
    pending, histogram = np.zeros((streams, horizon, 2)), np.zeros((streams, _BINS), np.float32)
    return Errors(latest, pending, scale, histogram, counters(streams), absolute_sum, square_sum)


@inlined
def track(errors: Errors, stream: int, age: int, value: float, known: bool, forecast: float) -> float:
    """Score the forecast that was made for `value`, and file the new one.

    Returns the surprise: the error as a multiple of the usual one, or NaN if nothing was scored.
    """
    horizon = errors.pending.shape[1]
    slot = errors.pending[stream, age % horizon if horizon > 1 else 0]
    error, scale_then = abs(value - slot[0]), slot[1]
    surprise = math.nan
    if known and age >= horizon and error < math.inf:
        count = errors.count[stream] = errors.count[stream] + 1
        errors.absolute_sum[stream] += error
        errors.square_sum[stream] += error * error
        errors.scale[stream] += (error - errors.scale[stream]) / min(count, _SCALE_MEMORY)
        if count > horizon:
            surprise = min(error / scale_then, _MOST_SURPRISE) if error > 0 else 0.0
            index = int(np.float64(surprise).view(np.int64) >> _BIN_SHIFT) - _FIRST_BIN
            errors.histogram[stream, min(max(index, 0), _BINS - 1)] += 1
            if count % _HALF_LIFE == 0:
                for index in range(_BINS):
                    errors.histogram[stream, index] *= 0.5
    slot[0], slot[1] = forecast, errors.scale[stream]
    return surprise


@inlined
def half_width(errors: Errors, stream: int, coverage: float) -> float:
    if errors.count[stream] == 0:
        return math.inf
    return float(errors.scale[stream] * _quantile(errors.histogram[stream], coverage))


@routine
def _quantile(histogram: NDArray[np.float32], coverage: float) -> float:
    weight = 0.0
    for index in range(_BINS):
        weight += histogram[index]
    beyond, seen = (1 - coverage) * weight, 0.0
    for index in range(_BINS - 1, -1, -1):
        if histogram[index] > beyond:
            seen = _EDGES[index + 1] - (_EDGES[index + 1] - _EDGES[index]) * beyond / histogram[index]
            break
        beyond -= histogram[index]
    return (weight * seen - _PRIOR_WEIGHT * math.log(1 - coverage)) / (weight + _PRIOR_WEIGHT)


@Kernel
def half_widths(errors: Errors, streams: Integers, coverage: float, out: Floats) -> None:
    for at in range(len(streams)):
        out[at] = half_width(errors, streams[at], coverage)
