"""One sample of Platt's resource-allocating network: learn its pair, then forecast."""

import math
from typing import NamedTuple

from garbf.arrays import Floats, Integers
from garbf.compiled import inlined, routine
from garbf.compiled.vectors import store
from garbf.embedding import Embedding, embed, has_calm_lesson
from garbf.history import Recent
from garbf.kinds.ran.lanes import LANES, splat
from garbf.kinds.ran.network import (
    SEEN,
    UNITS,
    Network,
    add_unit,
    doubt_weights,
    evaluate,
    first_unit,
    is_kalman,
    nearest,
    network_of,
    remove_unit,
    track_usage,
    vacancy,
)
from garbf.kinds.ran.scale import Scale, confine, follow, range_of
from garbf.kinds.ran.training import Work, gradient_step, kalman_step, linear_step
from garbf.kinds.ran.trust import Trust, judge, temper

_LARGEST_ERROR = 8.0  # spans
_NOISE_MEMORY = 100
_LONE = 300  # samples between gaps
_NOISE_FLOOR = 1e-10  # keeps the covariance well above its rounding error


class Rule(NamedTuple):
    """The model's parameters of the same names."""

    tolerance: float
    max_distance: float
    min_distance: float
    decay: float
    overlap: float
    rate: float


class Plan(NamedTuple):
    embedding: Embedding
    rule: Rule
    scaled: bool
    newest: int
    """The input that the forecast is measured from, or −1."""
    first_seen: Integers
    spacing: Floats
    """[inputs that the units see]: the factor on δ, since points lie farther apart in more dimensions."""
    work: Work


class State(NamedTuple):
    network: Network
    scale: Scale
    trust: Trust
    learnt: Integers
    noise: Floats
    """The recent mean of the squared error, in spans."""
    frame: Floats
    """[stream, 2]: the origin and span in which the filter measures values."""
    gaps: Integers
    """[stream, 2]: the ages at which the last two gaps ended."""


@inlined
def step(plan: Plan, state: State, stream: int, recent: Recent) -> float:
    net, newest = network_of(state.network, stream), float(recent.values[0])
    misleading = _follows_lone_gap(state.gaps[stream], recent, plan.embedding.span + plan.embedding.horizon)
    if not follow(state.scale, stream, recent) and plan.scaled:
        state.learnt[stream] = 0
    elif has_calm_lesson(plan.embedding, recent) and not misleading:
        _learn(plan, state, stream, net, recent)
    forecast = newest
    if state.learnt[stream] and recent.calm >= plan.embedding.span:
        embed(plan.embedding, recent, 0, plan.work.point)
        forecast = evaluate(net, plan.work.point, plan.work.features)
    if not math.isfinite(forecast):
        state.learnt[stream], forecast = 0, newest  # start afresh, since an overflow would stay for good
    if not plan.scaled:
        return forecast
    forecast = confine(state.scale, stream, forecast, newest, plan.embedding.horizon)
    return temper(state.trust, stream, recent.age, forecast, newest)


@inlined
def _learn(plan: Plan, state: State, stream: int, net: Network, recent: Recent) -> None:
    rule, work = plan.rule, plan.work
    if state.learnt[stream] == 0:
        _begin(net, plan.first_seen, plan.newest, recent.values[0])
        state.noise[stream] = 0.0
    state.learnt[stream] = learnt = state.learnt[stream] + 1
    extent = range_of(state.scale, stream) if plan.scaled else 1.0
    _reframe(net, state.frame[stream], state.scale.mean[stream], extent)
    span = measure(plan, state, stream)
    judge(state.trust, stream, recent.age, recent.values[0] - recent.values[plan.embedding.horizon], span)
    error = pair_error(plan, net, recent, 0, span)
    # The error joins the noise before it is learnt, so one wild target moves the filter little.
    state.noise[stream] += (error * error + _NOISE_FLOOR - state.noise[stream]) / min(learnt, _NOISE_MEMORY)
    track_usage(net, work.features)
    new = -1
    if abs(error) * span > rule.tolerance * extent:
        new = _allocate(rule, net, work, extent * plan.spacing[net.sizes[SEEN]], learnt, recent.age)
    if is_kalman(net):
        kalman_step(net, work, error, span, state.noise[stream])
    elif new >= 0:
        net.weights[first_unit(net) + new] = error * span
    else:
        gradient_step(net, work, error, span, rule.rate)
        if plan.newest >= 0:
            linear_step(
                net.weights, work.point, len(plan.embedding.lags), plan.newest, error * span, rule.rate
            )


