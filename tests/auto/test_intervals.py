import numpy as np
import pytest
from numpy.testing import assert_allclose

import garbf

RANDOM = np.random.default_rng(0)
ERRORS = {
    "normal": RANDOM.normal(size=6000),
    "heavy tails": RANDOM.standard_t(2, 6000),
    "bursts": RANDOM.normal(size=6000) * np.exp(2 * np.sin(np.arange(6000) / 80)),
}


def observed(kind, series, coverage=0.9, **params):
    return garbf.Bank(garbf.create(kind, **params)).observe(
        np.zeros(len(series), int), series, None, coverage
    )


def share_inside(series, seen, horizon=1):
    return np.mean(
        ((seen.lower[:-horizon] <= series[horizon:]) & (series[horizon:] <= seen.upper[:-horizon]))[400:]
    )


@pytest.mark.parametrize("coverage", [0.5, 0.9, 0.99])
@pytest.mark.parametrize("errors", ERRORS.values(), ids=ERRORS)
def test_intervals_hold_their_share_whatever_the_errors(errors, coverage):
    series = errors.cumsum()
    assert share_inside(series, observed("last", series, coverage)) == pytest.approx(coverage, abs=0.015)


@pytest.mark.parametrize("horizon", [1, 10])
@pytest.mark.parametrize("kind", ["auto", "krls", "garbf", "rls"])
def test_intervals_hold_their_share_whatever_the_kind(kind, horizon):
    series = garbf.signals.nlar(4000)
    assert 0.88 < share_inside(series, observed(kind, series, horizon=horizon), horizon) < 0.92


def test_an_outlier_is_the_greatest_surprise_and_a_gap_is_none():
    series = np.sin(0.2 * np.arange(1000)) + 0.02 * ERRORS["normal"][:1000]
    series[700], series[800] = series[700] + 0.3, np.nan
    surprise = observed("auto", series).surprise
    assert 100 + np.nanargmax(surprise[100:]) == 700 and np.isnan(surprise[800])
    assert np.nanmean(surprise[100:]) == pytest.approx(1, abs=0.1)


def test_the_intervals_of_a_random_walk_widen_as_the_root_of_the_step():
    bank = garbf.Bank(garbf.create("last"))
    bank.advance(np.zeros(6000, int), ERRORS["normal"].cumsum())
    path, _, upper = bank.forecast_intervals([0], 16)
    assert_allclose((upper - path)[0], bank.half_widths([0]) * np.sqrt(np.arange(1, 17)))


@pytest.mark.parametrize("memory", [0.5, 1.0])
def test_the_intervals_of_a_path_hold_about_their_share(memory):
    series = np.random.default_rng(1).normal(size=(100, 174))
    for time in range(1, 174):
        series[:, time] += memory * series[:, time - 1]
    bank, streams = garbf.Bank(garbf.create("auto"), 100), np.arange(100)
    bank.advance(streams.repeat(150), series[:, :150].ravel())
    _, lower, upper = bank.forecast_intervals(streams, 24)
    assert 0.87 < np.mean((lower <= series[:, 150:]) & (series[:, 150:] <= upper)) < 0.96
