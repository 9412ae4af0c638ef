"""The O(N²) update. Each state and its target are divided once, on arrival, by the width then in force.

Old entries of G never change, and G stays positive definite: it is a true kernel matrix of scaled states.
"""

import math
from typing import NamedTuple

from garbf.arrays import Floats, zeros
from garbf.compiled import inlined
from garbf.compiled.vectors import LOG2_E, exp2, maximum, reverse, store
from garbf.kinds.garbf import factor
from garbf.kinds.garbf.centres import WIDE, Window, load_wide, push, row_length, squared_width, sum_of


class State(NamedTuple):
    factor: factor.Factor
    scales: Floats
    """1/width of the staged state, then of each centre, newest first. Zero in silence."""
    norms: Floats
    """Their squared norms, before scaling."""


def blank(streams: int, centres: int) -> State:
    scales, norms = (zeros(streams, row_length(centres)) for _ in range(2))
    return State(factor.blank_factor(streams, centres), scales, norms)


@inlined
def learn(state: State, stream: int, size: int, target: float) -> None:
    """Give the staged row its target, as centre number `size`."""
    state.factor.solved[stream, size] += target * state.scales[stream, 0]
    push(state.scales[stream], size + 1, 0.0)
    push(state.norms[stream], size + 1, 0.0)


@inlined
def trace_width(window: Window, stream: int, most: int, norm: float) -> float:
    """The squared width from the staged state and the newest centres."""
    others = min(window.size[stream], most - 1)
    pair_sum = sum_of(window.spread[stream], others) + sum_of(window.staged[stream], others)
    return squared_width(pair_sum, others + 1, most, norm)


@inlined
def predict(
    work: factor.Workspace,
    state: State,
    window: Window,
    stream: int,
    norm: float,
    width2: float,
    drop: bool,
    ridge: float,
) -> float:
    size, scales, norms = window.size[stream], state.scales[stream], state.norms[stream]
    width = math.sqrt(width2)
    a = 1 / width if width > 0 else 0.0
    for at in range(0, size, WIDE):
        # ‖aq − bc‖² from ‖q − c‖², so that near states lose no digits
        b = load_wide(scales, at + 1)
        distances = a * (b * load_wide(window.staged[stream], at))
        distances += (a - b) * (a * norm - b * load_wide(norms, at + 1))
        store(work.kernel, size - WIDE - at, reverse(exp2(-0.5 * LOG2_E * maximum(distances, 0.0))))
    scales[0], norms[0] = a, norm
    change, window.size[stream] = factor.slide_and_solve(state.factor, stream, work, size, drop, ridge)
    return width * change
