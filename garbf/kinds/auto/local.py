"""Gaussian networks that are built afresh at every step, on the past states nearest to the present one.

They keep no state but the history, so nothing drifts, and they can be run from any moment in it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from garbf.arrays import Floats, Integers, zeros
from garbf.cholesky import STRIP, bilinear, blank_system, entry
from garbf.compiled import inlined, routine
from garbf.compiled.vectors import Vector, exp, loader, peek, splatter, store
from garbf.kinds.auto.neighbours import BLOCK, Flags, Search, blank_search, measure, nearest

FEWEST_CENTRES = 8
GUIDE_LAGS = 16
_JITTER = 1e-10
_load, _splat = loader(STRIP), splatter(STRIP)


class Design(NamedTuple):
    """One network's settings. Its guide is a linear predictor."""

    centres: int
    reach: int
    """How many past states are searched."""
    lags: int
    searched: int
    """How many of the lags the search compares."""
    decay: float
    """The weight of a lag, over that of the one before."""
    width: float
    """In root-mean-square distances of the centres from the present state."""
    ridge: float
    ageing: float = 0.0
    """In the search, a squared distance is multiplied by this power of the state's age."""
    carry: float = 1.0
    """The share of a state's newest value that is taken off its target."""
    lean: float = 0.0
    """The share of the guide's forecast change that is taken off too."""
    caution: float = 0.0
    """The share of a centre's ridge that goes by the guide's error there: a shock is a poor lesson."""
    clock: float = 0.0
    """Age is one more coordinate: each sample of it is this share of the centres' usual distance."""
    sharp: float = 0.0
    """The weight of a narrower Gaussian in the kernel."""


class Network(NamedTuple):
    design: Design
    taps: Integers
    """Where each coordinate of the present state lies, counted from the newest value."""
    weights: Floats
    handicap: Floats


class Workspace(NamedTuple):
    guide: Floats
    """The guide's weights for the differences of the older values from the newest."""
    search: Search
    centres: Floats
    """[coordinate, centre], measured from the present state."""
    norms: Floats
    targets: Floats
    shocks: Floats
    system: Floats


def network(design: Design) -> Network:
    lags, ages = np.arange(design.lags), np.arange(1.0, design.reach + BLOCK + 1)
    return Network(design, lags, np.power(design.decay, lags), ages**design.ageing)


def workspace(designs: Sequence[Design]) -> Workspace:
    reach, lags = max(d.reach for d in designs), max(d.lags for d in designs)
    columns = max(d.centres for d in designs) + STRIP & -STRIP
    per_centre = zeros(lags + 1, columns), zeros(columns), zeros(columns), zeros(columns)
    return Workspace(zeros(GUIDE_LAGS), blank_search(reach), *per_centre, blank_system(columns))


@routine
def forecast(
    network: Network, work: Workspace, values: Floats, known: Flags, horizon: int, bound: float
) -> float:
    """The value `horizon` after values[0]. Only as many values count as `known` is long."""
    design, system = network.design, work.system
    size = _choose_centres(network, work.search, values, known, horizon, bound)
    if size < FEWEST_CENTRES:
        return float(values[0])
    change, shock = _set_targets(design, work, values, horizon, size)
    spread = _place_centres(network, work, values, horizon, size)
    if spread > 0:
        gain, k, y = -0.5 / (spread * design.width**2), entry(0, size), entry(0, size + 1)
        _fill_gram(work, design.lags + 1, size, gain, design.sharp)
        for at in range(size):
            # Far centres get more ridge: the network is least true there.
            doubt = 1 + design.caution * (peek(work.shocks, at) / shock - 1) if shock > 0 else 1.0
            far = peek(work.norms, at) / spread
            system[entry(at, at)] += design.ridge * doubt * far * (0.7 + 0.3 * far)
        for at in range(0, size, STRIP):
            store(work.norms, at, _kernel(gain * _load(work.norms, at), design.sharp))
        for at in range(size):
            store(system, k + at * STRIP, peek(work.norms, at))
            store(system, y + at * STRIP, peek(work.targets, at))
        change += bilinear(system, size, _JITTER)
    return float(values[0] + (change if abs(change) <= bound else 0.0))


