"""The compiled side of `ran-qr`: when to ask for a decomposition, and acting on the answer."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from garbf.arrays import Integers, counters
from garbf.compiled import inlined, routine
from garbf.history import Recent
from garbf.kinds.ran.lanes import padded
from garbf.kinds.ran.network import (
    SEEN,
    UNITS,
    Network,
    doubt_weights,
    first_unit,
    is_kalman,
    network_of,
    remove_unit,
    weight_count,
)
from garbf.kinds.ran.step import Plan, State, measure, pair_error, step
from garbf.kinds.ran.training import Work, correct, project

# A round runs through these phases. Python moves it on from ASKING and from DUE, the kernel from the rest.
IDLE, ASKING, POSTED, DUE, ANSWERED = range(5)
_BALLOTS = 32
_EXACT = 1e-13  # the variance of an observation without error


class Schedule(NamedTuple):
    """The model's parameters of the same names."""

    every: int
    delay: int
    rows: int


class Rounds(NamedTuple):
    phase: Integers
    asked: Integers
    """The stream's age at the latest request."""
    keep: NDArray[np.bool_]
    """[stream, unit]: the answer about units."""
    elected: NDArray[np.bool_]
    """[stream, input]: what the units are to see instead; all False for no change."""
    ballots: NDArray[np.bool_]
    """[stream, ballot, input]: the latest answers about lags."""
    votes: Integers


def blank_rounds(streams: int, inputs: int, units: int) -> Rounds:
    keep, elected, ballots = (
        np.zeros((streams, *at), np.bool_) for at in ([units], [inputs], [_BALLOTS, inputs])
    )
    return Rounds(counters(streams), counters(streams), keep, elected, ballots, counters(streams))


class PruningPlan(NamedTuple):
    ran: Plan
    schedule: Schedule


class PruningState(NamedTuple):
    ran: State
    rounds: Rounds


@inlined
def is_waiting(plan: PruningPlan, state: PruningState, stream: int) -> bool:
    return bool(state.rounds.phase[stream] == ASKING or state.rounds.phase[stream] == DUE)


@inlined
def pruning_step(plan: PruningPlan, state: PruningState, stream: int, recent: Recent) -> float:
    rounds, (every, delay, rows) = state.rounds, plan.schedule
    phase, due = rounds.phase[stream], rounds.asked[stream] + delay
    if phase == ANSWERED and recent.age >= due and recent.known[0]:
        net, span = network_of(state.ran.network, stream), measure(plan.ran, state.ran, stream)
        pruned = _prune(net, plan.ran.work, rounds.keep[stream], rounds.asked[stream], span)
        if _see(net, rounds.elected[stream]) or (pruned and not is_kalman(net)):
            _refit(plan.ran, net, recent, rows, span, state.ran.noise[stream])
        phase = IDLE
    forecast = step(plan.ran, state.ran, stream, recent)
    if state.ran.learnt[stream] < rows:  # also when the network has just started afresh
        phase, rounds.votes[stream] = IDLE, 0
    elif phase == POSTED and recent.age + 1 >= due:
        phase = DUE
    elif phase == IDLE and recent.age % every == 0 and _mostly_known(recent, rows):
        phase, rounds.asked[stream] = ASKING, recent.age
    rounds.phase[stream] = phase
    return forecast


@inlined
def _mostly_known(recent: Recent, rows: int) -> bool:
    """After a long gap, every unit would look useless."""
    known = 0
    for back in range(rows):
        known += recent.known[back]
    return 2 * known >= rows


@routine
def _prune(net: Network, work: Work, keep: NDArray[np.bool_], asked: int, span: float) -> bool:
    """Drop the units that the answer left out, but none born since the request. Say whether any went."""
    before = net.sizes[UNITS]
    for unit in range(before - 1, -1, -1):
        if not keep[unit] and net.born[unit] <= asked:
            if is_kalman(net):
                # Observing that this weight is zero refits all the others without it.
                at = first_unit(net) + unit
                for other in range(padded(weight_count(net))):
                    work.features[other] = other == at
                correct(net, work, -net.weights[at] / span, span, project(net, work) + _EXACT, 0.0)
            remove_unit(net, unit)
    return bool(net.sizes[UNITS] < before)


@inlined
def _see(net: Network, elected: NDArray[np.bool_]) -> bool:
    """Switch the units to the elected inputs, if there are any."""
    count = 0
    for at in range(len(elected)):
        if elected[at]:
            net.seen[count] = at
            net.sizes[SEEN] = count = count + 1
    return count > 0


@routine
def _refit(plan: Plan, net: Network, recent: Recent, rows: int, span: float, noise: float) -> None:
    """Fit the weights to the recent pairs by recursive least squares, starting from their present values."""
    doubt_weights(net, weight_count(net))
    for back in range(min(rows, recent.calm - plan.embedding.span - plan.embedding.horizon), 0, -1):
        if recent.known[back]:
            error = pair_error(plan, net, recent, back, span)
            correct(net, plan.work, error, span, noise + project(net, plan.work), 0.0)
