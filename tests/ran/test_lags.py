import numpy as np
import pytest

import garbf
from garbf.signals import mackey_glass

PROCESSES = {
    "linear": lambda near, far: 0.6 * near + 0.2 * far,
    "additive": lambda near, far: np.sin(2 * near) + 0.6 * np.cos(3 * far),
    "product": lambda near, far: 1.5 * np.tanh(2 * near * far),
}


def driven(rule):
    """Each value depends on lags 2 and 11 of the state before it."""
    values = np.random.default_rng(0).normal(0, 0.3, 1500)
    for now in range(11, len(values) - 1):
        values[now + 1] += rule(values[now - 2], values[now - 11])
    return values


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("count", [None, 4])
def test_the_papers_method_picks_the_papers_lags(seed, count):
    assert garbf.select_lags(mackey_glass(3000, seed), 19, method="qr", count=count) == (0, 6, 12, 18)


@pytest.mark.parametrize("name", PROCESSES)
def test_the_target_method_finds_the_true_lags(name):
    assert garbf.select_lags(driven(PROCESSES[name])) == (2, 11)


def test_units_gaps_and_a_spike_change_nothing():
    values = 1e9 * driven(PROCESSES["additive"]) + 1e12
    values[::200], values[701] = np.nan, 1e18
    assert garbf.select_lags(values) == (2, 11)


def test_lags_count_from_the_newest_value_at_any_horizon():
    assert garbf.select_lags(driven(PROCESSES["linear"]), horizon=3) == (0, 9)


@pytest.mark.parametrize("method", ["target", "qr"])
def test_a_constant_gives_the_newest_value(method):
    assert garbf.select_lags(np.full(300, 0.1), method=method) == (0,)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({}, "found 11"), ({"window": 0}, "window"), ({"window": 2.5}, "window"), ({"method": "pca"}, "method")],
)
def test_bad_input_is_named(options, cause):
    with pytest.raises(garbf.InputError, match=cause):
        garbf.select_lags(np.arange(30.0), **options)


def test_the_papers_method_always_keeps_the_newest_value():
    noise = np.random.default_rng(0).standard_normal(500)
    assert garbf.select_lags(noise, method="qr", count=2)[0] == 0


def test_a_wide_window_hides_nothing():
    assert garbf.select_lags(driven(PROCESSES["additive"]), window=200) == (2, 11)
