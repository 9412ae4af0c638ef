"""Each stream's recent samples, with gaps filled and covariates brought to the target's units."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from garbf.arrays import Arrays, Floats, Integers, counters, zeros
from garbf.compiled import inlined, routine
from garbf.compiled.vectors import LANES, load, store

LARGEST = 1e150  # squares of larger samples overflow, so they count as gaps
OVERREAD = 32  # vector loads may run this far past the oldest sample
_SHOCK = 100.0  # a change this many times the usual one
_CHANGE_MEMORY = 64
_SPREAD_MEMORY = 512
_MOST_GAIN = 1e300
_MEAN, _SPREAD, _ORIGIN, _GAIN, _SEEN = range(5)


class Recent(NamedTuple):
    """What a kind's step sees of one stream. Arrays are indexed by lag: [0] is the sample just in."""

    values: Floats
    """The last good value stands in for a gap, and the first one for the time before it."""
    inputs: Floats
    """[covariate, lag], each centred and scaled to the spread of the values."""
    known: NDArray[np.bool_]
    """False where the value is a stand-in or imagined. A step learns only if `known[0]`."""
    age: int
    """How many samples came before this one, counting from the first good one."""
    calm: int
    """How many samples ago the last shock was: a change of a hundred times the usual size."""
    rescaled: bool = False
    """Whether `inputs` have just changed units, so that whatever was worked out from them is out of date."""


class History(NamedTuple):
    samples: Floats
    """[stream, channel, time], newest first from `head`. Channel 0 is the target."""
    known: NDArray[np.bool_]
    head: Integers
    count: Integers  # type: ignore[assignment]
    gaps: Integers
    shocked_at: Integers
    usual_change: Floats
    units: Floats
    """[stream, channel, 5]: the running mean and spread, and the origin and gain in use."""
    length: int


def blank_history(streams: int, inputs: int, length: int) -> History:
    # The window slides down its buffer, and is copied back up when it runs out of room.
    capacity = length + length // 4 + 8 + OVERREAD
    head, count, gaps, shocked_at = counters(4, streams)
    return History(
        zeros(streams, 1 + inputs, capacity),
        np.zeros((streams, capacity), np.bool_),
        head,
        count,
        gaps,
        shocked_at,
        np.zeros(streams),
        np.zeros((streams, 1 + inputs if inputs else 0, 5)),
        length,
    )


_PLAIN_FIELDS = ("count", "gaps", "shocked_at", "usual_change", "units")


def export_history(history: History, streams: Integers) -> Arrays:
    """The state of `streams`, with `samples` and `known` indexed by lag."""
    windows = np.lib.stride_tricks.sliding_window_view
    heads = history.head[streams]
    return {
        "samples": windows(history.samples, history.length, axis=2)[streams, :, heads],
        "known": windows(history.known, history.length, axis=1)[streams, heads],
    } | {name: getattr(history, name)[streams] for name in _PLAIN_FIELDS}


def restore_history(history: History, streams: Integers, arrays: Arrays) -> None:
    """The inverse of `export_history`. `history` may be longer than the one exported."""
    length = arrays["known"].shape[1]
    history.head[streams] = 0
    history.samples[streams, :, :length] = arrays["samples"]
    history.known[streams, :length] = arrays["known"]
    for name in _PLAIN_FIELDS:
        getattr(history, name)[streams] = arrays[name]


@inlined
def is_good(value: float) -> bool:
    return abs(value) <= LARGEST


@inlined
def record(history: History, stream: int, value: float, inputs: Floats, real: bool) -> Recent:
    """Add a sample. A stream's first one must be good; one that is not `real` is never learnt."""
    samples, known, length = history.samples[stream], history.known[stream], history.length
    age, head = history.count[stream], history.head[stream]
    if age == 0:
        samples[0, :length] = value
    previous = samples[0, head]
    if head == 0:
        head = _make_room(samples, known, length)
    head -= 1
    good = is_good(value)
    samples[0, head] = value if good else previous
    known[head] = good and real
    if good and real and value != previous:
        change, usual = abs(value - previous), history.usual_change[stream]
        if usual == 0:
            usual = change
        elif change > _SHOCK * usual:
            change = _SHOCK * usual  # so that a spike is forgotten, and a lasting rise soon accepted
            history.shocked_at[stream] = age
        history.usual_change[stream] = usual + (change - usual) / min(age, _CHANGE_MEMORY)
    rescaled = False
    if len(inputs):
        rescaled = _record_inputs(samples, head, length, inputs, history.units[stream], known[head])
    history.head[stream], history.count[stream] = head, age + 1
    end = head + length
    calm = age - history.shocked_at[stream]
    return Recent(samples[0, head:end], samples[1:, head:end], known[head:end], age, calm, rescaled)


@routine
def _make_room(samples: Floats, known: NDArray[np.bool_], length: int) -> int:
    head = len(known) - OVERREAD - length
    for channel in samples:
        for lag in range((length - 1) & -LANES, -1, -LANES):
            store(channel, head + lag, load(channel, lag))
    for lag in range(length - 1, -1, -1):
        known[head + lag] = known[lag]
    return head


@routine
def _record_inputs(
    samples: Floats, head: int, length: int, inputs: Floats, units: Floats, known: bool
) -> bool:
    """Returns whether the held lags of any covariate were rescaled."""
    rescaled = False
    if known:
        _follow(units[0], samples[0, head])
    for channel in range(1, len(samples)):
        own, value = units[channel], inputs[channel - 1]
        if not is_good(value):
            samples[channel, head] = samples[channel, head + 1]
            continue
        _follow(own, value)
        # Units change only when they are far off: a model cannot learn a covariate whose scale wobbles.
        gain = units[0, _SPREAD] / own[_SPREAD] if own[_SPREAD] > 0 else 0.0
        gain = min(gain, _MOST_GAIN)
        if not 0.5 * gain <= own[_GAIN] <= 2 * gain or abs(own[_ORIGIN] - own[_MEAN]) > 2 * own[_SPREAD]:
            if own[_GAIN] > 0:  # the held lags follow, or models would see a jump
                shift, rescaled = own[_ORIGIN] - own[_MEAN], True
                for lag in range(head + 1, head + length):
                    samples[channel, lag] = (samples[channel, lag] / own[_GAIN] + shift) * gain
            own[_ORIGIN], own[_GAIN] = own[_MEAN], gain
        samples[channel, head] = min(max((value - own[_ORIGIN]) * own[_GAIN], -LARGEST), LARGEST)
    return rescaled


@routine
def _follow(unit: Floats, value: float) -> None:
    """Update a running mean and mean absolute deviation, which a spike moves only so far."""
    unit[_SEEN] = min(unit[_SEEN] + 1, _SPREAD_MEMORY)
    deviation, bound = value - unit[_MEAN], _SHOCK * unit[_SPREAD]
    if bound > 0:
        deviation = min(max(deviation, -bound), bound)
    unit[_MEAN] += deviation / unit[_SEEN]
    if unit[_SEEN] > 1:
        unit[_SPREAD] += (abs(deviation) - unit[_SPREAD]) / unit[_SEEN]
