"""Gaussian networks that are built afresh at every step, on the past states nearest to the present one.

They keep no state but the history, so nothing drifts, and they can be run from any moment in it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from garbf.arrays import Floats, Integers, zeros
from garbf.cholesky import STRIP, bilinear, blank_system, entry
from garbf.compiled import inlined, routine
from garbf.compiled.vectors import exp, loader, peek, splatter, store
from garbf.kinds.auto.neighbours import BLOCK, Found, blank_found, measure, select, shortlist

Flags = NDArray[np.bool_]

_FEWEST_CENTRES = 8
_JITTER = 1e-10
_load, _splat = loader(STRIP), splatter(STRIP)


class Design(NamedTuple):
    """One member's settings."""

    centres: int
    reach: int
    """How many past states are searched."""
    lags: int
    searched_lags: int
    decay: float
    """The weight of a lag, over that of the one before."""
    width: float
    """In root-mean-square distances of the centres from the present state."""
    ridge: float
    ageing: float
    """In the search, a squared distance is multiplied by this power of the state's age."""
    relative: bool
    """Whether the targets are changes, rather than values."""


class Network(NamedTuple):
    design: Design
    taps: Integers
    """Where each coordinate of the present state lies, counted from the newest value."""
    weights: Floats
    handicap: Floats


class Workspace(NamedTuple):
    found: Found
    centres: Floats
    """[coordinate, centre], measured from the present state."""
    norms: Floats
    row: Floats
    system: Floats


def network(design: Design) -> Network:
    lags, ages = np.arange(design.lags), np.arange(1.0, design.reach + BLOCK + 1)
    return Network(design, lags, np.power(design.decay, lags), ages**design.ageing)


def workspace(designs: list[Design]) -> Workspace:
    reach, lags = max(d.reach for d in designs), max(d.lags for d in designs)
    columns = max(d.centres for d in designs) + BLOCK & -STRIP
    found = blank_found(reach, columns)
    return Workspace(found, zeros(lags, columns), zeros(columns), zeros(columns), blank_system(columns))


@routine
def forecast(
    network: Network, work: Workspace, values: Floats, known: Flags, held: int, horizon: int, bound: float
) -> float:
    """The value `horizon` after values[0], from the `held` newest values."""
    design = network.design
    size = _choose_centres(network, work.found, values, known, held, horizon, bound)
    if size < _FEWEST_CENTRES:
        return float(values[0])
    ages, system, k, y = work.found.ages, work.system, entry(0, size), entry(0, size + 1)
    spread = _place_centres(network, work, values, horizon, size)
    mean = 0.0
    for at in range(size):
        mean += _target(values, ages[at], horizon, design.relative) / size
    if not spread > 0:
        return float(values[0] + mean)
    gain = -0.5 / (spread * design.width**2)
    _fill_gram(work, design.lags, size, gain)
    for at in range(0, size, STRIP):
        store(work.row, at, exp(gain * _load(work.norms, at)) + 1.0)
    for at in range(size):
        # Far centres get more ridge: the network is least true there.
        system[entry(at, at)] += design.ridge * work.norms[at] / spread
        store(system, k + at * STRIP, work.row[at])
        store(system, y + at * STRIP, _target(values, ages[at], horizon, design.relative) - mean)
    change = mean + bilinear(system, size, _JITTER)
    return float(values[0] + (change if abs(change) <= bound else 0.0))


@inlined
def _target(values: Floats, age: int, horizon: int, relative: bool) -> float:
    return float(peek(values, age) - peek(values, age + horizon if relative else 0))


@inlined
def _choose_centres(
    network: Network, found: Found, values: Floats, known: Flags, held: int, horizon: int, bound: float
) -> int:
    """Put the ages of the nearest states' targets in `found.ages`, and return how many there are."""
    design = network.design
    count = min(design.reach, held - horizon - design.lags)
    if count < _FEWEST_CENTRES:
        return 0
    searched = design.searched_lags
    measure(
        values, network.taps[:searched], network.weights, network.handicap, horizon, count, found.distances
    )
    usable = 0
    for at in range(shortlist(found, count, design.centres)):
        age = found.ages[at]
        found.ages[usable], found.distances[usable] = age, found.distances[at]
        usable += known[age] & (abs(peek(values, age) - peek(values, age + horizon)) <= bound)
    select(found, usable, design.centres)
    return min(usable, design.centres)


@inlined
def _place_centres(network: Network, work: Workspace, values: Floats, horizon: int, size: int) -> float:
    """Fill `centres` and their squared `norms`, and return the mean of those."""
    work.norms[:] = 0.0
    for coordinate in range(network.design.lags):
        tap, weight, row = network.taps[coordinate], network.weights[coordinate], work.centres[coordinate]
        now = peek(values, tap)
        for at in range(size):
            row[at] = weight * (peek(values, tap + horizon + work.found.ages[at]) - now)
        for at in range(0, size, STRIP):
            store(work.norms, at, _load(work.norms, at) + _load(row, at) * _load(row, at))
    return float(sum(work.norms[:size]) / size)


@inlined
def _fill_gram(work: Workspace, lags: int, size: int, gain: float) -> None:
    """The upper triangle of the Gaussians' Gram matrix, plus 1 for a constant term."""
    centres, norms, system = work.centres, work.norms, work.system
    pitch = centres.shape[1]
    for column in range(0, size, STRIP):
        across = _load(norms, column)
        for row in range(0, min(column + STRIP, size), 4):
            a = b = c = d = _splat(0.0)
            for start in range(0, lags * pitch, pitch):
                other = _load(centres, start + column)
                a += other * peek(centres, start + row)
                b += other * peek(centres, start + row + 1)
                c += other * peek(centres, start + row + 2)
                d += other * peek(centres, start + row + 3)
            for at, products in enumerate((a, b, c, d)):
                squares = across + peek(norms, row + at) - 2.0 * products
                store(system, entry(row + at, column), exp(gain * squares) + 1.0)
