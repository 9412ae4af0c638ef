"""Paths of many steps, from a contest on the stream's own history.

What is best one step ahead is seldom best fifty steps ahead. So candidates forecast from recent origins,
and are weighted by how close they came. Their errors there also give the intervals.
"""

import math
from typing import NamedTuple

import numpy as np

from garbf.arrays import Floats, Integers, counters, zeros
from garbf.bank import Bank
from garbf.compiled import Kernel, inlined
from garbf.history import History, Recent
from garbf.kinds.auto import candidates, contest
from garbf.kinds.auto.envelope import current
from garbf.kinds.auto.members import DRIVEN, SHORT
from garbf.kinds.auto.patterns import find_seasons
from garbf.kinds.auto.ridge import coefficients
from garbf.kinds.auto.step import Plan, State
from garbf.kinds.auto.trials import Trials
from garbf.paths import roll_out

_YOUNG = 64  # samples, before which the blend has learnt too little
_ORIGINS = 16
_LONGEST_STRIDE = 23


class _Workspace(NamedTuple):
    series: Floats
    trials: Trials
    candidates: candidates.Workspace
    contest: contest.Workspace


def paths(bank: Bank, streams: Integers, steps: int, coverage: float | None) -> tuple[Floats, Floats]:
    """[stream, step]: the paths and their intervals' half-widths."""
    path, errors = np.repeat(bank.latest(streams)[:, None], steps, axis=1), np.zeros((len(streams), steps))
    held = np.minimum(bank.history.count[streams], bank.history.length)
    # The blend is the better for the first step, and for those that covariates already seen will drive.
    blended = np.where(held < _YOUNG, 0, np.minimum(bank.state.drivers[streams, 0, 1] + 1, steps))
    if blended.min() < steps:
        outlook(
            bank.plan, bank.state, bank.history, streams, _workspace(int(held.max()), steps), path, errors
        )
    if blended.any():
        head = roll_out(bank, streams, int(blended.max()))
        own = np.nonzero(np.arange(head.shape[1]) < blended[:, None])
        path[own], errors[own] = head[own], 0.0
    if coverage is None:
        return path, errors
    # Laplace quantiles. A short series flatters the winners that it chose, and has shown little of its range.
    factors = -math.log1p(-coverage) * (0.95 + 8 / np.maximum(held, 8))
    return path, np.maximum(errors * factors[:, None], bank.half_widths(streams, coverage)[:, None])


def _workspace(length: int, steps: int) -> _Workspace:
    tested = min(contest.steps_to_test(steps), _ORIGINS * _LONGEST_STRIDE)
    table = zeros(_ORIGINS * tested + steps, candidates.MOST)
    trials = Trials(counters(_ORIGINS + 1), counters(_ORIGINS + 2), table)
    return _Workspace(
        zeros(length), trials, candidates.workspace(length, steps), contest.workspace(tested, candidates.MOST)
    )


@Kernel
def outlook(
    plan: Plan,
    state: State,
    history: History,
    streams: Integers,
    work: _Workspace,
    paths: Floats,
    errors: Floats,
) -> None:
    """For each stream that has ever changed, fill a row of `paths` and of expected absolute `errors`."""
    for row, stream in enumerate(streams):
        envelope = current(state.envelope[stream])
        if envelope.spread == 0:
            continue
        head, held = history.head[stream], min(history.count[stream], history.length)
        samples, known = history.samples[stream], history.known[stream, head : head + held]
        recent = Recent(samples[0, head : head + held], samples[1:, head : head + held], known, held - 1, 0)
        series, trials = (
            work.series[:held],
            _trials(work.trials, held, paths.shape[1], len(work.contest.losses)),
        )
        _clean(recent, envelope.bound, series)
        seasons = find_seasons(recent, envelope.bound, plan.survey)
        count = int(np.intp(0))  # a literal would have Numba compile the candidates twice
        count = candidates.classical(series, seasons, work.candidates, trials, count)
        count = candidates.logarithmic(series, seasons, work.candidates, trials, count)
        best = _best_member(state.record.losses[stream])
        if best >= SHORT:
            coefficients(state.fits[0], stream, plan.workspace.guide)
            member = plan.networks[best - SHORT], plan.workspace
            count = candidates.iterated(
                series, recent, envelope.bound, member, work.candidates, trials, count
            )
        contest.hold(series, trials, count, work.contest, paths[row], errors[row])


@inlined
def _best_member(losses: Floats) -> int:
    best = 0
    for member in range(DRIVEN):
        best = member if losses[member] < losses[best] else best
    return best


@inlined
def _clean(recent: Recent, bound: float, out: Floats) -> None:
    """The values oldest first, with NaN at gaps and at lone spikes, and with leaps of the level taken out."""
    values, oldest = recent.values, len(recent.values) - 1
    later, offset = 0, 0.0
    for lag in range(oldest + 1):
        leap = values[later] - values[lag]
        leaps = abs(leap) > bound * (lag - later)
        spike = leaps and lag < oldest and abs(values[lag] - values[lag + 1]) > bound
        out[oldest - lag] = math.nan
        if (recent.known[lag] and not spike) or lag == oldest:
            later, offset = lag, offset + leap * leaps
            out[oldest - lag] = values[lag] + offset


@inlined
def _trials(room: Trials, length: int, steps: int, tested: int) -> Trials:
    """Origins spread evenly over the last two thirds of a short series, or the recent part of a long one."""
    span = max(length - max(length // 3, 2), 1)
    stride = max(min(span // _ORIGINS, _LONGEST_STRIDE), 1)
    past = min(span // stride, _ORIGINS)
    for at in range(past):
        room.origins[at] = length - (past - at) * stride
        room.starts[at + 1] = room.starts[at] + min(tested, (past - at) * stride)
    room.origins[past], room.starts[past + 1] = length, room.starts[past] + steps
    return Trials(room.origins[: past + 1], room.starts[: past + 2], room.paths[: room.starts[past + 1]])
