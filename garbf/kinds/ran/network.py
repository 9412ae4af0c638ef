"""The network  y = weights · [1, x, activations],  held in the data's own units.

Loops run over whole vectors of units. Places past the last unit have no height and no activation.
"""

import math
from typing import NamedTuple

from garbf.arrays import Floats, Integers, counters, zeros
from garbf.compiled import inlined, routine
from garbf.compiled.vectors import Vector, exp, first_lanes, lane, minimum, peek, store, total
from garbf.kinds.ran.covariance import Covariance, blank_covariance, forget, remove
from garbf.kinds.ran.lanes import LANES, load, padded, splat, whole_vectors

CENTRE, SHARPNESS, CENTRE_VARIANCE, WIDTH_VARIANCE = range(4)
"""A unit's numbers along one input. Sharpness is 1 / width; only Kalman training keeps the variances."""
_CENTRE_PRIOR = 0.2  # variances at birth: in squared widths,
_WIDTH_PRIOR = 0.15  # and of the width's logarithm
_USAGE_MEMORY = 200
_IDLE = 1e-3  # usage
_HUGE = 1e308


class Network(NamedTuple):
    """In a bank, each array has a leading stream axis; `network_of` gives one stream's part."""

    sizes: Integers
    """The number of units, and of inputs that they see."""
    seen: Integers
    shapes: Floats
    """[input, CENTRE…WIDTH_VARIANCE, unit], for every input, seen or not."""
    weights: Floats
    covariance: Covariance
    """Of the weights; empty unless they are filtered or refitted."""
    usage: Floats
    """[unit]: its recent mean activation."""
    born: Integers


UNITS, SEEN = range(2)


def blank_network(streams: int, inputs: int, units: int, kalman: bool, refits: bool) -> Network:
    room = whole_vectors(units)
    weights = whole_vectors(1 + inputs) + room
    return Network(
        counters(streams, 2),
        counters(streams, inputs),
        zeros(streams, inputs, 4 if kalman else 2, room),
        zeros(streams, weights),
        blank_covariance(streams, weights if kalman or refits else 0),
        zeros(streams, room),
        counters(streams, units),
    )


@inlined
def network_of(bank: Network, stream: int) -> Network:
    variances, tiles, owed = bank.covariance
    return Network(
        bank.sizes[stream],
        bank.seen[stream],
        bank.shapes[stream],
        bank.weights[stream],
        Covariance(variances[stream], tiles[stream], owed[stream]),
        bank.usage[stream],
        bank.born[stream],
    )


@inlined
def first_unit(net: Network) -> int:
    """Where the units begin among the weights and features."""
    return padded(1 + len(net.seen))


@inlined
def weight_count(net: Network) -> int:
    return int(first_unit(net) + net.sizes[UNITS])


@inlined
def is_kalman(net: Network) -> bool:
    return bool(net.shapes.shape[1] > CENTRE_VARIANCE)


@inlined
def evaluate(net: Network, point: Floats, features: Floats) -> float:
    """The output at `point`. Leaves the activations in `features`."""
    units, first, room = net.sizes[UNITS], first_unit(net), net.shapes.shape[2]
    stride, hidden = net.shapes.shape[1] * room, splat(0.0)
    for unit in range(0, units, LANES):
        exponent = splat(0.0)
        for at in range(net.sizes[SEEN]):
            x, shape = peek(point, net.seen[at]), net.seen[at] * stride + unit
            u = (x - load(net.shapes, shape)) * load(net.shapes, shape + SHARPNESS * room)
            exponent -= u * u
        activation = first_lanes(exp(exponent), units - unit)
        store(features, first + unit, activation)
        hidden += activation * load(net.weights, first + unit)
    output: float = net.weights[0]
    for at in range(len(point)):
        output += net.weights[1 + at] * point[at]
    return float(output + total(hidden))


@inlined
def nearest(net: Network, point: Floats) -> float:
    """The distance from `point` to the nearest centre."""
    units, least = net.sizes[UNITS], splat(math.inf)
    for unit in range(0, units, LANES):
        squared = _beyond(units - unit)
        for at in range(net.sizes[SEEN]):
            offset = point[net.seen[at]] - load(net.shapes[net.seen[at], CENTRE], unit)
            squared += offset * offset
        least = minimum(squared, least)
    return math.sqrt(_least_lane(least))


@inlined
def _beyond(count: int) -> Vector:
    """Zero in the first `count` lanes, and in the rest too large to be the least of anything."""
    return _HUGE - first_lanes(splat(_HUGE), count)


@inlined
def _least_lane(vector: Vector) -> float:
    least = math.inf
    for at in range(LANES):
        least = min(least, lane(vector, at))
    return least


@inlined
def vacancy(net: Network) -> int:
    """The place for a new unit: a free one, else that of a unit which has long been idle, else −1."""
    units: int = net.sizes[UNITS]
    if units < len(net.born):
        return units
    least = splat(1.0)
    for unit in range(0, units, LANES):
        least = minimum(load(net.usage, unit) + _beyond(units - unit), least)
    for unit in range(units if _least_lane(least) <= _IDLE else 0):
        if net.usage[unit] <= _IDLE:
            return unit
    return -1


@inlined
def track_usage(net: Network, features: Floats) -> None:
    for unit in range(0, net.sizes[UNITS], LANES):
        usage, activation = load(net.usage, unit), load(features, first_unit(net) + unit)
        store(net.usage, unit, usage + (activation - usage) * (1 / _USAGE_MEMORY))


@routine
def add_unit(net: Network, unit: int, point: Floats, width: float, age: int) -> None:
    """Centre a unit of no height on `point`, in the place that `vacancy` gave."""
    net.sizes[UNITS] = max(net.sizes[UNITS], unit + 1)
    net.born[unit], net.usage[unit], net.weights[first_unit(net) + unit] = age, 1.0, 0.0
    for at in range(len(point)):
        net.shapes[at, CENTRE, unit], net.shapes[at, SHARPNESS, unit] = point[at], 1 / width
        if is_kalman(net):
            net.shapes[at, CENTRE_VARIANCE, unit] = _CENTRE_PRIOR
            net.shapes[at, WIDTH_VARIANCE, unit] = _WIDTH_PRIOR
    if is_kalman(net):
        forget(net.covariance, weight_count(net), first_unit(net) + unit)


@routine
def remove_unit(net: Network, unit: int) -> None:
    """Move the last unit into the place of `unit`."""
    first, last = first_unit(net), net.sizes[UNITS] - 1
    if len(net.covariance.variances):
        remove(net.covariance, weight_count(net), first + unit)
    net.sizes[UNITS], net.born[unit], net.usage[unit] = last, net.born[last], net.usage[last]
    net.weights[first + unit], net.weights[first + last] = net.weights[first + last], 0.0
    for at in range(len(net.shapes)):
        for number in range(net.shapes.shape[1]):
            net.shapes[at, number, unit], net.shapes[at, number, last] = net.shapes[at, number, last], 0.0


@routine
def doubt_weights(net: Network, count: int) -> None:
    """Make the first `count` weights as uncertain as new ones."""
    for at in range(count):
        forget(net.covariance, weight_count(net), at)
