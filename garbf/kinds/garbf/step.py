"""One step of the GaRBF predictor: learn the newest sample, slide the window, and forecast."""

from typing import NamedTuple

from garbf.arrays import Floats
from garbf.compiled import inlined
from garbf.embedding import has_lesson
from garbf.history import Recent
from garbf.kinds.garbf import centres, factor, full, partial

_FEWEST_CENTRES = 8


class Plan(NamedTuple):
    metric: centres.Metric
    centres: int
    ridge: float
    fixed: bool
    """Whether the metric's weights already hold the width."""
    refit: bool
    workspace: factor.Workspace
    system: Floats


class State(NamedTuple):
    """The update that is not in use has no centres."""

    window: centres.Window
    partial: partial.State
    full: full.State


@inlined
def step(plan: Plan, state: State, stream: int, recent: Recent) -> float:
    states, window = plan.metric.embedding, state.window
    lesson = has_lesson(states, recent)
    if recent.rescaled and plan.refit:
        _measure_again(plan, state, stream, recent)
    # At horizon 1 the state to learn was the last query, and is staged. Otherwise a first round stages it.
    back = states.horizon if lesson and states.horizon > 1 else 0
    while True:
        drop = False
        if back == 0:
            if lesson:
                _learn(plan, state, stream, recent)
            drop = centres.retire(window, stream, recent, plan.centres, states.span)
        level, norm = centres.measure(plan.metric, window, stream, recent, back)
        change = 0.0
        if not plan.refit:
            width2 = 1.0 if plan.fixed else partial.trace_width(window, stream, plan.centres, norm)
            change = partial.predict(
                plan.workspace, state.partial, window, stream, norm, width2, drop, plan.ridge
            )
        elif back == 0:
            width2 = 1.0 if plan.fixed else full.trace_width(window, stream, plan.centres, norm)
            change = full.predict(plan.system, state.full, window, stream, plan.centres, width2, plan.ridge)
        if back == 0:
            ready = window.size[stream] >= min(plan.centres, _FEWEST_CENTRES)
            return level + change if ready else float(recent.values[0])
        back = 0


@inlined
def _measure_again(plan: Plan, state: State, stream: int, recent: Recent) -> None:
    """Admit the centres anew, and stage the last query. Distances in mixed units make no kernel matrix."""
    window = state.window
    centres.retire(window, stream, recent, plan.centres, plan.metric.embedding.span)
    size, window.size[stream] = window.size[stream], 0
    born, targets = plan.system[:size], plan.system[size:]
    for at in range(size):
        born[at], targets[at] = window.born[stream, at], state.full.targets[stream, at]
    for at in range(size - 1, -2, -1):
        centres.measure(plan.metric, window, stream, recent, recent.age - int(born[at]) if at >= 0 else 1)
        if at >= 0:
            full.learn(state.full, window, stream, plan.centres, targets[at])
            centres.admit(window, stream, int(born[at]))


@inlined
def _learn(plan: Plan, state: State, stream: int, recent: Recent) -> None:
    states, window = plan.metric.embedding, state.window
    target = recent.values[0] - (recent.values[states.horizon] if states.relative else 0.0)
    if plan.refit:
        full.learn(state.full, window, stream, plan.centres, target)
    else:
        # A shock would be divided by the narrow width before it, and multiplied by the wide one after.
        shock = recent.calm < states.horizon and not plan.fixed
        partial.learn(state.partial, stream, window.size[stream], 0.0 if shock else target)
    centres.admit(window, stream, recent.age - states.horizon)
