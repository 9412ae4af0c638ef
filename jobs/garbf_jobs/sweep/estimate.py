"""Guesses a job's time from short runs of some of its trials."""

import time

import numpy as np

from garbf.bank import Bank
from garbf_jobs.sweep.plan import Plan
from garbf_jobs.sweep.trials import Trial

_TRIALS, _SAMPLES, _CHUNK = 24, 4096, 128
_SECONDS_A_TRIAL = 0.5


def estimate_seconds(plan: Plan) -> float:
    """One core's time for every trial on every sample."""
    # Drawn at random, as every n-th trial of a grid may share one value.
    chosen = np.random.default_rng(0).permutation(len(plan.trials))[:_TRIALS]
    pace = float(np.mean([_seconds_a_step(plan, plan.trials[slot]) for slot in chosen]))
    return pace * plan.capacity * len(plan.horizons) * int(plan.lengths.sum())


def _seconds_a_step(plan: Plan, trial: Trial) -> float:
    """Over the second half of a short run, by when a model has grown."""
    longest = int(plan.lengths.argmax())
    start = int(plan.data.offsets[longest])
    values, inputs = plan.source(start, start + min(int(plan.lengths[longest]), _SAMPLES))
    bank = Bank(trial.model(plan.horizons[0]), 1, inputs.shape[1])
    bank.compile()
    spent = []
    for at in range(0, len(values), _CHUNK):
        rows, began = slice(at, at + _CHUNK), time.perf_counter()
        bank.advance(np.zeros(len(values[rows]), np.int64), values[rows], inputs[rows])
        spent.append((time.perf_counter() - began) / len(values[rows]))
        if sum(spent) * _CHUNK > _SECONDS_A_TRIAL:
            break
    return float(np.mean(spent[len(spent) // 2 :]))