@inlined
def _follows_lone_gap(gaps: Integers, recent: Recent, reach: int) -> bool:
    """States that hold stand-ins are worth learning only where gaps keep coming."""
    if recent.known[0] and not recent.known[1] and recent.age:
        gaps[0], gaps[1] = recent.age, gaps[0]
    return bool(recent.age < gaps[0] + reach and (gaps[1] == 0 or gaps[0] - gaps[1] > reach + _LONE))


@inlined
def _reframe(net: Network, frame: Floats, mean: float, extent: float) -> None:
    """The filter is unstable in a frame that drifts with the signal, so the frame moves seldom, and the
    weights of the inputs are then learnt anew."""
    if abs(mean - frame[0]) > extent or not extent / 2 < frame[1] < 2 * extent:
        frame[0], frame[1] = mean, extent
        _doubt_inputs(net)


@inlined
def _doubt_inputs(net: Network) -> None:
    doubt_weights(net, first_unit(net) if is_kalman(net) else 0)


@inlined
def measure(plan: Plan, state: State, stream: int) -> float:
    """Set the inputs' means for this stream, and return its span: the unit of errors."""
    for at in range(len(plan.embedding.lags)):  # covariates come centred
        plan.work.means[at] = state.frame[stream, 0]
    return float(state.frame[stream, 1])


@inlined
def pair_error(plan: Plan, net: Network, recent: Recent, back: int, span: float) -> float:
    """The error on the sample of `back` steps ago, in units of `span`. Fills the point and the features."""
    point, features = plan.work.point, plan.work.features
    embed(plan.embedding, recent, back + plan.embedding.horizon, point)
    features[0] = 1.0
    if is_kalman(net):
        per_span = 1 / span
        for at in range(len(point)):
            features[1 + at] = (point[at] - plan.work.means[at]) * per_span
    error: float = (recent.values[back] - evaluate(net, point, features)) / span
    return min(max(error, -_LARGEST_ERROR), _LARGEST_ERROR) if plan.scaled else error


@routine
def _begin(net: Network, seen: Integers, newest: int, value: float) -> None:
    """A network with no units, which repeats input `newest` or, as Platt starts, the first target."""
    while net.sizes[UNITS]:
        remove_unit(net, net.sizes[UNITS] - 1)
    net.sizes[SEEN] = len(seen)
    for at in range(len(seen)):
        net.seen[at] = seen[at]
    for at in range(len(net.weights)):
        net.weights[at] = 0.0
    net.weights[1 + newest] = 1.0 if newest >= 0 else value
    _doubt_inputs(net)


@inlined
def _allocate(rule: Rule, net: Network, work: Work, extent: float, learnt: int, age: int) -> int:
    """Add a unit at the point if there is room and no centre is near. Return its place, or −1."""
    unit = vacancy(net)
    if unit < 0:
        return -1
    distance = nearest(net, work.point) / extent
    if distance <= rule.min_distance or distance <= rule.max_distance * math.exp(-learnt / rule.decay):
        return -1
    if unit == net.sizes[UNITS] and unit % LANES == 0:
        store(work.features, first_unit(net) + unit, splat(0.0))
    work.features[first_unit(net) + unit] = 1.0
    add_unit(net, unit, work.point, rule.overlap * min(distance, rule.max_distance) * extent, age)
    return unit
