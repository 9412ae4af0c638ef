import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import garbf
from garbf import checks, signals


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def delayed(series, lag):
    return np.r_[np.zeros(lag), series[:-lag]]


def rmse(series, kind="auto", inputs=None, horizon=1, **params):
    forecasts = garbf.create(kind, horizon=horizon, **params).run(series, inputs)
    return np.sqrt(np.nanmean((series[horizon:] - forecasts[:-horizon])[400:] ** 2))


def trained(series, inputs=None, **params):
    model = garbf.create("auto", **params)
    model.run(series, inputs)
    return model


def seasonal(length, season):
    return np.resize(noise(season, seed=season), length) + 0.2 * noise(length)


@pytest.mark.parametrize(
    "series",
    [noise(2000).cumsum(), np.cumsum(noise(2000) / noise(2000, seed=1)), np.cumsum(noise(2000) > 2.3)],
    ids=["walk", "heavy-tailed walk", "rare steps"],
)
def test_it_loses_little_where_the_last_value_is_best(series):
    assert rmse(series) < 1.02 * rmse(series, "last")


def test_it_finds_the_mean_of_white_noise():
    assert rmse(5 + noise(2000)) < 1.03


@pytest.mark.parametrize(("horizon", "share"), [(1, 0.8), (20, 0.2)])
def test_it_beats_the_single_models_on_chaos(horizon, share):
    series = signals.mackey_glass(2500)
    single = min(rmse(series, kind, horizon=horizon) for kind in ("garbf", "rls"))
    assert rmse(series, horizon=horizon) < share * single


def test_a_larger_budget_is_more_accurate():
    none, small, usual = (rmse(signals.lorenz(2000, interval=0.1), budget=budget) for budget in (0, 16, 32))
    assert none > small > usual


@pytest.mark.parametrize("season", [2, 7, 24, 52, 144])
def test_it_finds_and_uses_a_season(season):
    series = seasonal(2048, season)
    model = trained(series[:2000])
    assert model.describe()["season"] == season
    assert np.sqrt(np.mean((model.forecast(48) - series[2000:]) ** 2)) < 0.26


def test_it_reports_weights_that_favour_the_right_members():
    facts = json.loads(json.dumps(trained(signals.lorenz(2000, interval=0.1)).describe()))
    assert sum(facts["weights"].values()) == pytest.approx(1)
    assert facts["weights"]["short"] + facts["weights"]["smooth"] > 0.9
    assert garbf.create("auto").describe()["weights"]["last"] == 1


@pytest.mark.parametrize(
    ("driver", "effect"),
    [
        (noise(1500), lambda driver: delayed(driver, 1)),
        (noise(1500), lambda driver: np.sin(2 * delayed(driver, 30))),
        (noise(1500).cumsum(), lambda driver: 2 * delayed(driver, 1)),
        (1e6 + 1e-3 * (noise(1500) > 1), lambda driver: 3.0 * delayed(driver > 1e6, 4)),
    ],
    ids=["linear", "late and nonlinear", "drifting", "a switch"],
)
def test_a_covariate_more_than_halves_the_error(driver, effect):
    series = effect(driver) + 0.1 * noise(1500, seed=1)
    assert rmse(series, inputs=np.column_stack([noise(1500, 3, seed=2), driver])) < rmse(series) / 2


def test_useless_covariates_cost_little():
    series = signals.nlar(1500)
    assert rmse(series, inputs=noise(1500, 5)) < 1.03 * rmse(series)


def test_a_path_follows_the_covariates_already_seen():
    driver = noise(1506)
    series = delayed(driver, 6) + 0.05 * noise(1506, seed=1)
    model = trained(series[:1500], driver[:1500, None])
    assert model.describe()["drivers"][0] == {"input": 0, "lag": 5}
    assert_allclose(model.forecast(20)[:6], series[1500:], atol=0.25)


@pytest.mark.parametrize(
    "series",
    [
        np.arange(16.0),
        1e9 - 3 * np.arange(1000.0),
        2.0 ** (np.arange(30) / 4),
        np.resize([3.0, 1, 4, 1, 5], 30),
    ],
    ids=["short ramp", "long ramp", "growth", "cycle"],
)
def test_exact_patterns_are_continued(series):
    assert_allclose(trained(series[:-6]).forecast(6), series[-6:], atol=1e-3)


def test_a_chaotic_path_stays_close():
    series = signals.mackey_glass(3050)
    assert_allclose(trained(series[:3000]).forecast(50), series[3000:], atol=0.02)


@pytest.mark.parametrize("series", [seasonal(40, 4), seasonal(700, 24), signals.mackey_glass(700)])
def test_a_step_is_the_same_however_many_are_asked_for(series):
    bank = trained(series).own_bank(0)
    longest = np.array(bank.forecast_intervals([0], 900))
    for steps in (1, 2, 13, 48):
        assert_array_equal(bank.forecast_intervals([0], steps), longest[:, :, :steps])


@pytest.mark.parametrize("horizon", [1, 12])
def test_a_path_meets_the_latest_forecast_and_its_interval(horizon):
    model = garbf.create("auto", horizon=horizon)
    latest = model.run(seasonal(300, 7))[-1]
    path, lower, upper = np.array(model.own_bank(0).forecast_intervals([0], 30))[:, 0, horizon - 1]
    assert_allclose((path, lower, upper), (latest, *model.interval(0.9)))


def test_paths_of_a_bank_are_those_of_each_series_alone():
    holed = np.where(noise(300) > 0, np.nan, 9 + seasonal(300, 7))
    many = [
        signals.mackey_glass(600),
        holed,
        *(5 + seasonal(length, 3) for length in range(1, 30)),
        [7.0] * 9,
    ]
    bank, streams = garbf.Bank(garbf.create("auto"), len(many)), np.arange(len(many))
    bank.advance(streams.repeat(list(map(len, many))), np.concatenate(many))
    together = bank.forecast(streams, 30)
    assert np.isfinite(together).all()
    assert_array_equal(together, [trained(series).forecast(30) for series in many])


def test_a_lone_spike_does_not_bend_the_path():
    series = seasonal(1024, 24)
    spiked = series[:1000].copy()
    spiked[950] = 1e6
    assert_allclose(trained(spiked).forecast(24), series[1000:], atol=0.8)


@pytest.mark.parametrize("check", checks.MECHANICS)
@pytest.mark.parametrize("params", [{"budget": 0}, {"budget": 3, "horizon": 5}])
def test_other_parameters(params, check):
    check(garbf.create("auto", **params))
