"""The O(N³) update: G is rebuilt with the present width, and factorised afresh, at every step."""

from typing import NamedTuple

import numpy as np

from garbf.arrays import Floats, Integers, counters, zeros
from garbf.cholesky import STRIP, bilinear, entry
from garbf.compiled import inlined, routine
from garbf.compiled.vectors import LOG2_E, exp2, peek, store
from garbf.kinds.garbf.centres import WIDE, Window, load_wide, push, row_length, squared_width, sum_of


class State(NamedTuple):
    distances: Floats
    """A ring of rows, one for each centre: its squared distance to itself, and then to each older centre.
    Distances slide along with the window, so a step adds only one row."""
    newest: Integers
    """The newest centre's row."""
    targets: Floats


def blank(streams: int, centres: int) -> State:
    length = row_length(centres)
    return State(zeros(streams, WIDE + centres * length), counters(streams), zeros(streams, length))


def in_rows(centres: int) -> Integers:
    """The positions in `distances` that hold one."""
    return (WIDE + np.arange(centres)[:, None] * row_length(centres) + np.arange(1, centres)).ravel()


@inlined
def learn(state: State, window: Window, stream: int, most: int, target: float) -> None:
    size, length = window.size[stream], state.targets.shape[1]
    newest = state.newest[stream] = (state.newest[stream] or most) - 1
    for at in range(0, size, WIDE):
        store(state.distances[stream], WIDE + newest * length + 1 + at, load_wide(window.staged[stream], at))
    push(state.targets[stream], size, target)


@inlined
def trace_width(window: Window, stream: int, most: int, norm: float) -> float:
    """The squared width from the centres."""
    size = window.size[stream]
    return squared_width(sum_of(window.spread[stream], size), size, most, norm)


@inlined
def predict(
    system: Floats, state: State, window: Window, stream: int, most: int, width2: float, ridge: float
) -> float:
    size, staged, targets = window.size[stream], window.staged[stream], state.targets[stream]
    gain = -0.5 * LOG2_E / width2 if width2 > 0 else 0.0
    _fill_gram(system, state.distances[stream], state.newest[stream], most, len(targets), size, gain)
    k, y, gaussians = entry(0, size), entry(0, size + 1), len(system) - WIDE
    for first in range(0, size, WIDE):
        store(system, gaussians, exp2(gain * load_wide(staged, first)))
        for at in range(WIDE):
            store(system, k + (first + at) * STRIP, peek(system, gaussians + at))
            store(system, y + (first + at) * STRIP, peek(targets, first + at))
    return bilinear(system, size, ridge)


@routine
def _fill_gram(
    system: Floats, distances: Floats, newest: int, most: int, length: int, size: int, gain: float
) -> None:
    for column in range(0, size, STRIP):
        strip, slot = entry(0, column), newest
        for row in range(min(column + STRIP, size)):
            gaussians = exp2(gain * load_wide(distances, WIDE + slot * length + column - row))
            store(system, strip + row * STRIP, gaussians)
            slot = slot + 1 if slot + 1 < most else 0
