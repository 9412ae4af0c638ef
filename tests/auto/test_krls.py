import numpy as np
import pytest
from numpy.testing import assert_allclose

import garbf
from auto import twins
from garbf import checks, signals
from garbf.kinds.krls.posterior import JITTER


def rmse(series, forecasts):
    return np.sqrt(np.mean((series[1:] - forecasts[:-1])[-500:] ** 2))


@pytest.mark.parametrize(("centres", "forgetting"), [(1, 1.0), (13, 1.0), (20, 0.99), (400, 0.999)])
def test_it_equals_the_published_recursion(centres, forgetting):
    series = signals.nlar(200)
    settings = {"centres": centres, "lags": 3, "width": 0.8, "ridge": 0.05, "forgetting": forgetting}
    forecasts = garbf.create("krls", level="zero", **settings).run(series)
    assert_allclose(forecasts, twins.krls(series, **settings), atol=1e-7)


def test_it_beats_a_window_of_the_newest_centres_on_chaos():
    series = signals.mackey_glass(3000)
    kept, newest = (
        rmse(series, garbf.create(kind, lags=16, ridge=1e-4).run(series)) for kind in ("krls", "garbf")
    )
    assert kept < newest / 2


@pytest.mark.parametrize("forgetting", [1.0, 0.999])
def test_its_factor_does_not_drift(forgetting):
    """`benchmarks.auto.endurance` does the same over millions of steps."""
    series = signals.lorenz(200_000)
    model = garbf.create("krls", centres=20, lags=4, ridge=1e-6, forgetting=forgetting)
    forecasts = model.run(series)
    state = model.own_bank(0).state
    centres, upper = state.centres[0, :, :20].T, np.triu(state.posterior.upper[0, :20, :20])
    gram = twins.gaussians(centres, centres, 1.0) + JITTER * np.eye(20)
    assert_allclose(upper.T @ upper, gram, atol=1e-10)
    assert_allclose(state.posterior.precision[0, :20], np.linalg.inv(gram).diagonal(), rtol=1e-3)
    assert rmse(series, forecasts) < rmse(series, series) / 10


def test_forgetting_follows_a_change_of_regime():
    series = np.r_[signals.nlar(3000), -signals.nlar(700) * (-1.0) ** np.arange(700)]
    errors = [
        rmse(series, garbf.create("krls", lags=3, forgetting=kept).run(series)) for kept in (0.995, 1.0)
    ]
    assert errors[0] < errors[1]


@pytest.mark.parametrize("check", checks.MECHANICS)
def test_other_parameters(check):
    check(garbf.create("krls", centres=7, lags=[0, 2, 5], horizon=3, width=2.0, ridge=0.0, level="zero"))
