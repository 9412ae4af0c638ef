"""The GaRBF kernels on one core, beside the same predictors in plain NumPy and beside LAPACK.

python -m benchmarks.kernels
"""

import numpy as np
from scipy.linalg.lapack import dpotrf
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

import garbf
from benchmarks.harness import fastest, plain, report, speech
from garbf import cholesky
from garbf.compiled import Kernel

# centres, lags, samples for the reference, and the least speed-ups of the partial and the full update
SIZES = [(20, 10, 2000, 8, 5), (100, 50, 1000, 22, 15), (400, 50, 100, 8, 5)]


def compare(signal, centres, lags, samples, update, at_least):
    """Both sides are timed over steps with a full window."""
    reference, start = plain(), centres + lags - 1
    model = garbf.create("garbf", centres=centres, lags=lags, update=update)
    model.run(signal[-2 * start :])
    short, long = signal[: start + samples], signal[: 5 * samples]
    theirs, ours = fastest(
        (lambda: reference.full(short, centres, lags, 0.01))
        if update == "full"
        else (lambda: reference.inverse_update(short, centres, lags, 0.01, 1.0)),
        lambda: model.run(long),
    )
    theirs, ours = theirs / samples * 1e6, ours / len(long) * 1e6
    report(f"{update} {centres}/{lags}: {ours:.2f} µs against {theirs:.1f}, ×", theirs / ours, at_least)


def step_overhead(signal):
    model, values = garbf.create("garbf"), signal.tolist()
    stepped, run = fastest(lambda: [model.step(value) for value in values], lambda: model.run(signal))
    report("step beyond a step inside run, µs", (stepped - run) / len(values) * 1e6, at_most=2)


def factorisation(size=1000):
    states = np.random.default_rng(0).normal(size=(size + 2, 10))
    gram = np.exp(-cdist(states, states, "sqeuclidean") / 20)
    rows, columns = np.triu_indices(size, m=size + 2)
    system, square = cholesky.blank_system(size), np.asfortranarray(gram[:size, :size] + 0.01 * np.eye(size))
    system[cholesky.entry.py_func(rows, columns)] = gram[rows, columns]
    systems, squares = [cholesky.blank_system(size) for _ in range(5)], [square.copy("F") for _ in range(10)]
    for each in systems:
        each[:] = system
    ours, lower, upper = fastest(
        lambda: _bilinear(systems.pop(), size, 0.01),
        lambda: dpotrf(squares.pop(), lower=True, clean=False, overwrite_a=True),
        lambda: dpotrf(squares.pop(), lower=False, clean=False, overwrite_a=True),
    )
    report(f"factorising {size} centres: {ours * 1e3:.1f} ms, × LAPACK", min(lower, upper) / ours, at_least=1)


@Kernel
def _bilinear(system, size, ridge):
    return cholesky.bilinear(system, size, ridge)


def drift(clip, steps=10_000_000):
    signal = np.resize(clip, steps) + np.random.default_rng(0).normal(0, 0.01, steps)
    found = garbf.create("garbf").run(signal)[-1000:]
    error = np.nanmax(np.abs(found - plain().partial(signal[-1000:], 100, 50, 0.01, "newest")))
    report(f"error after {steps:,} partial steps, × the signal's spread", error / signal.std(), at_most=1e-8)


if __name__ == "__main__":
    clip = speech()[0][1000:]
    with threadpool_limits(1):
        for centres, lags, samples, partial, full in SIZES:
            compare(clip, centres, lags, samples, "partial", partial)
            compare(clip, centres, lags, samples, "full", full)
        step_overhead(clip)
        factorisation()
        drift(clip)
