"""The sliding window of centres, and the distances among them.

A centre is a past state of the stream, so it is kept as the time of that state and read from the history.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from garbf.arrays import Floats, Integers, counters, zeros
from garbf.compiled import inlined
from garbf.compiled.vectors import REGISTER, Vector, first_lanes, loader, peek, splatter, store, total
from garbf.embedding import Embedding, embed
from garbf.history import Recent

WIDE = 8
load_wide, splat_wide = loader(WIDE), splatter(WIDE)

_BLOCK = 4 * REGISTER  # states measured at once: enough registers to keep the multipliers busy
_FLOOR = 1e-12  # of a state's squared norm: on a ramp the trace is rounding noise


class Metric(NamedTuple):
    embedding: Embedding
    weights: Floats
    """Of each coordinate of a state."""
    query: Floats
    """Scratch for the weighted state that is being measured."""
    distances: Floats
    """Scratch for its squared distances."""
    paired: int
    """How many of the first lags are 0, 1, 2 and so on, in whole pairs of registers."""


class Window(NamedTuple):
    """Arrays are [stream, centre], newest first."""

    size: Integers
    born: Floats
    """The stream's age at the centre's state."""
    spread: Floats
    """The sum of the centre's squared distances to newer centres. A centre that leaves takes its own
    sum along, so nothing is ever subtracted and no rounding builds up."""
    staged: Floats
    """The centre's squared distance to the last state measured, which is the next centre."""


def metric(embedding: Embedding, weights: Floats, centres: int) -> Metric:
    in_order = int(np.cumprod(embedding.lags == np.arange(len(embedding.lags))).sum())
    distances = zeros(centres + 1 + _BLOCK)
    return Metric(embedding, weights, np.empty(embedding.size), distances, in_order & -2 * REGISTER)


def row_length(centres: int) -> int:
    """Room for one centre too many, and for vectors that start one place late."""
    return (centres + 2 * WIDE) & -WIDE


def blank_window(streams: int, centres: int) -> Window:
    born, spread, staged = (zeros(streams, row_length(centres)) for _ in range(3))
    return Window(counters(streams), born, spread, staged)


@inlined
def push(row: Floats, size: int, value: float) -> None:
    """Put `value` before the first `size` entries."""
    for at in range((size - 1) & -WIDE, -1, -WIDE):
        store(row, at + 1, load_wide(row, at))
    row[0] = value


@inlined
def admit(window: Window, stream: int, born: int) -> None:
    """Make the staged state the newest centre."""
    size, spread, staged = window.size[stream], window.spread[stream], window.staged[stream]
    for at in range((size - 1) & -WIDE, -1, -WIDE):
        store(spread, at + 1, load_wide(spread, at) + load_wide(staged, at))
    spread[0] = 0.0
    push(window.born[stream], size, born)
    window.size[stream] = size + 1


@inlined
def retire(window: Window, stream: int, recent: Recent, most: int, span: int) -> bool:
    """Drop the oldest centre if there is one too many, or if gaps have pushed it out of the history."""
    size = window.size[stream]
    leaves: bool = size > most or (
        size > 0 and recent.age - window.born[stream, size - 1] + span >= len(recent.values)
    )
    window.size[stream] = size - leaves
    return leaves


@inlined
def measure(metric: Metric, window: Window, stream: int, recent: Recent, back: int) -> tuple[float, float]:
    """Stage the state of `back` samples ago. Returns its level and its squared norm."""
    level, norm = embed(metric.embedding, recent, back, metric.query), 0.0
    for at in range(len(metric.query)):
        metric.query[at] *= metric.weights[at]
        norm += metric.query[at] ** 2
    size, born, distances = window.size[stream], window.born[stream], metric.distances
    done = 0
    while done < size:
        first, last = done, min(done + _BLOCK, size) - 1
        if born[first] - born[last] < REGISTER:
            _measure_few(metric, recent, recent.age - int(born[first]), first)
        else:
            _measure_block(metric, recent, recent.age - int(born[first]), first)
        if born[first] - born[last] == last - first:
            done = last + 1
        while done <= last and born[first] - born[done] < _BLOCK:  # a gap left some states out
            distances[done] = distances[first + int(born[first] - born[done])]
            done += 1
    for at in range(0, size, WIDE):
        store(window.staged[stream], at, first_lanes(load_wide(distances, at), size - at))
    return level, norm


def _measurer(lanes: int) -> Callable[[Metric, Recent, int, int], None]:
    load, splat = loader(lanes), splatter(lanes)

    @inlined
    def measure_block(metric: Metric, recent: Recent, back: int, out: int) -> None:
        """Distances to consecutive states. A lag of all of them is one load, since they overlap."""
        states, values = metric.embedding, recent.values
        levels = load(values, back) if states.relative else splat(0.0)
        sums, at = splat(0.0), len(states.lags)
        for group in range(0, metric.paired, 2 * REGISTER):
            for lag in range(group, group + REGISTER):  # lags a register apart share most of their loads
                near, far = load(values, back + lag) - levels, load(values, back + lag + REGISTER) - levels
                sums += _square(metric, lag, near) + _square(metric, lag + REGISTER, far)
        for own in range(metric.paired, at):
            sums += _square(metric, own, load(values, back + states.lags[own]) - levels)
        for covariate in range(len(recent.inputs)):
            for lag in states.input_lags:
                sums += _square(metric, at, load(recent.inputs[covariate], back + lag))
                at += 1
        store(metric.distances, out, sums)

    return measure_block


_measure_block, _measure_few = _measurer(_BLOCK), _measurer(REGISTER)


@inlined
def _square(metric: Metric, at: int, coordinates: Vector) -> Vector:
    difference = coordinates * peek(metric.weights, at) - peek(metric.query, at)
    return difference * difference


@inlined
def sum_of(row: Floats, size: int) -> float:
    sums = splat_wide(0.0)
    for at in range(0, size, WIDE):
        sums += first_lanes(load_wide(row, at), size - at)
    return float(total(sums))


@inlined
def squared_width(pair_sum: float, states: int, most: int, norm: float) -> float:
    """The trace of the covariance of `states` states, from the sum of their squared distances.

    A few states say little of the signal's range, so until there are `most` the newest one's norm is added.
    """
    trace = pair_sum / max(states * (states - 1), 1)
    return max(trace + (1 - states / most) * norm, _FLOOR * norm)
