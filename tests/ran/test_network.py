import numpy as np
import pytest

import garbf
from garbf import checks
from garbf.signals import mackey_glass
from ran import twins

LAGS = (0, 6, 12, 18)


def nrmse(series, forecasts, horizon, start, stop=None):
    errors = series[start:stop] - forecasts[start - horizon : (stop or len(series)) - horizon]
    return np.sqrt(np.mean(errors**2)) / series[start:stop].std()


@pytest.mark.parametrize("horizon", [1, 50])
def test_ran_follows_platts_rule(horizon):
    series = mackey_glass(2000)
    expected, units = twins.platt(series, LAGS, horizon)
    model = garbf.create("ran", lags=LAGS, horizon=horizon, scaling="none")
    np.testing.assert_allclose(model.run(series), expected, atol=1e-9)
    assert model.describe()["units"] == units


@pytest.mark.parametrize("schedule", [{"energy": 0.99}, {"every": 50, "delay": 7, "rows": 60}])
def test_ran_qr_follows_the_plain_filter_and_selection(schedule):
    series = mackey_glass(1500)
    expected, units = twins.pruned(series, LAGS, 6, **schedule)
    model = garbf.create("ran-qr", lags=LAGS, horizon=6, scaling="none", **schedule)
    np.testing.assert_allclose(model.run(series), expected, atol=1e-6)
    assert model.describe()["units"] == units[-1]
    assert (np.diff(units) < 0).any()


@pytest.mark.parametrize("horizon", [50, 85])
@pytest.mark.parametrize("start", [1.2, 0.6, 0.9, 1.5])
def test_ran_qr_halves_the_units_and_the_error(start, horizon):
    series = mackey_glass(6000, start=start)
    ran = garbf.create("ran", lags=LAGS, horizon=horizon, scaling="none")
    pruned = garbf.create("ran-qr", lags=LAGS, horizon=horizon)
    assert (
        nrmse(series, pruned.run(series), horizon, 5000) <= nrmse(series, ran.run(series), horizon, 5000) / 2
    )
    assert pruned.describe()["units"] < ran.describe()["units"] / 2


@pytest.mark.parametrize("training", ["gradient", "kalman"])
def test_network_grows_then_shrinks_after_a_change(training):
    series = np.concatenate([mackey_glass(5000), 2.3 - mackey_glass(5000, seed=1)])
    model = garbf.create("ran-qr", lags=LAGS, horizon=6, training=training)
    parts = [(model.run(part), model.describe()["units"]) for part in np.split(series, 200)]
    forecasts, units = np.concatenate([part for part, _ in parts]), [count for _, count in parts]
    peak = max(units[100:])
    assert units[99] < 0.8 * peak
    assert units[-1] < 0.8 * peak
    before, during, after = (nrmse(series, forecasts, 6, at, at + 500) for at in (4500, 5000, 9500))
    assert during > 3 * before
    assert after < 1.5 * before


def test_a_full_network_gives_idle_places_to_new_units():
    wave = np.sin(0.3 * np.arange(6000))
    series = np.concatenate([wave, 10 + wave])
    model = garbf.create("ran", max_units=10, scaling="none", decay=100.0)
    forecasts = model.run(series)
    assert model.describe()["units"] == 10
    assert nrmse(series, forecasts, 1, 11_000) < 0.15


def test_lags_are_chosen_online_unless_given():
    series = mackey_glass(8000)
    chosen, fixed = garbf.create("ran-qr"), garbf.create("ran-qr", lags=[0, 1, 5])
    assert chosen.describe()["lags"] == [0, 1, 2, 3, 4, 5]
    assert nrmse(series, chosen.run(series), 1, 7000) < 0.005
    fixed.run(series)
    assert chosen.describe()["lags"] == list(LAGS)
    assert fixed.describe()["lags"] == [0, 1, 5]


@pytest.mark.parametrize("kind", ["ran", "ran-qr"])
def test_a_covariate_in_other_units_is_learnt(kind):
    cause = np.random.default_rng(0).uniform(-1, 1, 6000)
    series = np.concatenate([[0.0], np.sin(3 * cause[:-1])])
    forecasts = garbf.create(kind, lags=1, input_lags=1).run(series, 1e6 * cause + 1e7)
    assert nrmse(series, forecasts, 1, 5000) < 0.25


@pytest.mark.parametrize("kind", ["ran", "ran-qr"])
@pytest.mark.parametrize("at", [0, 1, 3000])
def test_a_huge_jump_does_not_spoil_the_scale(kind, at):
    series = np.sin(0.2 * np.arange(6000)) + 1e6 * (np.arange(6000) > at)
    assert nrmse(series, garbf.create(kind).run(series), 1, 5500) < 0.05


@pytest.mark.parametrize("kind", ["ran", "ran-qr"])
def test_a_ramp_is_followed(kind):
    ramp = np.arange(6000.0)
    np.testing.assert_allclose(garbf.create(kind).run(ramp)[3000:], ramp[3000:] + 1, atol=1e-3)


@pytest.mark.parametrize("kind", ["ran", "ran-qr"])
@pytest.mark.parametrize("horizon", [1, 12])
def test_a_random_walk_is_forecast_as_well_as_by_the_last_value(kind, horizon):
    walk = np.random.default_rng(3).standard_normal(6000).cumsum()
    forecasts = garbf.create(kind, horizon=horizon).run(walk)
    assert nrmse(walk, forecasts, horizon, 1000) < 1.03 * nrmse(walk, walk, horizon, 1000)


def test_many_lags_do_not_fill_the_network():
    model = garbf.create("ran-qr", lags=16, horizon=6)
    model.run(mackey_glass(3000, delay=30))
    assert 5 < model.describe()["units"] < 50


@pytest.mark.parametrize("check", [checks.stays_finite, checks.is_repeatable, checks.keeps_streams_apart])
@pytest.mark.parametrize(
    ("kind", "params"),
    [
        ("ran", {"training": "kalman", "max_units": 9, "horizon": 3}),
        ("ran", {"scaling": "none", "lags": [5, 3], "max_units": 1}),
        ("ran-qr", {"training": "gradient", "window": 7, "rows": 30, "every": 50, "delay": 1}),
        ("ran-qr", {"scaling": "none", "max_units": 8, "energy": 1.0, "horizon": 4}),
    ],
)
def test_other_parameters_pass_the_shared_checks(kind, params, check):
    check(garbf.create(kind, **params))


def test_a_long_gap_prunes_nothing():
    model = garbf.create("ran-qr", lags=LAGS, horizon=6)
    model.run(mackey_glass(3000))
    units = model.describe()["units"]
    model.run(np.concatenate([np.full(2000, np.nan), mackey_glass(150)]))
    assert model.describe()["units"] > 0.8 * units


@pytest.mark.parametrize(
    ("params", "cause"), [({"every": 10, "delay": 11}, "delay"), ({"min_distance": 2.0}, "min_distance")]
)
def test_settings_that_conflict_are_refused(params, cause):
    with pytest.raises(garbf.InputError, match=cause):
        garbf.create("ran-qr", **params)
