"""Weighs candidates, step by step, by how close their paths from past origins came."""

import math
from typing import NamedTuple

from garbf.arrays import Floats, Integers, counters, zeros
from garbf.compiled import inlined, routine
from garbf.kinds.auto.trials import Trials

RECENCY = 0.95  # the weight of an origin, over that of the next
TRIM = 0.2
_SHORTEST_TEST = 16  # steps
_OUTCLASSED = 1.25
_HIGHEST_POWER = 7
_FEWEST_ORIGINS = 3.0


class Workspace(NamedTuple):
    losses: Floats
    """[step, candidate]: absolute errors, summed over origins and over the steps so far."""
    weights: Floats
    order: Integers
    misses: Floats
    """[step, 2]: the winners' absolute errors, summed over origins, and how many origins there are."""


def workspace(tested: int, candidates: int) -> Workspace:
    return Workspace(zeros(tested, candidates), zeros(candidates), counters(candidates), zeros(tested, 2))


@inlined
def _judged(step: int) -> int:
    """A step's weights rest on the errors up to this one: those of a single step are too few."""
    return 4 + step + step // 2


@inlined
def _pooled(step: int) -> int:
    """A step's expected error rests on the errors up to this one."""
    return step + step // 3


def steps_to_test(steps: int) -> int:
    """So many that the result for a step is the same however many are asked for."""
    last: int = _judged.py_func(_pooled.py_func(steps - 1))  # type: ignore[attr-defined]
    return max(last + 1, _SHORTEST_TEST)


@routine
def hold(series: Floats, trials: Trials, count: int, work: Workspace, path: Floats, errors: Floats) -> None:
    """Blend the first `count` candidates into `path`, and give the mean absolute `errors` to expect of it."""
    origins, starts, paths = trials
    past, tested = len(origins) - 1, starts[1]
    losses, misses, weights, order = work.losses, work.misses, work.weights[:count], work.order[:count]
    for step in range(tested):
        sums, weight = losses[step], 1.0
        for at in range(count):
            sums[at] = losses[step - 1, at] if step else 1e-300
        for origin in range(past - 1, -1, -1):
            weight *= RECENCY
            if _is_scored(series, origins[origin] + step):
                truth, row = series[origins[origin] + step], paths[starts[origin] + step]
                for at in range(count):
                    sums[at] += weight * abs(row[at] - truth)
    for at in range(count):
        order[at] = at
    power = min(
        max(int(math.log(len(series))), 2), _HIGHEST_POWER
    )  # the longer the record, the more a lead means
    pooled = min(_pooled(len(path) - 1) + 1, tested)
    for step in range(max(len(path), pooled)):
        _weigh(losses[min(_judged(step), tested - 1)], weights, power)
        if step < len(path):
            path[step] = _middle(paths[starts[past] + step], weights, order)
        if step < pooled:
            total = number = 0.0
            for origin in range(past):
                if _is_scored(series, origins[origin] + step):
                    truth, row, miss = series[origins[origin] + step], paths[starts[origin] + step], 0.0
                    for at in range(count):
                        miss += weights[at] * (row[at] - truth)
                    total, number = total + abs(miss), number + 1
            misses[step, 0], misses[step, 1] = total, number
    _widen(misses[:pooled], errors)


@routine
def is_outclassed(series: Floats, trials: Trials, first: int, candidate: int) -> bool:
    """Whether, from origin `first` on, a candidate did far worse than one of those before it."""
    least = loss = math.inf
    for column in range(candidate + 1):
        least, loss = min(least, loss), 0.0
        for origin in range(first, len(trials.origins) - 1):
            start, seen = trials.starts[origin], trials.origins[origin]
            for step in range(min(trials.starts[origin + 1] - start, _SHORTEST_TEST)):
                if _is_scored(series, seen + step):
                    loss += abs(trials.paths[start + step, column] - series[seen + step])
    return loss > _OUTCLASSED * least


@inlined
def _is_scored(series: Floats, time: int) -> bool:
    return time < len(series) and not math.isnan(series[time])


@inlined
def _weigh(losses: Floats, weights: Floats, power: int) -> None:
    least, total = min(losses[: len(weights)]), 0.0
    for at in range(len(weights)):
        ratio = weight = least / losses[at]
        for factor in range(1, _HIGHEST_POWER):
            weight *= ratio if factor < power else 1.0
        weights[at] = weight
        total += weight
    for at in range(len(weights)):
        weights[at] /= total


@inlined
def _middle(values: Floats, weights: Floats, order: Integers) -> float:
    """The weighted mean, less `TRIM` of the weight at either end. `order` nearly sorts `values` already."""
    for rank in range(1, len(order)):
        candidate, place = order[rank], rank
        while place and values[order[place - 1]] > values[candidate]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = candidate
    below, mean, origin = 0.0, 0.0, values[order[len(order) // 2]]
    for candidate in order:
        above = below + weights[candidate]
        mean += max(min(above, 1 - TRIM) - max(below, TRIM), 0.0) * (values[candidate] - origin)
        below = above
    return float(origin + mean / (1 - 2 * TRIM))


@inlined
def _widen(misses: Floats, errors: Floats) -> None:
    """Mean errors, pooled over nearby steps and never falling. Past the tested steps they grow as √step."""
    error = 0.0
    for step in range(len(errors)):
        total = number = 0.0
        if step < len(misses) and misses[step, 1] >= min(_FEWEST_ORIGINS, misses[0, 1]):
            for near in range(step - step // 3, min(_pooled(step) + 1, len(misses))):
                total, number = total + misses[near, 0], number + misses[near, 1]
        error = max(error, total / number) if number else error * math.sqrt((step + 1) / max(step, 1))
        errors[step] = error