@inlined
def _kernel(power: Vector, sharp: float) -> Vector:
    """A Gaussian, a little of a narrower one, and a constant term."""
    wide = exp(power)
    narrow = wide * wide
    narrow *= narrow
    return wide + sharp * narrow * narrow + 1.0


@inlined
def _choose_centres(
    network: Network, search: Search, values: Floats, known: Flags, horizon: int, bound: float
) -> int:
    """Put the ages of the nearest states' targets in `search.ages`, and return how many there are."""
    design, ages = network.design, search.ages
    count = min(design.reach, len(known) - horizon - max(design.lags, GUIDE_LAGS * _is_guided(design)))
    if count < FEWEST_CENTRES:
        return 0
    searched = network.taps[: design.searched]
    measure(values, searched, network.weights, network.handicap, horizon, count, search.distances)
    usable = 0
    for at in range(nearest(search, known[:count], design.centres)):
        age = ages[usable] = ages[at]
        usable += abs(peek(values, age) - peek(values, age + horizon)) <= bound
    return usable


@inlined
def _is_guided(design: Design) -> bool:
    return design.lean + design.caution > 0


@inlined
def _guided_change(design: Design, guide: Floats, values: Floats, back: int) -> float:
    change = 0.0
    if _is_guided(design):
        for lag in range(GUIDE_LAGS):
            change += peek(guide, lag) * (peek(values, back + 1 + lag) - peek(values, back))
    return change


@inlined
def _set_targets(
    design: Design, work: Workspace, values: Floats, horizon: int, size: int
) -> tuple[float, float]:
    """Returns the change to forecast if the network adds nothing, and the mean of the guide's errors."""
    mean = shock = 0.0
    for at in range(size):
        back = work.search.ages[at] + horizon
        origin, guided = peek(values, back), _guided_change(design, work.guide, values, back)
        change = peek(values, back - horizon) - origin
        work.targets[at] = change + (1 - design.carry) * (origin - values[0]) - design.lean * guided
        work.shocks[at] = abs(change - guided)
        mean, shock = mean + work.targets[at], shock + work.shocks[at]
    for at in range(size):
        work.targets[at] -= mean / size
    return mean / size + design.lean * _guided_change(design, work.guide, values, 0), shock / size


@inlined
def _place_centres(network: Network, work: Workspace, values: Floats, horizon: int, size: int) -> float:
    """Fill `centres` and their squared `norms`, and return the mean of those."""
    lags, ages = network.design.lags, work.search.ages
    for coordinate in range(lags):
        tap, weight, row = network.taps[coordinate], network.weights[coordinate], work.centres[coordinate]
        now = peek(values, tap)
        for at in range(size):
            row[at] = weight * (peek(values, tap + horizon + ages[at]) - now)
    for at in range(0, size, STRIP):
        squares = _splat(0.0)
        for coordinate in range(lags):
            squares += _load(work.centres[coordinate], at) * _load(work.centres[coordinate], at)
        store(work.norms, at, squares)
    tick = network.design.clock * (sum(work.norms[:size]) / size) ** 0.5
    for at in range(size):
        work.centres[lags, at] = tick * (ages[at] + 1)
        work.norms[at] += work.centres[lags, at] ** 2
    return float(sum(work.norms[:size]) / size)


@inlined
def _fill_gram(work: Workspace, coordinates: int, size: int, gain: float, sharp: float) -> None:
    """The upper triangle, four rows of a strip at a time."""
    centres, norms, pitch = work.centres, work.norms, work.centres.shape[1]
    for column in range(0, size, STRIP):
        for row in range(0, min(column + STRIP, size), 4):
            a = b = c = d = _splat(0.0)
            for start in range(0, coordinates * pitch, pitch):
                other = _load(centres, start + column)
                a += other * peek(centres, start + row)
                b += other * peek(centres, start + row + 1)
                c += other * peek(centres, start + row + 2)
                d += other * peek(centres, start + row + 3)
            for at, products in enumerate((a, b, c, d)):
                squares = _load(norms, column) + peek(norms, row + at) - 2.0 * products
                store(work.system, entry(row + at, column), _kernel(gain * squares, sharp))
