"""The compiled parts of `auto` against their twins."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from auto import twins
from garbf import signals
from garbf.arrays import zeros
from garbf.compiled import Kernel
from garbf.kinds.auto import autoregression, blend, contest, local, members, neighbours, smoothing
from garbf.kinds.auto.envelope import Envelope
from garbf.kinds.auto.trials import Trials


def callable_from_python(routine):
    return Kernel(routine.py_func)


def one_origin(series, steps):
    return Trials(np.array([len(series)]), np.array([0, steps]), zeros(steps, 8))


def seasonal(length):
    random = np.random.default_rng(0)
    return np.resize(random.normal(size=7), length) + 0.3 * random.normal(size=length).cumsum()


@pytest.mark.parametrize("levels", [1, 3, 10**9])
@pytest.mark.parametrize(("count", "wanted"), [(5, 8), (8, 8), (33, 30), (317, 46), (4096, 30), (4095, 1)])
@pytest.mark.parametrize("share_known", [0.02, 1.0])
def test_nearest_finds_the_least_known_distances(count, wanted, levels, share_known):
    random, search = np.random.default_rng(count), neighbours.blank_search(count)
    distances, known = random.integers(levels, size=count), random.random(count) < share_known
    search.distances[:count] = distances
    ages = search.ages[: callable_from_python(neighbours.nearest)(search, known, wanted)]
    assert known[ages].all() and len(set(ages)) == len(ages)
    assert_array_equal(np.sort(distances[ages]), np.sort(distances[known])[:wanted])


@pytest.mark.parametrize("horizon", [1, 5])
@pytest.mark.parametrize("design", [*members.networks(32), *members.networks(13)])
def test_a_network_equals_a_direct_solve(design, horizon):
    random, values = np.random.default_rng(1), signals.nlar(4300)
    known, work = random.random(4200) < 0.9, local.workspace([design])
    work.guide[:] = random.normal(0, 0.1, local.GUIDE_LAGS)
    forecast = callable_from_python(local.forecast)(local.network(design), work, values, known, horizon, 1e9)
    assert_allclose(forecast, twins.local_forecast(design, work.guide, values, known, horizon), atol=1e-6)


@pytest.mark.parametrize(("season", "rate"), [(1, 0.0), (7, 0.1), (14, 0.4)])
def test_smoothing_equals_holt_winters(season, rate):
    series = seasonal(90)
    series[40:43] = np.nan
    trials = one_origin(series, 20)
    callable_from_python(smoothing.smooth)(series, season, rate, zeros(8 * season), trials, 0)
    for path, level_rate, damped in zip(trials.paths.T, smoothing.LEVEL_RATES, smoothing.DAMPED, strict=True):
        assert_allclose(path, twins.holt_winters(series, season, level_rate, rate, damped, 20), atol=1e-10)


@pytest.mark.parametrize("gap", [1, 7])
def test_nested_autoregressions_equal_separate_ones(gap):
    series, work = seasonal(300), autoregression.workspace(300, 20)
    autoregression.choose_seasonal.py_func(work.orders, 7, 49, len(series))
    trials = one_origin(series, 20)
    callable_from_python(autoregression.autoregress)(series, gap, work, trials, 0)
    assert list(work.orders.sizes) == [3, 6, 12, 27]
    for path, size in zip(trials.paths.T, work.orders.sizes, strict=False):
        settings = (20, autoregression.FORGETTING, autoregression.RIDGE)
        assert_allclose(path, twins.autoregression(series, gap, work.orders.lags[:size], *settings))


def test_the_contest_takes_a_trimmed_mean_weighted_by_past_errors():
    random, series, origins = np.random.default_rng(2), seasonal(100), np.array([60, 75, 95, 100])
    series[77] = np.nan
    table = random.normal(size=(4, 20, 9)) * np.linspace(1, 4, 9)
    trials = Trials(origins, np.array([0, 20, 40, 60, 68]), table.reshape(-1, 9))
    path, errors = np.empty((2, 8))
    callable_from_python(contest.hold)(series, trials, 9, contest.workspace(20, 9), path, errors)
    expected = twins.contest(series, origins[:3], table[:3], table[3, :8], contest.RECENCY, 4, contest.TRIM)
    assert_allclose(path, expected)
    assert errors[0] > 0 and (np.diff(errors) >= 0).all()


def test_weights_fall_as_a_power_of_the_recent_loss():
    random, envelope = np.random.default_rng(3), Envelope(1.0, 1e9)
    values = random.normal(size=300)
    forecasts = values[:, None] + random.normal(size=(300, 4)) * [1.0, 0.9, 1.1, 3.0]
    plan, record = blend.blend(4, 1), blend.blank_record(1, 4, 1)
    combine, score = map(callable_from_python, (blend.combine, blend.score))
    for made, value in zip(np.pad(forecasts, ((0, 0), (0, 1))), values, strict=True):
        combine(plan, record, 0, made, envelope)
        score(plan, record, 0, made, value, envelope)
    assert_allclose(record.weights[0], twins.blend_weights(forecasts, values))
    assert record.weights[0, 3] == 0
