"""How far a stream usually strays, which gives the members their units and tells them what is a glitch."""

from typing import NamedTuple

from garbf.arrays import Floats
from garbf.compiled import inlined, routine

_LEVEL, _SPREAD, _PEAK, _SEEN = range(4)
ENVELOPE_SIZE = 4
_MEMORY = 128
_PEAK_DECAY = 0.999
_HEADROOM = 6.0


class Envelope(NamedTuple):
    spread: float
    """The usual distance of a sample from the slow level."""
    bound: float
    """Two samples that differ by more than this are not learnt from or compared."""


@routine
def follow(state: Floats, values: Floats, horizon: int, known: bool) -> Envelope:
    """Take in the newest value. The peak at most doubles per sample: a lone spike stays outside the
    bound, while spikes that recur, or a lasting rise, soon come within it."""
    if known and values[0] != values[1]:
        if state[_SEEN] == 0:
            state[_LEVEL] = values[1]
        state[_SEEN] = min(state[_SEEN] + 1, _MEMORY)
        offset = values[0] - state[_LEVEL]
        size = max(abs(offset), abs(values[0] - values[horizon]))
        if state[_PEAK] > 0:
            size = min(size, 2 * state[_PEAK])
        state[_PEAK] = max(_PEAK_DECAY * state[_PEAK], size)
        state[_SPREAD] += (size - state[_SPREAD]) / state[_SEEN]
        if abs(values[0] - values[1]) <= _HEADROOM * state[_PEAK]:
            # After a step that is out of bounds, the level is wherever the stream now is.
            stepped = abs(offset) > _HEADROOM * state[_PEAK]
            state[_LEVEL] += offset if stepped else offset / (state[_SEEN] + 1)
    return current(state)


@inlined
def current(state: Floats) -> Envelope:
    return Envelope(state[_SPREAD], _HEADROOM * state[_PEAK])
