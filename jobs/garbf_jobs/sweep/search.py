"""Searches that look at scores before they go on. They work in fixed rounds, so timing changes nothing."""

import math
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from garbf.errors import InputError
from garbf_jobs.job.tables import HalvingSpec, ModelSpec, Range, Search
from garbf_jobs.sweep.evaluator import Evaluator
from garbf_jobs.sweep.plan import Plan
from garbf_jobs.sweep.ranking import losses, order
from garbf_jobs.sweep.trials import Trial


def run_trials(plan: Plan, evaluator: Evaluator) -> None:
    """The baselines and the listed trials, then those that TPE proposes."""
    listed = [trial for trial in plan.trials if trial.number >= 0]
    if plan.job.halving and listed:
        listed = _halve(evaluator, listed, plan.job.halving)
    if plan.baselines or listed:
        evaluator.evaluate(plan.baselines + listed, "trials")
    for spec in plan.job.models:
        if spec.search and spec.adaptive:
            _run_tpe(plan, evaluator, spec, spec.search)


def _halve(evaluator: Evaluator, alive: list[Trial], halving: HalvingSpec) -> list[Trial]:
    """Run the rounds of successive halving, and return the trials that go on to the end."""
    for done in range(halving.rounds):
        if len(alive) == 1:
            break
        share = float(halving.factor) ** (done - halving.rounds)
        evaluator.evaluate(alive, f"round {done + 1} of {halving.rounds + 1}", share=share)
        if evaluator.out_of_time:
            break
        ranked, kept = order(evaluator.board, alive), math.ceil(len(alive) / halving.factor)
        for trial in ranked[kept:]:
            trial.stopped = True
        alive = sorted(ranked[:kept], key=lambda trial: trial.slot)
    return alive


def _run_tpe(plan: Plan, evaluator: Evaluator, spec: ModelSpec, search: Search) -> None:
    """Search with Optuna's TPE, once for each combination of the grid."""
    optuna = import_optuna()
    for fixed in spec.combinations():
        sampler = optuna.samplers.TPESampler(seed=search.seed, constant_liar=True)
        study = optuna.create_study(sampler=sampler, direction="minimize")
        for done in range(0, search.trials, search.round):
            if evaluator.out_of_time:
                return
            asked = [study.ask() for _ in range(min(search.round, search.trials - done))]
            trials = [plan.add(spec, fixed | dict(_suggest(question, search))) for question in asked]
            for trial in trials:
                trial.stopped = False
            evaluator.evaluate(trials, f"TPE, trials {done + 1} to {done + len(asked)} of {search.trials}")
            for question, loss in zip(asked, losses(evaluator.board, trials).tolist(), strict=True):
                study.tell(question, loss)


def import_optuna() -> ModuleType:
    try:
        import optuna
    except ImportError:
        raise InputError("TPE needs Optuna: pip install 'garbf[tpe]'") from None
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    return optuna


def _suggest(question: Any, search: Search) -> Iterator[tuple[str, Any]]:
    for name, axis in search.space.items():
        if isinstance(axis, Range):
            suggest = question.suggest_int if axis.whole else question.suggest_float
            yield name, suggest(name, axis.low, axis.high, log=axis.log)
        else:  # by place, as a choice may be a list
            yield name, axis[question.suggest_categorical(name, range(len(axis)))]
