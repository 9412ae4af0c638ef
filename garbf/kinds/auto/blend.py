"""Combines the members' forecasts.

Each gets a weight by its recent error, which follows a change within tens of samples. A slow ridge
regression on their disagreements then corrects the weighted mean.
"""

import math
from typing import NamedTuple

from garbf.arrays import Floats, zeros
from garbf.compiled import inlined, routine
from garbf.kinds.auto import ridge
from garbf.kinds.auto.envelope import Envelope
from garbf.kinds.auto.ridge import Ridge, RidgeFit, blank_ridge_fit

_POWER = 6
_UNWEIGHTED, _WAKING, _RESTING = 2.0, 2.25, 2.5  # times the least loss
_SLACK = 1.3
_TRUST_DECAY = 0.999
_USUAL_RATE = 0.05


class Blend(NamedTuple):
    memory: float
    correction: Ridge


class Record(NamedTuple):
    losses: Floats
    """[stream, member]: fading means of squared errors; last comes that of their weighted mean."""
    weights: Floats
    pending: Floats
    """[stream, age % horizon, member]: forecasts whose target is still to come, NaN from a resting
    member; last comes their weighted mean."""
    usual: Floats
    """The weighted mean's recent squared error."""
    trust: Floats
    """[stream, 2]: fading sums of the forecast change times the true one, and times itself."""
    correction: RidgeFit


def blend(members: int, horizon: int) -> Blend:
    """The errors of a long horizon overlap, so it takes more of them to tell as much."""
    return Blend(92.0 + 4 * horizon, ridge.ridge(members, 0.9995, 40.0 * horizon))


def blank_record(streams: int, members: int, horizon: int) -> Record:
    return Record(
        zeros(streams, members + 1),
        zeros(streams, members),
        zeros(streams, horizon, members + 1),
        zeros(streams),
        zeros(streams, 2),
        blank_ridge_fit(streams, members),
    )


@routine
def score(plan: Blend, record: Record, stream: int, made: Floats, value: float, envelope: Envelope) -> None:
    """Charge each member for the forecast that it `made` of `value`."""
    miss = value - made[-1]
    if not abs(miss) <= envelope.bound:
        return
    losses, trust, change = record.losses[stream], record.trust[stream], made[-1] - made[0]
    trust[0] = _TRUST_DECAY * trust[0] + change * (value - made[0])
    trust[1] = _TRUST_DECAY * trust[1] + change * change
    record.usual[stream] += _USUAL_RATE * (miss * miss - record.usual[stream])
    scale = _scale(record.usual[stream], envelope)
    if scale > 0:
        # Loud stretches count for more than quiet ones, but not in full.
        gain = 1 / math.sqrt(record.usual[stream])
        for member in range(len(made)):
            error = (value - made[member]) ** 2
            if math.isnan(error):  # resting: its loss sinks until it wakes for another try
                error = _WAKING * miss * miss
            losses[member] += (gain * error - losses[member]) / plan.memory
        _fill_disagreements(plan.correction.row, made, 1 / scale)
        ridge.learn(plan.correction, record.correction, stream, miss / scale, True)


@inlined
def resting_loss(losses: Floats) -> float:
    """A network whose loss is above this need not forecast."""
    return float(_RESTING * min(losses))


@routine
def combine(plan: Blend, record: Record, stream: int, made: Floats, envelope: Envelope) -> float:
    """The forecast, from those that the members have just `made`. The first of them is the last value."""
    weights, change = record.weights[stream], 0.0
    _weigh(record.losses[stream], made, weights)
    for member in range(len(weights)):
        if weights[member] > 0:
            change += weights[member] * (made[member] - made[0])
    made[-1] = made[0] + change
    scale = _scale(record.usual[stream], envelope)
    if scale > 0:
        _fill_disagreements(plan.correction.row, made, 1 / scale)
        change += scale * ridge.predict(plan.correction, record.correction, stream)
        # Where forecast changes have not paid, as on a random walk, fall back towards the last value.
        earned, claimed = _SLACK * record.trust[stream, 0], record.trust[stream, 1] + change * change
        if earned < claimed:
            change *= earned / claimed if earned > 0 else 0.0
    return float(made[0] + change)


@inlined
def _weigh(losses: Floats, made: Floats, weights: Floats) -> None:
    """Weights sum to 1, and fall as a power of the loss, reaching zero before their member rests."""
    least, total = math.inf, 0.0
    for member in range(len(weights)):
        if not math.isnan(made[member]):
            least = min(least, losses[member])
    for member in range(len(weights)):
        ratio = least / losses[member] if losses[member] > least else 1.0
        weights[member] = 0.0 if math.isnan(made[member]) else max(ratio**_POWER - _UNWEIGHTED**-_POWER, 0.0)
        total += weights[member]
    for member in range(len(weights)):
        weights[member] /= total


@inlined
def _scale(usual: float, envelope: Envelope) -> float:
    """The correction's unit: midway between the usual error and the signal's spread."""
    return math.sqrt(math.sqrt(usual) * envelope.spread)


@inlined
def _fill_disagreements(row: Floats, made: Floats, gain: float) -> None:
    for member in range(len(made) - 1):
        row[member] = 0.0 if math.isnan(made[member]) else gain * (made[member] - made[-1])
