import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import garbf
from garbf.metrics import METRICS, Scorer


def scores(values, forecasts, start=0, **settings):
    scorer = Scorer([[start, len(values)]], **settings)
    scorer.update(np.zeros(len(values), int), values, forecasts)
    return {name: column[0] for name, column in scorer.total().items()}


@given(horizon=st.integers(1, 4), season=st.integers(1, 5), cuts=st.lists(st.integers(0, 1000), max_size=4))
def test_metrics_equal_their_definitions_in_any_chunks(horizon, season, cuts):
    values, forecasts = np.random.default_rng(0).normal(3, 1, (2, 1000))
    scorer = Scorer([[100, 350, 850]], horizon, season)
    for chunk in np.split(np.arange(1000), sorted(cuts)):
        scorer.update(0 * chunk, values[chunk], forecasts[chunk])
    actual, made = values[100:850], forecasts[100 - horizon : 850 - horizon]
    errors = actual - made
    segments = (actual**2).reshape(3, 250).sum(axis=1) / (errors**2).reshape(3, 250).sum(axis=1)
    expected = {
        "rmse": np.sqrt(np.mean(errors**2)),
        "nrmse": np.sqrt(np.mean(errors**2)) / actual.std(),
        "mae": np.abs(errors).mean(),
        "mase": np.abs(errors).mean() / np.abs(actual - values[100 - season : 850 - season]).mean(),
        "smape": 200 * np.mean(np.abs(errors) / (np.abs(actual) + np.abs(made))),
        "snr_db": 10 * np.log10(np.sum(actual**2) / np.sum(errors**2)),
        "segsnr_db": np.mean(10 * np.log10(segments)),
    }
    assert {name: scorer.total()[name][0] for name in METRICS} == pytest.approx(expected)
    assert scorer.per_span()["n_scored"].tolist() == [[250, 500]]


@pytest.mark.parametrize("horizon", [1, 2, 3])
def test_the_last_value_on_a_ramp(horizon):
    ramp = np.arange(100.0)
    assert scores(ramp, garbf.create("last", horizon=horizon).run(ramp), horizon=horizon)["mae"] == horizon


def test_a_constant_has_no_mase():
    found = scores(np.full(100, 7.0), np.full(100, 7.0))
    assert found["mae"] == 0 and np.isnan([found["mase"], found["nrmse"], found["snr_db"]]).all()


def test_zeros_make_no_metric_huge():
    values = np.tile([0.0, 0, 3, 0, 5, 0], 100)
    found = scores(values, garbf.create("garbf").run(values))
    assert all(abs(found[name]) <= 200 for name in METRICS)


def test_gaps_are_counted_and_not_scored():
    found = scores([1.0, np.nan, 2.0, np.inf, 4.0], [1.0, 1.0, 2.0, 2.0, 4.0])
    assert (found["n_scored"], found["n_gaps"], found["mae"]) == (2, 2, 1.5)


def test_a_forecast_that_is_not_finite_voids_the_scores():
    found = scores([1.0, 2.0, 3.0], [1.0, np.nan, 3.0])
    assert found["n_diverged"] == 1 and np.isnan([found[name] for name in METRICS]).all()
