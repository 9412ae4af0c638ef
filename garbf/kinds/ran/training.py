"""Two ways to learn from one error: Platt's gradient step, and an extended Kalman filter.

Errors and variances are measured in the signal's range, so a step is the same in any units. With
u = (x − c)/w along one input and slope = 2·height·activation, the output moves by slope·u when the
centre moves by one width, and by slope·u² when log w moves by one.
"""

import math
from typing import NamedTuple

from garbf.arrays import Floats
from garbf.compiled import inlined
from garbf.compiled.vectors import maximum, store, total
from garbf.kinds.ran.covariance import downdate, multiply
from garbf.kinds.ran.lanes import LANES, load, splat
from garbf.kinds.ran.network import (
    CENTRE,
    CENTRE_VARIANCE,
    SEEN,
    SHARPNESS,
    UNITS,
    WIDTH_VARIANCE,
    Network,
    first_unit,
    weight_count,
)

_LINEAR_SHARE = 0.3  # of the rate: more slows the units at long horizons
_DRIFT = 1e-3  # the variance that each weight gains a step, as a share of the noise


class Work(NamedTuple):
    """Scratch that all streams share."""

    point: Floats
    means: Floats
    """What the filter measures each input from."""
    features: Floats
    """1, the point less its mean and in ranges (zero under gradient training), then the activations."""
    slopes: Floats
    gain: Floats


@inlined
def gradient_step(net: Network, work: Work, error: float, span: float, rate: float) -> None:
    units, first = net.sizes[UNITS], first_unit(net)
    power = splat(0.0)
    for at in range(first, first + units, LANES):
        power += load(work.features, at) * load(work.features, at)
    step = error * span * min(rate, 1 / (1 + total(power)))  # a longer one would overshoot the target
    net.weights[0] += step
    for unit in range(0, units, LANES):
        change, height = step * load(work.features, first + unit), load(net.weights, first + unit)
        store(work.slopes, unit, 2 * height * change)
        store(net.weights, first + unit, height + change)
    for at in range(net.sizes[SEEN]):
        x, shape = work.point[net.seen[at]], net.shapes[net.seen[at]]
        for unit in range(0, units, LANES):
            centre, sharpness = load(shape[CENTRE], unit), load(shape[SHARPNESS], unit)
            pull = load(work.slopes, unit) * sharpness * sharpness
            store(shape[CENTRE], unit, centre + pull * (x - centre))


@inlined
def linear_step(weights: Floats, point: Floats, lags: int, newest: int, error: float, rate: float) -> None:
    """A normalised gradient step on the inputs' weights, with each lag measured from the newest value."""
    power = error * error
    for at in range(len(point)):
        power += (point[at] - point[newest] * (at < lags)) ** 2
    for at in range(len(point) if power > 0 else 0):
        change = _LINEAR_SHARE * rate * error / power * (point[at] - point[newest] * (at < lags))
        weights[1 + at] += change
        weights[1 + newest] -= change * (at < lags)


@inlined
def kalman_step(net: Network, work: Work, error: float, span: float, noise: float) -> None:
    """The weights share a full covariance. Each centre and width has a variance of its own, which costs
    little accuracy and keeps a step at O(units²)."""
    variance = _move_shapes(net, work, error, span, noise + project(net, work))
    correct(net, work, error, span, variance, _DRIFT * noise)


@inlined
def _move_shapes(net: Network, work: Work, error: float, span: float, variance: float) -> float:
    """Add the centres' and widths' part to the error's `variance`, update them, and return that sum."""
    units, first, added, twice = net.sizes[UNITS], first_unit(net), splat(0.0), 2 / span
    for unit in range(0, units, LANES):
        store(work.slopes, unit, twice * load(net.weights, first + unit) * load(work.features, first + unit))
    for at in range(net.sizes[SEEN]):
        x, shape = work.point[net.seen[at]], net.shapes[net.seen[at]]
        for unit in range(0, units, LANES):
            u = (x - load(shape[CENTRE], unit)) * load(shape[SHARPNESS], unit)
            by_centre = load(work.slopes, unit) * u
            by_width = by_centre * u
            added += by_centre * by_centre * load(shape[CENTRE_VARIANCE], unit)
            added += by_width * by_width * load(shape[WIDTH_VARIANCE], unit)
    variance += total(added)
    precision, step = 1 / variance, error / variance
    for at in range(net.sizes[SEEN]):
        x, shape = work.point[net.seen[at]], net.shapes[net.seen[at]]
        for unit in range(0, units, LANES):
            centre, sharpness = load(shape[CENTRE], unit), load(shape[SHARPNESS], unit)
            of_centre, of_width = load(shape[CENTRE_VARIANCE], unit), load(shape[WIDTH_VARIANCE], unit)
            slope, u = load(work.slopes, unit), (x - centre) * sharpness
            centre_gain, width_gain = of_centre * slope * u, of_width * slope * u * u
            store(shape[CENTRE], unit, centre + step * of_centre * slope * (x - centre))
            store(shape[SHARPNESS], unit, sharpness * maximum(1 - step * width_gain, 0.5))
            store(shape[CENTRE_VARIANCE], unit, of_centre - precision * centre_gain * centre_gain)
            store(shape[WIDTH_VARIANCE], unit, of_width - precision * width_gain * width_gain)
    return float(variance)


@inlined
def project(net: Network, work: Work) -> float:
    """Put covariance · features in `work.gain`, and return the variance that the weights give the output."""
    return multiply(net.covariance, weight_count(net), work.features, work.gain, work.slopes)


@inlined
def correct(net: Network, work: Work, error: float, span: float, variance: float, drift: float) -> None:
    """Update the weights and their covariance along `work.gain`, for an error of the given variance."""
    first, gain, root = first_unit(net), work.gain, 1 / math.sqrt(variance)
    size, step = weight_count(net), error * root
    for at in range(0, size, LANES):
        store(gain, at, root * load(gain, at))
    bias = span * gain[0]
    for at in range(len(work.point)):
        # The filter sees this input centred and scaled; the weights apply to it as it comes.
        net.weights[1 + at] += step * gain[1 + at]
        bias -= gain[1 + at] * work.means[at]
    net.weights[0] += step * bias
    for at in range(first, size, LANES):
        store(net.weights, at, load(net.weights, at) + step * span * load(gain, at))
    downdate(net.covariance, size, gain, drift)
