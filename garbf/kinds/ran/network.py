"""The network  y = weights · [1, x, activations],  held in the data's own units.

Loops run over whole vectors of units. Places past the last unit have no height and no activation.
"""

import math
from typing import NamedTuple

import numpy as np

from garbf.arrays import Floats, Integers, counters, zeros
from garbf.compiled import inlined, routine
from garbf.compiled.vectors import LANES, exp, load, padded, splat, store, total

CENTRE, SHARPNESS, CENTRE_VARIANCE, WIDTH_VARIANCE = range(4)
"""A unit's numbers along one input. Sharpness is 1 / width; only Kalman training keeps the variances."""
WEIGHT_PRIOR = 0.3  # variances at birth: in squared ranges,
_CENTRE_PRIOR = 0.2  # in squared widths,
_WIDTH_PRIOR = 0.15  # and of the width's logarithm
_IDLE = 1e-3


class Network(NamedTuple):
    """In a bank, each array has a leading stream axis; `network_of` gives one stream's part."""

    sizes: Integers
    """The number of units, and of inputs that they see."""
    seen: Integers
    shapes: Floats
    """[input, CENTRE…WIDTH_VARIANCE, unit], for every input, seen or not."""
    weights: Floats
    covariance: Floats
    usage: Floats
    """[unit]: its recent mean activation."""
    born: Integers


UNITS, SEEN = range(2)


def blank_network(streams: int, inputs: int, units: int, kalman: bool, refits: bool) -> Network:
    room = -(-units // LANES) * LANES
    weights = -(-(1 + inputs) // LANES) * LANES + room
    filtered = weights if kalman or refits else 0
    return Network(
        counters(streams, 2),
        counters(streams, inputs),
        zeros(streams, inputs, 4 if kalman else 2, room),
        zeros(streams, weights),
        zeros(streams, filtered, filtered),
        zeros(streams, room),
        np.zeros((streams, units), np.int64),
    )


@inlined
def network_of(bank: Network, stream: int) -> Network:
    return Network(
        bank.sizes[stream],
        bank.seen[stream],
        bank.shapes[stream],
        bank.weights[stream],
        bank.covariance[stream],
        bank.usage[stream],
        bank.born[stream],
    )


@inlined
def first_unit(net: Network) -> int:
    """Where the units begin among the weights and features."""
    return padded(1 + len(net.seen))


@inlined
def is_kalman(net: Network) -> bool:
    return bool(net.shapes.shape[1] > CENTRE_VARIANCE)


@routine
def evaluate(net: Network, point: Floats, features: Floats) -> float:
    """The output at `point`. Leaves the activations in `features`."""
    units, first, room = net.sizes[UNITS], first_unit(net), net.shapes.shape[2]
    stride, hidden = net.shapes.shape[1] * room, splat(0.0)
    for unit in range(0, units, LANES):
        store(features, first + unit, hidden)
    for at in range(net.sizes[SEEN]):
        x, shape = point[net.seen[at]], net.seen[at] * stride
        for unit in range(0, units, LANES):
            u = (x - load(net.shapes, shape + unit)) * load(net.shapes, shape + SHARPNESS * room + unit)
            store(features, first + unit, load(features, first + unit) - u * u)
    for at in range(first, first + units, LANES):
        activation = exp(load(features, at))
        store(features, at, activation)
        hidden += activation * load(net.weights, at)
    for at in range(first + units, padded(first + units)):
        features[at] = 0.0
    output: float = net.weights[0]
    for at in range(len(point)):
        output += net.weights[1 + at] * point[at]
    return float(output + total(hidden))


@routine
def nearest(net: Network, point: Floats, scratch: Floats) -> float:
    """The distance from `point` to the nearest centre."""
    units, least = net.sizes[UNITS], math.inf
    for unit in range(0, units, LANES):
        squared = splat(0.0)
        for at in range(net.sizes[SEEN]):
            offset = point[net.seen[at]] - load(net.shapes[net.seen[at], CENTRE], unit)
            squared += offset * offset
        store(scratch, unit, squared)
    for unit in range(units):
        least = min(least, scratch[unit])
    return math.sqrt(least)


@routine
def add_unit(net: Network, point: Floats, width: float, age: int) -> int:
    """Centre a unit of no height on `point`, and return its place. A full network gives it the place of
    one that has long been idle, or returns −1."""
    unit: int = net.sizes[UNITS]
    if unit < len(net.born):
        net.sizes[UNITS] += 1
    else:
        unit -= 1
        while unit >= 0 and net.usage[unit] > _IDLE:
            unit -= 1
        if unit < 0:
            return -1
    net.born[unit], net.usage[unit], net.weights[first_unit(net) + unit] = age, 1.0, 0.0
    for at in range(len(point)):
        net.shapes[at, CENTRE, unit], net.shapes[at, SHARPNESS, unit] = point[at], 1 / width
        if is_kalman(net):
            net.shapes[at, CENTRE_VARIANCE, unit] = _CENTRE_PRIOR
            net.shapes[at, WIDTH_VARIANCE, unit] = _WIDTH_PRIOR
    if is_kalman(net):
        doubt_weight(net.covariance, first_unit(net) + unit)
    return unit


@routine
def doubt_weight(covariance: Floats, at: int) -> None:
    """Make one weight uncertain, and independent of the others."""
    for other in range(len(covariance)):
        covariance[at, other] = covariance[other, at] = 0.0
    covariance[at, at] = WEIGHT_PRIOR


@routine
def remove_unit(net: Network, unit: int) -> None:
    """Move the last unit into the place of `unit`."""
    net.sizes[UNITS] = last = net.sizes[UNITS] - 1
    to, source = first_unit(net) + unit, first_unit(net) + last
    net.born[unit], net.usage[unit], net.weights[to] = net.born[last], net.usage[last], net.weights[source]
    net.weights[source] = 0.0
    for at in range(len(net.shapes)):
        for number in range(net.shapes.shape[1]):
            net.shapes[at, number, unit] = net.shapes[at, number, last]
    for other in range(source):
        net.covariance[to, other] = net.covariance[other, to] = net.covariance[source, other]
    net.covariance[to, to] = net.covariance[source, source]
