"""The one compiled loop. Built around a kind's step, it serves `step`, `run`, `forecast` and the bank."""

import math
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

from garbf.arrays import Floats, Integers
from garbf.compiled import Kernel
from garbf.compiled.denormals import flush_denormals, restore_mode
from garbf.history import History, Recent, is_good, record
from garbf.intervals import Errors, half_width, track

if TYPE_CHECKING:
    from garbf.model import Model

Step = Callable[[Any, Any, int, Recent], float]
"""(plan, state, stream, recent): learn the newest sample if it is known, and return the forecast."""
Waiting = Callable[[Any, Any, int], bool]
"""(plan, state, stream): whether the stream needs `Model.attend` before its next sample."""


@cache
def driver(kind: "type[Model]") -> Kernel[..., int]:
    step, waiting = kind.kernel_step, kind.kernel_waiting

    def advance(
        plan: Any,
        state: Any,
        history: History,
        errors: Errors,
        streams: Integers,
        values: Floats,
        inputs: Floats,
        out: Floats,
        bands: Floats,
        coverage: float,
        real: bool,
        start: int,
        stop: int,
    ) -> int:
        """Feed values[i] to stream streams[i] for i from `start`, and return the first i not fed.

        If `bands` has room, it gets each forecast's half-width and each sample's surprise. Samples
        that are not `real` are imagined: the stream's latest forecast plus values[i], and not learnt.
        """
        mode = flush_denormals()
        at = start
        while at < stop:
            stream, value = streams[at], values[at]
            if not real:
                value += errors.latest[stream] if history.count[stream] else math.nan
            elif waiting(plan, state, stream):
                break
            forecast = surprise = math.nan
            history.gaps[stream] += not is_good(value)
            if history.count[stream] or is_good(value):
                recent = record(history, stream, value, inputs[at], real)
                forecast = errors.latest[stream] = step(plan, state, stream, recent)
                surprise = track(errors, stream, recent.age, value, recent.known[0], forecast)
            out[at] = forecast
            if bands.shape[1]:
                bands[0, at], bands[1, at] = half_width(errors, stream, coverage), surprise
            at += 1
        restore_mode(mode)
        return at

    return Kernel(advance, owner=kind)
