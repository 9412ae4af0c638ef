import numpy as np
import pytest

import garbf
from garbf.decomposition import Request, decompose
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
    assert garbf.select_lags(np.ones(300), method=method) == (0,)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({}, "found 11"), ({"window": 0}, "window"), ({"window": 2.5}, "window"), ({"method": "pca"}, "method")],
)
def test_bad_input_is_named(options, cause):
    with pytest.raises(garbf.InputError, match=cause):
        garbf.select_lags(np.arange(30.0), **options)


def test_a_decomposition_builds_the_activations_in_any_units():
    random = np.random.default_rng(0)
    points, centres, sharpness = random.random((60, 3)), random.random((3, 20)), random.uniform(1, 5, (3, 20))
    points[7] = 1e100
    expected = decompose(Request(np.exp(-(((points[..., None] - centres) * sharpness) ** 2).sum(1)), 0.99))
    gaussians = np.stack([1e9 * centres + 1e12, sharpness / 1e9], axis=1)
    answer = decompose(Request(1e9 * points + 1e12, 0.99, gaussians=gaussians))
    np.testing.assert_array_equal(answer.columns, expected.columns)


def test_a_decomposition_keeps_independent_columns():
    basis = np.random.default_rng(0).normal(size=(50, 3))
    matrix = np.column_stack([basis, basis[:, 0], np.zeros(50), basis[:, 1] - basis[:, 2]])
    columns = decompose(Request(matrix)).columns
    assert len(columns) == np.linalg.matrix_rank(matrix[:, columns]) == 3
    assert len(decompose(Request(matrix, limit=2)).columns) == 2
    assert len(decompose(Request(matrix[:, :0])).columns) == 0
