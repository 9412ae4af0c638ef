"""Guesses a job's time from short runs of some of its trials."""

import time
from contextlib import suppress

import numpy as np

import garbf
from garbf.bank import Bank
from garbf_jobs.job.tables import Params
from garbf_jobs.sweep.plan import Plan
from garbf_jobs.sweep.sampling import draw

_TRIALS, _SAMPLES, _CHUNK = 24, 4096, 128
_SECONDS_A_TRIAL = 0.5


def estimate_seconds(plan: Plan) -> float:
    """One core's time for every trial on every sample."""
    settings = [(trial.spec.kind, trial.given) for trial in plan.trials]
    for spec in plan.job.models:
        if spec.search and spec.adaptive:  # blind draws stand in for TPE's choices
            draws = draw(spec.search.model_copy(update={"method": "random"}))
            settings += [(spec.kind, fixed | drawn) for fixed in spec.combinations() for drawn in draws]
    # Drawn at random, as every n-th trial of a grid may share one value.
    chosen = np.random.default_rng(0).permutation(len(settings))[:_TRIALS]
    pace = float(np.mean([_seconds_a_step(plan, *settings[place]) for place in chosen]))
    return pace * len(settings) * len(plan.horizons) * int(plan.lengths.sum())


def _seconds_a_step(plan: Plan, kind: str, params: Params) -> float:
    """Over the second half of a short run, by when a model has grown."""
    longest = int(plan.lengths.argmax())
    start = int(plan.data.offsets[longest])
    values, inputs = plan.source(start, start + min(int(plan.lengths[longest]), _SAMPLES))
    spent: list[float] = []
    with suppress(Exception):  # a trial that fails takes little time
        bank = Bank(garbf.create(kind, horizon=plan.horizons[0], **params), 1, inputs.shape[1])
        bank.compile()
        for at in range(0, len(values), _CHUNK):
            rows, began = slice(at, at + _CHUNK), time.perf_counter()
            bank.advance(np.zeros(len(values[rows]), np.int64), values[rows], inputs[rows])
            spent.append((time.perf_counter() - began) / len(values[rows]))
            if sum(spent) * _CHUNK > _SECONDS_A_TRIAL:
                break
    return float(np.mean(spent[len(spent) // 2 :] or 0))
