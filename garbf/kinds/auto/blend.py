"""Combines the members' forecasts.

Each gets a weight by its recent error, which follows a change within tens of samples. A slow ridge
regression on their disagreements then corrects the weighted mean.
"""

import math
from typing import NamedTuple

import numpy as np

from garbf.arrays import Floats, zeros
from garbf.compiled import inlined, routine
from garbf.kinds.auto import ridge
from garbf.kinds.auto.envelope import Envelope
from garbf.kinds.auto.ridge import Ridge, RidgeFit, blank_ridge_fit


class Blend(NamedTuple):
    memory: float
    power: float
    unweighted: float
    asleep: float
    temper: float
    slack: float
    kappa: float
    correction: Ridge
    weights: Floats


class Record(NamedTuple):
    losses: Floats
    """[stream, member]: fading sums of squared errors; last comes that of their weighted mean."""
    pending: Floats
    """[stream, age % horizon, member]: forecasts whose target is still to come, NaN from a resting
    member; last comes their weighted mean."""
    usual: Floats
    trust: Floats
    correction: RidgeFit


def blend(members: int, horizon: int) -> Blend:
    return Blend(
        96.0 + 4.0 * (horizon - 1),
        6.0,
        2.0,
        2.5,
        0.5,
        1.3,
        1.0,
        ridge.ridge(members, 0.999, 15.0 * horizon),
        zeros(members),
    )


def blank_record(streams: int, members: int, horizon: int) -> Record:
    return Record(
        zeros(streams, members + 1),
        zeros(streams, horizon, members + 1),
        np.zeros(streams),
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
    trust[0] = 0.999 * trust[0] + change * (value - made[0])
    trust[1] = 0.999 * trust[1] + change * change
    usual = record.usual[stream] = record.usual[stream] + 0.05 * (miss * miss - record.usual[stream])
    # Loud stretches count for more than quiet ones, but not in full.
    unit = usual**plan.temper + 1e-300
    for member in range(len(made)):
        error = (value - made[member]) ** 2
        if math.isnan(error):  # resting: its loss sinks until it wakes for another try
            error = 0.5 * (plan.unweighted + plan.asleep) * miss * miss
        losses[member] += (error / unit - losses[member]) / plan.memory
    scale = math.sqrt(math.sqrt(usual) * envelope.spread)
    if scale > 0:
        _fill_disagreements(plan, made, 1 / scale)
        ridge.learn(plan.correction, record.correction, stream, miss / scale)


@inlined
def is_awake(plan: Blend, losses: Floats, member: int) -> bool:
    return bool(losses[member] <= plan.asleep * min(losses))


@routine
def weigh(plan: Blend, losses: Floats, made: Floats) -> None:
    """Set `plan.weights`, which sum to 1, and fall as a power of the loss."""
    least = math.inf
    for member in range(len(plan.weights)):
        if not math.isnan(made[member]):
            least = min(least, losses[member])
    total = 0.0
    for member in range(len(plan.weights)):
        ratio = least / losses[member] if losses[member] > least else 1.0
        weight = max(ratio**plan.power - plan.unweighted**-plan.power, 0.0)
        plan.weights[member] = 0.0 if math.isnan(made[member]) else weight
        total += plan.weights[member]
    for member in range(len(plan.weights)):
        plan.weights[member] /= total


@routine
def combine(plan: Blend, record: Record, stream: int, made: Floats, envelope: Envelope) -> float:
    """The forecast, from those that the members have just `made`. The first of them is the last value."""
    weigh(plan, record.losses[stream], made)
    weights, change = plan.weights, 0.0
    for member in range(len(weights)):
        if weights[member] > 0:
            change += weights[member] * (made[member] - made[0])
    made[-1] = made[0] + change
    scale = math.sqrt(math.sqrt(record.usual[stream]) * envelope.spread)
    if not scale > 0:
        return float(made[-1])
    _fill_disagreements(plan, made, 1 / scale)
    change += scale * ridge.predict(plan.correction, record.correction, stream)
    earned, claimed = record.trust[stream, 0], record.trust[stream, 1] + plan.kappa * change * change
    if plan.slack * earned < claimed and plan.slack < 100:
        change *= max(plan.slack * earned / claimed, 0.0) if claimed > 0 else 0.0
    return float(made[0] + change)


@inlined
def _fill_disagreements(plan: Blend, made: Floats, gain: float) -> None:
    for member in range(len(made) - 1):
        plan.correction.row[member] = 0.0 if math.isnan(made[member]) else gain * (made[member] - made[-1])
