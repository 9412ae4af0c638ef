"""`krls` over three million steps: its error, and the drift of its factor. About 40 s."""

import numpy as np
from scipy.spatial.distance import cdist

import garbf
from benchmarks.harness import report
from garbf.kinds.krls.posterior import JITTER

STEPS, WINDOW = 3_000_000, 100_000


def endure(name, series, **params):
    model = garbf.create("krls", **params)
    squares = (series[1:] - model.run(series)[:-1]) ** 2
    state, size = model.own_bank(0).state, model.centres
    centres, upper = state.centres[0, :, :size].T, np.triu(state.posterior.upper[0, :size, :size])
    gram = np.exp(-0.5 * cdist(centres, centres, "sqeuclidean")) + JITTER * np.eye(size)
    early, late = squares[WINDOW : 2 * WINDOW].mean(), squares[-WINDOW:].mean()
    report(f"{name}, late error over early in dB", 10 * np.log10(late / early), at_most=1)
    report(f"{name}, largest error of the factor", np.abs(upper.T @ upper - gram).max(), at_most=1e-9)


if __name__ == "__main__":
    endure("defaults on a noisy autoregression", garbf.signals.nlar(STEPS, regime=STEPS))
    exact = {"centres": 50, "lags": 6, "width": 32.0, "ridge": 1e-6, "forgetting": 1.0, "level": "zero"}
    endure("no forgetting on Lorenz", garbf.signals.lorenz(STEPS), **exact)
