"""A Gaussian process's posterior, summarised by its values at a fixed number of centres (KRLS-T).

The published recursion carries the inverse of the Gram matrix K, whose rounding errors grow. Here K = UᵀU
is carried as a factor, which gains a column by a solve and loses one by rotations: both are backward stable.

Arrays have room for one centre over the budget, and are zero beyond the centres in use.
"""

import math
from typing import NamedTuple

from garbf.arrays import Floats
from garbf.compiled import inlined, routine
from garbf.compiled.vectors import LANES, load, splat, store, total

JITTER = 1e-6  # added to K's diagonal, so that repeated states leave it positive definite


class Posterior(NamedTuple):
    upper: Floats
    explained: Floats
    """K less the posterior covariance. Forgetting, back towards the prior, just shrinks it."""
    mean: Floats
    weights: Floats
    """K⁻¹·mean: what each centre's Gaussian is multiplied by."""
    precision: Floats
    """The diagonal of K⁻¹."""


@inlined
def dot(left: Floats, right: Floats, start: int, stop: int) -> float:
    """Over the whole vectors that cover `start` to `stop`."""
    sums = splat(0.0)
    for at in range(start & -LANES, stop, LANES):
        sums += load(left, at) * load(right, at)
    return float(total(sums))


@routine
def _forward(upper: Floats, size: int, vector: Floats, out: Floats) -> None:
    """out = U⁻ᵀ·vector, using `vector` up."""
    out[:] = 0.0
    for row in range(size):
        out[row] = head = vector[row] * (1 / upper[row, row])
        for at in range((row + 1) & -LANES, size, LANES):
            store(vector, at, load(vector, at) - head * load(upper[row], at))


@routine
def _backward(upper: Floats, size: int, vector: Floats, out: Floats) -> None:
    """out = U⁻¹·vector."""
    out[:] = 0.0
    for row in range(size - 1, -1, -1):
        # Entries that were only just written are read singly: a vector load of them would stall.
        edge = min((row + 2 * LANES) & -LANES, size)
        rest = vector[row] - (dot(upper[row], out, edge, size) if edge < size else 0.0)
        for column in range(edge - 1, row, -1):
            rest -= upper[row, column] * out[column]
        out[row] = rest * (1 / upper[row, row])


@routine
def _solve(upper: Floats, size: int, vector: Floats, work: Floats, out: Floats) -> None:
    """out = K⁻¹·vector, leaving U⁻ᵀ·vector in `work`."""
    for at in range(size):
        out[at] = vector[at]
    _forward(upper, size, out, work)
    _backward(upper, size, work, out)


@routine
def add(
    posterior: Posterior, size: int, row: Floats, target: float, ridge: float, forgetting: float, work: Floats
) -> None:
    """Learn `target` at a new centre, whose Gaussians with the `size` others are `row`."""
    upper, explained, mean, weights, precision = posterior
    column, projection, gain = work[0], work[1], work[2]
    _solve(upper, size, row, column, projection)
    novelty = max(1 + JITTER - dot(column, column, 0, size), JITTER)
    upper[size, size], precision[size] = math.sqrt(novelty), 1 / novelty

    # Extend the posterior to the new centre, then take a Kalman step.
    gain[:] = 0.0
    for at in range(size):
        upper[at, size] = column[at]
        precision[at] += projection[at] ** 2 / novelty
        mean[at] *= math.sqrt(forgetting)
        explained[size, at] = explained[at, size] = dot(explained[at], projection, 0, size)
        gain[at] = row[at] - forgetting * explained[size, at]
    explained[size, size] = dot(explained[size], projection, 0, size)
    mean[size] = dot(mean, projection, 0, size)
    gain[size] = max(1 + JITTER - forgetting * explained[size, size], novelty)
    trust, error = 1 / (gain[size] + ridge), target - mean[size]
    for at in range(size + 1):
        share, line = trust * gain[at], explained[at]
        mean[at] += share * error
        for start in range(0, size + 1, LANES):
            store(line, start, forgetting * load(line, start) + share * load(gain, start))
    _solve(upper, size + 1, mean, column, weights)


@routine
def least_informative(posterior: Posterior, size: int) -> int:
    """The centre whose mean the others predict best."""
    chosen, least = size - 1, math.inf
    for at in range(size):
        loss = abs(posterior.weights[at] / posterior.precision[at])
        if loss < least:
            chosen, least = at, loss
    return chosen


@routine
def remove(posterior: Posterior, size: int, centre: int, work: Floats) -> None:
    """Marginalise `centre` out. Those after it move down by one."""
    upper, explained, mean, weights, precision = posterior
    unit, inverse = work[0], work[2]
    unit[:] = 0.0
    unit[centre] = 1.0
    _solve(upper, size, unit, work[1], inverse)
    share = weights[centre] / inverse[centre]
    for at in range(size):
        weights[at] -= share * inverse[at]
        precision[at] = max(precision[at] - inverse[at] ** 2 / inverse[centre], 1 / (1 + JITTER))
        close_gap(upper[at], max(centre, at - 1), size)
        close_gap(explained[at], centre, size)
    for vector in (mean, weights, precision):
        close_gap(vector, centre, size)
    for row in range(centre, size - 1):
        above, below = upper[row], upper[row + 1]
        length = math.sqrt(above[row] ** 2 + below[row] ** 2)
        cosine, sine = above[row] / length, below[row] / length
        for at in range(row & -LANES, size, LANES):
            first, second = load(above, at), load(below, at)
            store(above, at, cosine * first + sine * second)
            store(below, at, cosine * second - sine * first)
        below[row] = 0.0
        for at in range(0, size, LANES):
            store(explained[row], at, load(explained[row + 1], at))
    upper[size - 1], explained[size - 1] = 0.0, 0.0


@inlined
def close_gap(vector: Floats, gap: int, size: int) -> None:
    """Drop one entry. `vector` must end in a whole vector of zeros."""
    for at in range(gap, size, LANES):
        store(vector, at, load(vector, at + 1))
